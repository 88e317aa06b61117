// Python's tokens, read one at a time. A syntax error unwinds to the start of the parse.
#pragma once

#include "ir/read/script/python.h"

#include <setjmp.h>

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_INDENT,
    TOKEN_DEDENT,
    TOKEN_NAME,
    TOKEN_SYMBOL, // punctuation and reserved words
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_FORMATTED, // an f-string, or a string that is not decoded
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    IrSpan span;
} Token;

// The limit is CPython's own.
enum { PY_MAX_BRACKETS = 200 };

typedef struct {
    PySource *source;
    const char *at, *end;
    uint32_t line, column;
    bool line_has_tokens, measured;
    VEC(uint32_t) indents;
    uint32_t indent; // of the current logical line
    VEC(Token) brackets;
    jmp_buf failure;
} Lexer;

Token py_next_token(Lexer *lexer);
bool py_is_name_part(char c);

// Looks ahead from a place outside all brackets.
bool py_line_ends_with_colon(Lexer *lexer);

__attribute__((format(printf, 3, 4))) _Noreturn void py_fail(Lexer *lexer, IrSpan span,
                                                             const char *format, ...);
