// What the parsers of expressions and of statements share.
#pragma once

#include "ir/read/script/token.h"

typedef struct {
    Lexer lexer;
    Token token;
    IrSpan previous; // of the token before
    size_t nodes;
    unsigned depth;
    size_t yields; // so far
} Parser;

Token py_advance(Parser *parser);
bool py_at(const Parser *parser, const char *symbol);
bool py_accept(Parser *parser, const char *symbol);
void py_expect(Parser *parser, const char *symbol);
const char *py_expect_name(Parser *parser);
_Noreturn void py_expected(Parser *parser, const char *what);

// Counts a level of recursion, which the caller takes back with `parser->depth--`.
void py_descend(Parser *parser);

// A node that spans from `start` to the last token taken.
PyNode *py_node(Parser *parser, IrSpan start, const PyNode *fields);
#define PY_NODE(parser, start, ...) py_node(parser, start, &(PyNode){__VA_ARGS__})
void py_push(Parser *parser, PyList *list, PyRef node);

bool py_at_expression(const Parser *parser);
PyRef py_expression(Parser *parser);
PyRef py_expressions(Parser *parser); // several make a tuple
PyRef py_targets(Parser *parser);     // the same, but they end at `in`
PyList py_arguments(Parser *parser);
PyList py_parameters(Parser *parser, bool annotated);
