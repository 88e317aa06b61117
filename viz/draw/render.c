#include "viz/draw/render.h"

#include <gvc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const format_names[FORMAT_COUNT] = {"dot", "svg", "png", "pdf"};

bool image_format_named(const char *name, ImageFormat *format) {
    for (ImageFormat known = 0; known < FORMAT_COUNT; known++) {
        if (strcasecmp(name, format_names[known]) == 0) {
            *format = known;
            return true;
        }
    }
    return false;
}

static bool lay_out_and_write(Agraph_t *graph, ImageFormat format, FILE *stream) {
    if (format == FORMAT_DOT)
        return agwrite(graph, stream) == 0;
    GVC_t *context = gvContext();
    bool written = gvLayout(context, graph, "dot") == 0 && !agerrors() &&
                   gvRender(context, graph, format_names[format], stream) == 0;
    gvFreeLayout(context, graph);
    gvFreeContext(context);
    return written;
}

// Cairo stamps a PDF with the time. Blanks in its place keep the file's offsets right.
static void erase_creation_date(Image *image) {
    static const char key[] = "/CreationDate (";
    char *start = memmem(image->bytes, image->size, key, sizeof key - 1);
    char *end = start ? memchr(start, ')', (size_t)(image->bytes + image->size - start)) : NULL;
    if (end)
        memset(start, ' ', (size_t)(end + 1 - start));
}

static const char *last_complaint(Arena *arena) {
    char *message = aglasterr();
    const char *copy = message && *message ? arena_strndup(arena, message, strcspn(message, "\n"))
                                           : "it gave no reason";
    free(message);
    return copy;
}

Image picture_render(Picture *picture, ImageFormat format) {
    Image image = {0};
    FILE *stream = open_memstream(&image.bytes, &image.size);
    if (!stream)
        arena_exhausted(picture->arena);
    agerrlevel_t level = agseterr(AGMAX); // keep messages instead of printing them
    agreseterrors();
    // A bad label is reported only through agerrors.
    bool written = lay_out_and_write(picture->graph, format, stream) && !agerrors();
    agseterr(level);
    written &= fclose(stream) == 0;
    arena_defer(picture->arena, free, image.bytes);
    if (!written)
        return (Image){.error = last_complaint(picture->arena)};
    if (format == FORMAT_PDF)
        erase_creation_date(&image);
    return image;
}
