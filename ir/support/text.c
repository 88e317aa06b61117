#include "ir/support/text.h"

#include <stdio.h>
#include <string.h>

// Room for `length` more bytes and a NUL.
static char *reserve(Text *text, size_t length) {
    if (text->length + length >= text->capacity) {
        size_t capacity = text->capacity * 2 + length + 1;
        char *data = arena_array(text->arena, capacity, 1);
        if (text->length)
            memcpy(data, text->data, text->length);
        text->data = data;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void text_add_bytes(Text *text, const char *bytes, size_t length) {
    memcpy(reserve(text, length), bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_vformat(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        arena_exhausted(text->arena);
    vsnprintf(reserve(text, (size_t)length), (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}
