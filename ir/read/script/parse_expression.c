// Python's expressions, by precedence climbing.
#include "ir/read/script/parser.h"
#include "ir/support/text.h"

#include <string.h>

typedef enum {
    NO_OPERATOR,
    OR,
    AND,
    NOT,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN,
    POWER,
} Precedence;

static PyRef operation(Parser *parser, Precedence lowest);

static Precedence infix_precedence(const Parser *parser) {
    static const struct {
        const char *symbol;
        Precedence precedence;
    } operators[] = {
        {"+", SUM},         {"-", SUM},          {"*", PRODUCT},     {"/", PRODUCT},
        {"//", PRODUCT},    {"%", PRODUCT},      {"@", PRODUCT},     {"**", POWER},
        {"<<", SHIFT},      {">>", SHIFT},       {"&", BIT_AND},     {"^", BIT_XOR},
        {"|", BIT_OR},      {"<", COMPARISON},   {"<=", COMPARISON}, {">", COMPARISON},
        {">=", COMPARISON}, {"==", COMPARISON},  {"!=", COMPARISON}, {"in", COMPARISON},
        {"is", COMPARISON}, {"not", COMPARISON}, {"and", AND},       {"or", OR}};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (py_at(parser, operators[i].symbol))
            return operators[i].precedence;
    }
    return NO_OPERATOR;
}

bool py_at_expression(const Parser *parser) {
    static const char *const openers[] = {"(",     "[",     "{",     "-",     "+",    "~",
                                          "*",     "**",    "...",   "not",   "None", "True",
                                          "False", "await", "yield", "lambda"};
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        if (py_at(parser, openers[i]))
            return true;
    }
    return parser->token.kind == TOKEN_NAME || parser->token.kind >= TOKEN_NUMBER;
}

static PyRef other(Parser *parser, IrSpan start, const char *what) {
    return PY_NODE(parser, start, .kind = PY_OTHER, .text = what);
}

// `first` itself, unless the clauses of a comprehension follow it.
static PyRef comprehension(Parser *parser, PyRef first) {
    if (!py_at(parser, "for") && !py_at(parser, "async"))
        return first;
    PyList clauses = {0};
    while (py_accept(parser, "async") || py_at(parser, "for")) {
        IrSpan start = parser->token.span;
        py_expect(parser, "for");
        PyRef targets = py_targets(parser);
        py_expect(parser, "in");
        PyRef source = operation(parser, OR);
        py_push(parser, &clauses,
                PY_NODE(parser, start, .kind = PY_CLAUSE, .a = targets, .b = source));
        while (py_accept(parser, "if"))
            py_push(parser, &clauses, operation(parser, OR));
    }
    return PY_NODE(parser, first->span, .kind = PY_COMPREHENSION, .text = "a comprehension",
                   .a = first, .items = clauses);
}

static PyRef element(Parser *parser) {
    return comprehension(parser, py_expression(parser));
}

// One item as itself; with a comma, a tuple.
static PyRef sequence(Parser *parser, PyRef (*item)(Parser *), bool has_slices) {
    IrSpan start = parser->token.span;
    PyRef first = item(parser);
    if (!py_at(parser, ","))
        return first;
    PyList items = {0};
    py_push(parser, &items, first);
    while (py_accept(parser, ",") &&
           (py_at_expression(parser) || (has_slices && py_at(parser, ":"))))
        py_push(parser, &items, item(parser));
    return PY_NODE(parser, start, .kind = PY_TUPLE, .items = items);
}

PyRef py_expressions(Parser *parser) {
    return sequence(parser, py_expression, false);
}

static PyRef target(Parser *parser) {
    return operation(parser, BIT_OR);
}

PyRef py_targets(Parser *parser) {
    return sequence(parser, target, false);
}

// The items of a with statement may stand in parentheses, so `as` is accepted in any.
static PyRef aliased_element(Parser *parser) {
    PyRef value = element(parser);
    if (!py_accept(parser, "as"))
        return value;
    PyRef name = target(parser);
    return PY_NODE(parser, value->span, .kind = PY_ALIAS, .a = value, .b = name);
}

static PyRef brackets(Parser *parser, IrSpan start, const char *closer) {
    PyList items = {0};
    bool is_group = *closer == ')';
    while (!py_at(parser, closer)) {
        py_push(parser, &items, aliased_element(parser));
        if (!py_accept(parser, ","))
            break;
        is_group = false;
    }
    IrSpan end = parser->previous;
    py_expect(parser, closer);
    PyForm form = *closer == ']' ? PY_FORM_LIST : PY_FORM_PLAIN;
    if (items.count == 1 && is_group)
        return items.items[0];
    PyRef only = items.count == 1 && form ? items.items[0] : NULL;
    // One that was in brackets of its own ends before they do.
    if (only && only->kind == PY_COMPREHENSION && !only->form &&
        only->span.end_line == end.end_line && only->span.end_column == end.end_column)
        return PY_NODE(parser, start, .kind = PY_COMPREHENSION, .text = only->text, .a = only->a,
                       .items = only->items, .form = form);
    return PY_NODE(parser, start, .kind = PY_TUPLE, .items = items, .form = form);
}

static PyRef braces(Parser *parser, IrSpan start) {
    PyList items = {0};
    bool is_plain = true;
    while (!py_at(parser, "}")) {
        py_push(parser, &items, element(parser));
        if (py_accept(parser, ":")) {
            PyRef value = py_expression(parser);
            py_push(parser, &items, value);
            is_plain &= comprehension(parser, value) == value;
        } else {
            is_plain = false;
        }
        if (!py_accept(parser, ","))
            break;
    }
    py_expect(parser, "}");
    return PY_NODE(parser, start, .kind = is_plain ? PY_DICT : PY_OTHER,
                   .text = "a set or a computed dictionary", .items = items);
}

static bool is_the_name(PyRef node, const char *name) {
    return node && node->kind == PY_NAME && strcmp(node->text, name) == 0;
}

static bool is_dynamic_function(PyRef node) {
    return is_the_name(node, "globals") || is_the_name(node, "exec") || is_the_name(node, "eval");
}

// A field is parsed only when it is evaluated, so each of its words counts as a name.
static void add_words(Parser *parser, IrSpan start, const char *field, PyList *names) {
    PySource *source = parser->lexer.source;
    bool assigns = strstr(field, ":=");
    for (size_t length = 0; *field; field += length ? length : 1) {
        for (length = 0; py_is_name_part(field[length]);)
            length++;
        if (!length)
            continue;
        PyRef name =
            PY_NODE(parser, start, .kind = PY_NAME, .text = py_intern(source, field, length));
        py_push(parser, names, name);
        source->is_dynamic |= is_dynamic_function(name);
        if (assigns)
            py_push(parser, &source->walrus_targets, name);
    }
}

// Neither a call nor an assignment can do without a parenthesis.
static PyList names_with_effects(Parser *parser, IrSpan start, const char *text) {
    PyList names = {0};
    char *rest = arena_strdup(parser->lexer.source->scratch, text);
    for (bool is_field = false; rest; is_field = !is_field) {
        const char *part = strsep(&rest, (char[]){PY_FIELD_MARK, '\0'});
        if (is_field && strchr(part, '('))
            add_words(parser, start, part, &names);
    }
    return names;
}

static PyRef strings(Parser *parser, IrSpan start) {
    Text text = {.arena = parser->lexer.source->scratch};
    bool is_plain = true;
    while (parser->token.kind >= TOKEN_STRING) {
        is_plain &= parser->token.kind == TOKEN_STRING;
        text_add(&text, py_advance(parser).text);
    }
    const char *whole = text_string(&text);
    PyList names = is_plain ? (PyList){0} : names_with_effects(parser, start, whole);
    return PY_NODE(parser, start, .kind = is_plain ? PY_STRING : PY_FORMATTED, .text = whole,
                   .items = names);
}

static PyRef atom(Parser *parser) {
    Token token = parser->token;
    if (token.kind >= TOKEN_STRING)
        return strings(parser, token.span);
    if (py_accept(parser, "(") || py_accept(parser, "["))
        return brackets(parser, token.span, *token.text == '(' ? ")" : "]");
    if (py_accept(parser, "{"))
        return braces(parser, token.span);
    if (py_accept(parser, "..."))
        return other(parser, token.span, "an ellipsis");
    if (py_accept(parser, "None") || py_accept(parser, "True") || py_accept(parser, "False"))
        return PY_NODE(parser, token.span, .kind = PY_KEYWORD, .text = token.text);
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_NUMBER)
        py_expected(parser, "an expression");
    py_advance(parser);
    return PY_NODE(parser, token.span, .kind = token.kind == TOKEN_NAME ? PY_NAME : PY_NUMBER,
                   .text = token.text);
}

PyList py_arguments(Parser *parser) {
    PyList arguments = {0};
    while (py_at_expression(parser)) {
        PyRef argument = element(parser);
        if (argument->kind == PY_NAME && py_accept(parser, "=")) {
            PyRef value = py_expression(parser);
            argument = PY_NODE(parser, argument->span, .kind = PY_NAMED, .text = argument->text,
                               .a = value);
        }
        py_push(parser, &arguments, argument);
        if (!py_accept(parser, ","))
            break;
    }
    return arguments;
}

static PyRef optional_expression(Parser *parser) {
    return py_at_expression(parser) ? py_expression(parser) : NULL;
}

static PyRef index_or_slice(Parser *parser) {
    IrSpan start = parser->token.span;
    PyRef begin = py_at(parser, ":") ? NULL : py_expression(parser);
    if (!py_accept(parser, ":"))
        return begin;
    PyRef end = optional_expression(parser);
    PyRef step = py_accept(parser, ":") ? optional_expression(parser) : NULL;
    return PY_NODE(parser, start, .kind = PY_SLICE, .a = begin, .b = end, .c = step);
}

// Such as exec(text), locals().update(values) or sys.modules[__name__].
static bool reaches_any_name(PyRef use) {
    PyRef of = use->a;
    if (use->kind == PY_CALL)
        return is_dynamic_function(of);
    return is_the_name(use->b, "__name__") ||
           (of->kind == PY_CALL && !of->items.count &&
            (is_the_name(of->a, "locals") || is_the_name(of->a, "vars")));
}

static PyRef primary(Parser *parser) {
    IrSpan start = parser->token.span;
    for (PyRef value = atom(parser);;) {
        PyNode fields = {.a = value};
        if (py_accept(parser, ".")) {
            fields.kind = PY_ATTRIBUTE;
            fields.text = py_expect_name(parser);
        } else if (py_accept(parser, "(")) {
            fields.kind = PY_CALL;
            fields.items = py_arguments(parser);
            py_expect(parser, ")");
        } else if (py_accept(parser, "[")) {
            fields.kind = PY_SUBSCRIPT;
            fields.b = sequence(parser, index_or_slice, true);
            py_expect(parser, "]");
        } else {
            return value;
        }
        parser->lexer.source->is_dynamic |= reaches_any_name(&fields);
        value = py_node(parser, start, &fields);
    }
}

static PyRef prefixed(Parser *parser) {
    Token token = parser->token;
    PyKind kind = PY_UNARY;
    Precedence precedence = SIGN;
    if (py_accept(parser, "not")) {
        precedence = NOT;
    } else if (py_accept(parser, "*")) {
        kind = PY_STARRED;
        precedence = BIT_OR;
    } else if (!py_accept(parser, "-") && !py_accept(parser, "+") && !py_accept(parser, "~") &&
               !py_accept(parser, "**") && !py_accept(parser, "await")) {
        return primary(parser);
    }
    PyRef operand = operation(parser, precedence);
    return PY_NODE(parser, token.span, .kind = kind, .text = token.text, .a = operand);
}

static PyRef comparisons(Parser *parser, IrSpan start, PyRef left) {
    PyList links = {0};
    for (IrSpan from = start; infix_precedence(parser) == COMPARISON; from = left->span) {
        const char *symbol = py_advance(parser).text;
        if (strcmp(symbol, "not") == 0)
            py_expect(parser, "in");
        else if (strcmp(symbol, "is") == 0 && py_accept(parser, "not"))
            symbol = "is not";
        PyRef right = operation(parser, BIT_OR);
        py_push(parser, &links,
                PY_NODE(parser, from, .kind = PY_BINARY, .text = symbol, .a = left, .b = right));
        left = right;
    }
    return PY_NODE(parser, start, .kind = PY_COMPARE, .items = links);
}

static PyRef operation(Parser *parser, Precedence lowest) {
    py_descend(parser);
    IrSpan start = parser->token.span;
    PyRef left = prefixed(parser);
    for (Precedence found; (found = infix_precedence(parser)) >= lowest;) {
        if (found == COMPARISON) {
            left = comparisons(parser, start, left);
            continue;
        }
        const char *symbol = py_advance(parser).text;
        PyRef right = operation(parser, found == POWER ? SIGN : found + 1);
        left = PY_NODE(parser, start, .kind = PY_BINARY, .text = symbol, .a = left, .b = right);
    }
    parser->depth--;
    return left;
}

PyList py_parameters(Parser *parser, bool annotated) {
    PyList parameters = {0};
    PyForm usual = PY_FORM_PLAIN;
    do {
        IrSpan start = parser->token.span;
        PyForm form = py_accept(parser, "*")    ? PY_FORM_REST
                      : py_accept(parser, "**") ? PY_FORM_KEYWORDS
                                                : usual;
        usual = form == PY_FORM_REST ? PY_FORM_BY_NAME : usual;
        py_accept(parser, "/");
        if (parser->token.kind != TOKEN_NAME)
            continue;
        PyNode fields = {.kind = PY_PARAMETER, .text = py_expect_name(parser), .form = form};
        fields.a = annotated && py_accept(parser, ":") ? py_expression(parser) : NULL;
        fields.b = py_accept(parser, "=") ? py_expression(parser) : NULL;
        py_push(parser, &parameters, py_node(parser, start, &fields));
    } while (py_accept(parser, ","));
    return parameters;
}

static PyRef lambda(Parser *parser, IrSpan start) {
    PyList parameters = py_parameters(parser, false);
    py_expect(parser, ":");
    PyRef body = py_expression(parser);
    return PY_NODE(parser, start, .kind = PY_LAMBDA, .items = parameters, .a = body);
}

static PyRef yield(Parser *parser, IrSpan start) {
    parser->yields++;
    if (py_accept(parser, "from") || py_at_expression(parser))
        py_expressions(parser);
    return other(parser, start, "yield");
}

static PyRef choice(Parser *parser, IrSpan start) {
    PyRef value = operation(parser, OR);
    if (value->kind == PY_NAME && py_accept(parser, ":=")) {
        py_push(parser, &parser->lexer.source->walrus_targets, value);
        PyList items = {0};
        py_push(parser, &items, py_expression(parser));
        return PY_NODE(parser, start, .kind = PY_OTHER, .text = "an assignment expression",
                       .items = items);
    }
    if (!py_accept(parser, "if"))
        return value;
    PyRef condition = operation(parser, OR);
    py_expect(parser, "else");
    PyRef otherwise = py_expression(parser);
    return PY_NODE(parser, start, .kind = PY_CHOICE, .a = condition, .b = value, .c = otherwise);
}

PyRef py_expression(Parser *parser) {
    py_descend(parser);
    IrSpan start = parser->token.span;
    PyRef value = py_accept(parser, "lambda")  ? lambda(parser, start)
                  : py_accept(parser, "yield") ? yield(parser, start)
                                               : choice(parser, start);
    parser->depth--;
    return value;
}
