// The functions of Python itself, and of its libraries, that constants and kernels use.
#include "ir/read/script/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ScriptValue unknown(ScriptCall *call) {
    return script_opaque(arena_format(call->t->scratch, "this call of %s", call->name));
}

static ScriptValue only_argument(ScriptCall *call) {
    if (call->args.count != 1)
        script_give_up(call->t, "this call of %s", call->name);
    return call->args.items[0];
}

static ScriptValues items_of(ScriptCall *call, ScriptValue value) {
    ScriptValues items;
    if (!script_iterate(call->t, value, &items))
        script_reject(call->t, value, "a list");
    return items;
}

static int64_t integer_of(ScriptCall *call, ScriptValue value) {
    int64_t integer = 0;
    if (!script_as_integer(value, &integer))
        script_reject(call->t, value, "an integer");
    return integer;
}

// The variant is the comparison that picks the later argument.
static ScriptValue extreme(ScriptCall *call) {
    ScriptValues items = call->args.count == 1 ? items_of(call, call->args.items[0]) : call->args;
    ScriptValue best = items.count ? items.items[0] : unknown(call);
    VEC_EACH (item, items) {
        ScriptValue wins =
            script_is_number(*item)
                ? script_binary(call->t, call->variant == '<' ? "<" : ">", *item, best)
                : unknown(call);
        if (wins.kind != VALUE_BOOL)
            return unknown(call);
        best = wins.integer ? *item : best;
    }
    return best;
}

// The variant is the operator. Python's sum of floats is more exact than adding them.
static ScriptValue total(ScriptCall *call) {
    ScriptValue result = script_int(call->variant == '*');
    ScriptValues items = items_of(call, only_argument(call));
    VEC_EACH (item, items) {
        if (item->kind == VALUE_FLOAT || item->kind == VALUE_LIST)
            return unknown(call);
        result = script_binary(call->t, call->variant == '*' ? "*" : "+", result, *item);
    }
    return result;
}

// The variant is the truth that ends the search.
static ScriptValue quantify(ScriptCall *call) {
    ScriptValues items = items_of(call, only_argument(call));
    VEC_EACH (item, items) {
        Truth truth = script_truth(*item);
        if (truth == TRUTH_UNKNOWN || truth == (Truth)call->variant)
            return truth == TRUTH_UNKNOWN ? unknown(call) : script_bool(truth);
    }
    return script_bool(!call->variant);
}

static ScriptValue length(ScriptCall *call) {
    return script_int((int64_t)items_of(call, only_argument(call)).count);
}

static ScriptValue sequence(ScriptCall *call) {
    ScriptValues items = call->args.count ? items_of(call, only_argument(call)) : call->args;
    return script_sequence(*call->name == 'l' ? "list" : NULL, script_copy(call->t, items));
}

static ScriptValue dictionary(ScriptCall *call) {
    return call->args.count ? unknown(call) : script_other_keywords(call);
}

static ScriptValues backwards(Translator *t, ScriptValues items) {
    ScriptValues copy = script_copy(t, items);
    for (size_t i = 0; i < copy.count; i++)
        copy.items[i] = items.items[items.count - 1 - i];
    return copy;
}

static ScriptValue reversed(ScriptCall *call) {
    ScriptValues items = backwards(call->t, items_of(call, only_argument(call)));
    return script_iterator(call->t, items, call->args);
}

static ScriptValue zip(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValues rows = {0};
    script_arg(call, BY_NAME, "strict");
    while (call->args.count) {
        ScriptValues row = {0};
        VEC_EACH (arg, call->args) {
            ScriptValues items = items_of(call, *arg);
            if (rows.count == items.count)
                return script_iterator(t, rows, call->args);
            VEC_PUSH(t->scratch, row, items.items[rows.count]);
        }
        script_count_copies(t, row.count);
        VEC_PUSH(t->scratch, rows, script_sequence(NULL, row));
    }
    return unknown(call);
}

static ScriptValue enumerate(ScriptCall *call) {
    ScriptValues rows = script_copy(call->t, items_of(call, only_argument(call)));
    for (size_t i = 0; i < rows.count; i++) {
        ScriptValue pair[] = {script_int((int64_t)i), rows.items[i]};
        rows.items[i] = script_sequence(NULL, script_copy(call->t, (ScriptValues){pair, 2}));
    }
    return script_iterator(call->t, rows, call->args);
}

static ScriptValue product(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValues rows = {0};
    VEC_PUSH(t->scratch, rows, script_sequence(NULL, (ScriptValues){0}));
    VEC_EACH (arg, call->args) {
        ScriptValues longer = {0}, items = items_of(call, *arg);
        for (size_t i = 0; i < rows.count * items.count; i++) {
            ScriptValues row = script_copy(t, rows.items[i / items.count].items);
            VEC_PUSH(t->scratch, row, items.items[i % items.count]);
            VEC_PUSH(t->scratch, longer, script_sequence(NULL, row));
        }
        rows = longer;
    }
    return script_sequence("iterator", rows);
}

static ScriptValue combine(ScriptCall *call, ScriptValue function, ScriptValue a, ScriptValue b) {
    if (function.kind == VALUE_CLOSURE && function.closure->kind == CLOSURE_PYTHON)
        return closure_call(&(ScriptCall){call->t, call->name, .args = {(ScriptValue[]){a, b}, 2}},
                            function.closure);
    const char *name =
        function.kind == VALUE_PATH ? script_after(function.text, "operator.") : NULL;
    if (!name || (strcmp(name, "mul") != 0 && strcmp(name, "add") != 0))
        script_reject(call->t, function, "a known function");
    return script_binary(call->t, *name == 'm' ? "*" : "+", a, b);
}

static ScriptValue reduce(ScriptCall *call) {
    ScriptValues items = items_of(call, script_arg(call, 1, ""));
    size_t first = call->args.count == 2;
    if (first > items.count)
        return unknown(call);
    ScriptValue result = first ? items.items[0] : script_arg(call, 2, "");
    for (size_t i = first; i < items.count; i++)
        result = combine(call, script_arg(call, 0, ""), result, items.items[i]);
    return result;
}

static ScriptValue range(ScriptCall *call) {
    if (call->is_header)
        return script_call_range(call);
    size_t count = call->args.count;
    if (count < 1 || count > 3)
        return unknown(call);
    int64_t at = count > 1 ? integer_of(call, call->args.items[0]) : 0;
    int64_t stop = integer_of(call, call->args.items[count > 1]);
    int64_t step = count > 2 ? integer_of(call, call->args.items[2]) : 1;
    ScriptValues items = {0};
    for (bool ends = !step; !ends && (step > 0 ? at < stop : at > stop);
         ends = __builtin_add_overflow(at, step, &at)) {
        if (items.count == SCRIPT_LONGEST_RANGE)
            return unknown(call);
        VEC_PUSH(call->t->scratch, items, script_int(at));
    }
    script_count_copies(call->t, items.count);
    return step ? script_sequence("range", items) : unknown(call);
}

static ScriptValue slice(ScriptCall *call) {
    ScriptValue parts[3] = {{VALUE_NONE}, {VALUE_NONE}, {VALUE_NONE}};
    for (size_t i = 0; i < call->args.count && i < COUNT_OF(parts); i++)
        parts[call->args.count == 1 ? 1 : i] = call->args.items[i];
    return (ScriptValue){VALUE_SLICE, .items = script_copy(call->t, (ScriptValues){parts, 3})};
}

static ScriptValue to_float(ScriptCall *call) {
    ScriptValue value = only_argument(call);
    char *end = NULL;
    if (value.kind == VALUE_STRING) {
        double real = strtod(value.text, &end);
        return *end ? unknown(call) : (ScriptValue){VALUE_FLOAT, .real = real};
    }
    return script_is_number(value) ? script_binary(call->t, "/", value, script_int(1))
                                   : unknown(call);
}

static ScriptValue to_int(ScriptCall *call) {
    ScriptValue value = only_argument(call);
    if (value.kind == VALUE_FLOAT && fabs(value.real) < 0x1p63)
        return script_int((int64_t)value.real);
    if (value.kind == VALUE_STRING && *value.text && strlen(value.text) < 19 &&
        !value.text[strspn(value.text, "0123456789")])
        return script_int(strtoll(value.text, NULL, 10));
    return script_int(integer_of(call, value));
}

static ScriptValue to_bool(ScriptCall *call) {
    Truth truth = script_truth(only_argument(call));
    return truth == TRUTH_UNKNOWN ? unknown(call) : script_bool(truth);
}

static ScriptValue to_text(ScriptCall *call) {
    const char *text = script_str(call->t, only_argument(call));
    return text ? script_string(text) : unknown(call);
}

static ScriptValue absolute(ScriptCall *call) {
    ScriptValue value = only_argument(call);
    if (value.kind == VALUE_FLOAT)
        return (ScriptValue){VALUE_FLOAT, .real = fabs(value.real)};
    if (value.kind != VALUE_INT)
        return unknown(call);
    return value.integer < 0 ? script_unary(call->t, "-", value) : value;
}

// The variant is the function's initial.
static ScriptValue of_math(ScriptCall *call) {
    ScriptValue value = to_float(call);
    if (value.kind != VALUE_FLOAT)
        return value;
    if (call->variant == 's' || call->variant == 'l')
        return (ScriptValue){VALUE_FLOAT, .real = (call->variant == 's' ? sqrt : log2)(value.real)};
    double whole = (call->variant == 'c' ? ceil : floor)(value.real);
    return fabs(whole) < 0x1p53 ? script_int((int64_t)whole) : unknown(call);
}

// Only of Python's own types, and only for its own values.
static ScriptValue is_instance(ScriptCall *call) {
    static const char *const names[] = {
        [VALUE_NONE] = "",      [VALUE_BOOL] = "bool",   [VALUE_INT] = "int",
        [VALUE_HUGE] = "int",   [VALUE_FLOAT] = "float", [VALUE_STRING] = "str",
        [VALUE_LIST] = "tuple", [VALUE_DICT] = "dict"};
    ScriptValue value = script_arg(call, 0, ""), types = script_arg(call, 1, "");
    ScriptValues wanted = script_items(&types);
    if (value.kind > VALUE_DICT)
        return unknown(call);
    const char *own = value.kind == VALUE_LIST && value.text ? value.text : names[value.kind];
    bool is_one = false;
    VEC_EACH (type, wanted) {
        const char *name = type->kind == VALUE_PATH ? script_after(type->text, "builtins.") : NULL;
        if (!name)
            return unknown(call);
        is_one |= strcmp(name, own) == 0 || (value.kind == VALUE_BOOL && strcmp(name, "int") == 0);
    }
    return script_bool(is_one);
}

static ScriptValue get_attribute(ScriptCall *call) {
    if (call->args.count != 2 || call->args.items[0].kind != VALUE_PATH)
        return unknown(call);
    return script_attribute_of(call->t, call->args.items[0],
                               script_text(call->t, call->args.items[1]));
}

// From TVM 0.27 a type variable is a size.
static ScriptValue type_var(ScriptCall *call) {
    return script_node(ir_var(call->t->arena, "", IR_INT64));
}

static bool may_skip(ScriptValue marks) {
    ScriptValues all = marks.kind == VALUE_NONE ? (ScriptValues){0} : script_items(&marks);
    VEC_EACH (mark, all) {
        if (mark->kind != VALUE_PATH || strstr(mark->text, ".skip") || strstr(mark->text, ".xfail"))
            return true;
    }
    return false;
}

static ScriptValue test_parameters(ScriptCall *call) {
    bool is_row = *call->name == 'p';
    if (may_skip(script_arg(call, BY_NAME, "marks")))
        return unknown(call);
    script_other_keywords(call); // names
    return (ScriptValue){is_row ? VALUE_LIST : VALUE_CHOICES, "param", .items = call->args};
}

static ScriptValue end_test(ScriptCall *call) {
    script_other_keywords(call);
    call->t->has_raised = !call->t->kernel;
    return unknown(call);
}

const Builtin script_python_builtins[] = {
    {"range", range, IR_LOOP_SERIAL},
    {"min", extreme, '<'},
    {"max", extreme, '>'},
    {"sum", total, '+'},
    {"math.prod", total, '*'},
    {"functools.reduce", reduce},
    {"itertools.product", product},
    {"all", quantify, TRUTH_NO},
    {"any", quantify, TRUTH_YES},
    {"len", length},
    {"list", sequence},
    {"tuple", sequence},
    {"dict", dictionary},
    {"reversed", reversed},
    {"zip", zip},
    {"enumerate", enumerate},
    {"slice", slice},
    {"float", to_float},
    {"int", to_int},
    {"bool", to_bool},
    {"str", to_text},
    {"abs", absolute},
    {"math.sqrt", of_math, 's'},
    {"math.log2", of_math, 'l'},
    {"math.ceil", of_math, 'c'},
    {"math.floor", of_math, 'f'},
    {"isinstance", is_instance},
    {"getattr", get_attribute},
    {"typing.TypeVar", type_var},
    {"TypeVar", type_var},
    {"tvm.ir.Op.get", to_text},
    {"tvm.DataType", to_text},
    {"tvm.runtime.DataType", to_text},
    {"pytest.param", test_parameters},
    {"tvm.testing.parameter", test_parameters},
    {"pytest.skip", end_test},
    {"pytest.xfail", end_test},
    {"pytest.fail", end_test},
    {"sys.exit", end_test},
    {0},
};

// ---- Methods.

static const char *own_text(ScriptCall *call) {
    return script_text(call->t, call->object);
}

// The variant tells the end from the start.
static ScriptValue has_affix(ScriptCall *call) {
    const char *text = own_text(call);
    ScriptValue stated = only_argument(call);
    ScriptValues affixes = script_items(&stated);
    bool found = false;
    VEC_EACH (each, affixes) {
        const char *affix = script_text(call->t, *each);
        size_t room = strlen(text) - strlen(affix);
        found |= room <= strlen(text) && script_after(text + (call->variant ? room : 0), affix);
    }
    return script_bool(found);
}

static ScriptValue split(ScriptCall *call) {
    Translator *t = call->t;
    const char *text = own_text(call), *separator = script_text(t, only_argument(call));
    ScriptValues parts = {0};
    for (const char *end; *separator && (end = strstr(text, separator));
         text = end + strlen(separator))
        VEC_PUSH(t->scratch, parts,
                 script_string(arena_strndup(t->scratch, text, (size_t)(end - text))));
    VEC_PUSH(t->scratch, parts, script_string(text));
    script_count_copies(t, parts.count);
    return script_sequence("list", parts);
}

// The variant tells extend from append.
static ScriptValue append(ScriptCall *call) {
    ScriptValue added = only_argument(call);
    if (call->object.kind != VALUE_LIST)
        script_reject(call->t, call->object, "a list");
    ScriptValues items = script_copy(call->t, call->object.items);
    ScriptValues more = call->variant ? items_of(call, added) : (ScriptValues){&added, 1};
    VEC_EACH (item, more)
        VEC_PUSH(call->t->scratch, items, *item);
    script_change(call->t, call->object, items);
    return (ScriptValue){VALUE_NONE};
}

static ScriptValue reverse(ScriptCall *call) {
    if (call->object.kind != VALUE_LIST)
        script_reject(call->t, call->object, "a list");
    script_change(call->t, call->object, backwards(call->t, call->object.items));
    return (ScriptValue){VALUE_NONE};
}

static ScriptValue own_dictionary(ScriptCall *call) {
    if (call->object.kind != VALUE_DICT)
        script_reject(call->t, call->object, "a dictionary");
    return call->object;
}

static ScriptValue get(ScriptCall *call) {
    Truth found;
    const ScriptValue *entry = script_entry(own_dictionary(call), script_arg(call, 0, ""), &found);
    return entry ? *entry : found == TRUTH_NO ? script_arg(call, 1, "") : unknown(call);
}

// The variant is the method's initial. A view follows its dictionary, so it can't be kept.
static ScriptValue entries(ScriptCall *call) {
    ScriptValue own = own_dictionary(call);
    ScriptValues rows = script_copy(call->t, items_of(call, own));
    for (size_t i = 0; i < rows.count; i++) {
        ScriptValues entry = {&own.items.items[2 * i], 2};
        rows.items[i] = call->variant == 'i' ? script_sequence(NULL, script_copy(call->t, entry))
                                             : entry.items[call->variant == 'v'];
    }
    return script_iterator(call->t, rows, (ScriptValues){&own, 1});
}

static ScriptValue bit_length(ScriptCall *call) {
    int64_t value = integer_of(call, call->object);
    return value < 0 ? unknown(call)
                     : script_int(value ? 64 - __builtin_clzll((uint64_t)value) : 0);
}

const Builtin script_python_methods[] = {
    {"startswith", has_affix, false},
    {"endswith", has_affix, true},
    {"split", split},
    {"append", append, false},
    {"extend", append, true},
    {"reverse", reverse},
    {"get", get},
    {"keys", entries, 'k'},
    {"values", entries, 'v'},
    {"items", entries, 'i'},
    {"bit_length", bit_length},
    {0},
};
