// Any bytes as the text of a Graphviz HTML label. Control characters and broken UTF-8 become \xNN.
#pragma once

#include "ir/support/text.h"

// For a tooltip: newlines are kept, and the length is bounded.
void escape_tooltip(Text *html, const char *text);

// Left-aligned lines of about `width` characters, broken after spaces where there are any.
// Each line but the first starts with `indent` spaces.
void escape_wrapped(Text *html, const char *text, size_t width, size_t indent);
