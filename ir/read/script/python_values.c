// Truth, equality, items and text, as Python has them.
#include "ir/read/script/translate.h"
#include "ir/support/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_TEXT = 4096 };

static Truth truth_of(bool holds) {
    return holds ? TRUTH_YES : TRUTH_NO;
}

static bool is_kind(ScriptValue value, const char *kind) {
    return value.kind == VALUE_LIST && value.text && strcmp(value.text, kind) == 0;
}

Truth script_truth(ScriptValue value) {
    switch (value.kind) {
    case VALUE_NONE: return TRUTH_NO;
    case VALUE_BOOL:
    case VALUE_INT: return truth_of(value.integer);
    case VALUE_FLOAT: return truth_of(value.real != 0);
    case VALUE_STRING: return truth_of(*value.text);
    case VALUE_LIST:
    case VALUE_DICT: return truth_of(value.items.count || is_kind(value, "iterator"));
    case VALUE_HUGE:
    case VALUE_CLOSURE: return TRUTH_YES;
    default: return TRUTH_UNKNOWN;
    }
}

static Truth same_items(ScriptValue a, ScriptValue b) {
    if ((a.text && !is_kind(a, "list")) || (b.text && !is_kind(b, "list")))
        return TRUTH_UNKNOWN;
    // A list never equals a tuple, but a shape of TVM's, which is held as one, may.
    Truth all = a.items.count != b.items.count ? TRUTH_NO
                : !a.text == !b.text           ? TRUTH_YES
                                               : TRUTH_UNKNOWN;
    for (size_t i = 0; all != TRUTH_NO && i < a.items.count; i++) {
        Truth one = script_same(a.items.items[i], b.items.items[i]);
        all = one == TRUTH_YES ? all : one;
    }
    return all;
}

Truth script_same(ScriptValue a, ScriptValue b) {
    if (a.kind > VALUE_LIST || b.kind > VALUE_LIST || a.kind == VALUE_HUGE || b.kind == VALUE_HUGE)
        return TRUTH_UNKNOWN;
    if (script_is_number(a) && script_is_number(b)) {
        if (a.kind != VALUE_FLOAT && b.kind != VALUE_FLOAT)
            return truth_of(a.integer == b.integer);
        return a.kind == b.kind ? truth_of(a.real == b.real) : TRUTH_UNKNOWN;
    }
    if (a.kind != b.kind)
        return TRUTH_NO;
    if (a.kind == VALUE_LIST)
        return same_items(a, b);
    return truth_of(a.kind == VALUE_NONE || strcmp(a.text, b.text) == 0);
}

// The last of equal keys counts.
ScriptValue *script_entry(ScriptValue dictionary, ScriptValue key, Truth *found) {
    *found = TRUTH_NO;
    for (size_t i = dictionary.items.count; i && *found == TRUTH_NO; i -= 2) {
        *found = script_same(dictionary.items.items[i - 2], key);
        if (*found == TRUTH_YES)
            return &dictionary.items.items[i - 1];
    }
    return NULL;
}

Truth script_contains(ScriptValue container, ScriptValue item) {
    Truth found = TRUTH_NO;
    if (container.kind == VALUE_STRING && item.kind == VALUE_STRING)
        return truth_of(strstr(container.text, item.text));
    if (container.kind == VALUE_DICT)
        script_entry(container, item, &found);
    else if (container.kind != VALUE_LIST)
        return TRUTH_UNKNOWN;
    for (size_t i = 0; container.kind == VALUE_LIST && i < container.items.count; i++) {
        Truth one = script_same(container.items.items[i], item);
        if (one == TRUTH_YES)
            return one;
        found = one == TRUTH_NO ? found : one;
    }
    return found;
}

bool script_as_integer(ScriptValue value, int64_t *integer) {
    if (value.kind == VALUE_NODE)
        return ir_as_int(value.node, integer);
    if (value.kind != VALUE_INT && value.kind != VALUE_BOOL)
        return false;
    *integer = value.integer;
    return true;
}

ScriptValues script_copy(Translator *t, ScriptValues items) {
    ScriptValues copy = {0};
    script_count_copies(t, items.count);
    VEC_EACH (item, items)
        VEC_PUSH(t->scratch, copy, *item);
    return copy;
}

bool script_iterate(Translator *t, ScriptValue value, ScriptValues *items) {
    *items = value.kind == VALUE_LIST ? value.items : (ScriptValues){0};
    for (size_t i = 0; value.kind == VALUE_DICT && i < value.items.count; i += 2) {
        script_count_copies(t, value.items.count / 2);
        ScriptValue key = value.items.items[i];
        if (script_entry(value, key, &(Truth){0}) != &value.items.items[i + 1])
            return false;
        VEC_PUSH(t->scratch, *items, key);
    }
    return value.kind == VALUE_LIST || value.kind == VALUE_DICT;
}

// False unless the part is None or a number.
static bool slice_bound(ScriptValue part, int64_t count, bool backwards, int64_t *bound) {
    if (part.kind == VALUE_NONE)
        return true;
    if (!script_as_integer(part, bound))
        return false;
    *bound += *bound < 0 ? count : 0;
    *bound = *bound < 0 ? -backwards : *bound >= count ? count - backwards : *bound;
    return true;
}

static ScriptValue list_slice(Translator *t, ScriptValue list, const ScriptValue *parts) {
    int64_t count = (int64_t)list.items.count, step = 1;
    bool has_step = parts[2].kind == VALUE_NONE || script_as_integer(parts[2], &step);
    int64_t at = step < 0 ? count - 1 : 0, stop = step < 0 ? -1 : count;
    if (!has_step || !step || step != (int32_t)step ||
        !slice_bound(parts[0], count, step < 0, &at) ||
        !slice_bound(parts[1], count, step < 0, &stop))
        return script_opaque("a slice of a Python list that is not constant");
    ScriptValues items = {0};
    for (; step < 0 ? at > stop : at < stop; at += step)
        VEC_PUSH(t->scratch, items, list.items.items[at]);
    script_count_copies(t, items.count);
    return script_sequence(list.text, items);
}

ScriptValue script_item(Translator *t, ScriptValue container, ScriptValue index) {
    if (container.kind == VALUE_DICT) {
        const ScriptValue *entry = script_entry(container, index, &(Truth){0});
        return entry ? *entry : script_opaque("an item of a Python dictionary");
    }
    if (index.kind == VALUE_SLICE)
        return list_slice(t, container, index.items.items);
    int64_t at = 0, count = (int64_t)container.items.count;
    if (!script_as_integer(index, &at))
        return script_opaque("an index into a Python list that is not a constant");
    return at >= -count && at < count ? container.items.items[at < 0 ? at + count : at]
                                      : script_opaque("an index outside a Python list");
}

static bool add_text(Text *text, ScriptValue value, bool is_item) {
    bool is_list = is_kind(value, "list");
    if (value.kind == VALUE_NONE || value.kind == VALUE_BOOL) {
        text_add(text, value.kind == VALUE_NONE ? "None" : value.integer ? "True" : "False");
    } else if (value.kind == VALUE_INT) {
        text_format(text, "%" PRId64, value.integer);
    } else if (value.kind == VALUE_STRING && !(is_item && strpbrk(value.text, "'\\\n\r\t"))) {
        text_format(text, is_item ? "'%s'" : "%s", value.text);
    } else if (value.kind == VALUE_LIST && (is_list || !value.text)) {
        text_add(text, is_list ? "[" : "(");
        VEC_EACH (item, value.items) {
            text_add(text, item == value.items.items ? "" : ", ");
            if (!add_text(text, *item, true))
                return false;
        }
        text_add(text, is_list ? "]" : value.items.count == 1 ? ",)" : ")");
    } else {
        return false;
    }
    return text->length <= LONGEST_TEXT;
}

const char *script_str(Translator *t, ScriptValue value) {
    Text text = {.arena = t->scratch};
    return add_text(&text, value, false) ? text_string(&text) : NULL;
}
