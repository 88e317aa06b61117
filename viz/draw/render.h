// From a graph to the bytes of a file. Graphviz is not thread safe, so neither is this.
#pragma once

#include "viz/draw/picture.h"

typedef enum { FORMAT_DOT, FORMAT_SVG, FORMAT_PNG, FORMAT_PDF, FORMAT_COUNT } ImageFormat;

// By its name or extension, in either case.
bool image_format_named(const char *name, ImageFormat *format);

typedef struct {
    const char *error; // Graphviz's complaint, or NULL
    char *bytes;
    size_t size;
} Image;

// The same graph gives the same bytes.
Image picture_render(Picture *picture, ImageFormat format);
