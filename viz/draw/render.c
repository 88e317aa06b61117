#include "viz/draw/render.h"

#include "viz/draw/plugins.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BRACKET_POINTS = 10, ARROW_GAP = 6, ARROW_LENGTH = 7 };

static const char *const format_names[FORMAT_COUNT] = {"dot", "svg", "png", "pdf"};

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

// Graphviz and the font libraries leak on every layout.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libgvc\nleak:libgvplugin\nleak:libcgraph\nleak:libcdt\nleak:libpathplan\n"
           "leak:libfontconfig\nleak:libglib\nleak:libpango\nleak:libcairo\nleak:libpixman\n";
}
#endif

bool image_format_named(const char *name, ImageFormat *format) {
    for (ImageFormat known = 0; known < FORMAT_COUNT; known++) {
        if (strcasecmp(name, format_names[known]) == 0) {
            *format = known;
            return true;
        }
    }
    return false;
}

// dot draws an edge between two rows of one node as a wide loop that buries its arrowheads.
// This makes it a bracket in the same space. Each side is a Bézier curve that is straight.
static void square_loop(Agedge_t *edge) {
    bezier *curve = ED_spl(edge)->list;
    double right = 0;
    for (int i = 0; i < (int)curve->size; i++)
        right = curve->list[i].x > right ? curve->list[i].x : right;
    pointf *points = realloc(curve->list, BRACKET_POINTS * sizeof *points);
    if (!points)
        return;
    pointf centre = ND_coord(agtail(edge));
    curve->sp = (pointf){centre.x + ED_tail_port(edge).p.x, centre.y + ED_tail_port(edge).p.y};
    curve->ep = (pointf){centre.x + ED_head_port(edge).p.x, centre.y + ED_head_port(edge).p.y};
    curve->sp.x += ARROW_GAP;
    curve->ep.x += ARROW_GAP;
    pointf corners[] = {{curve->sp.x + ARROW_LENGTH, curve->sp.y},
                        {right, curve->sp.y},
                        {right, curve->ep.y},
                        {curve->ep.x + ARROW_LENGTH, curve->ep.y}};
    for (size_t i = 0; i < BRACKET_POINTS; i++)
        points[i] = corners[(i + 1) / 3];
    curve->list = points;
    curve->size = BRACKET_POINTS;
}

static void square_loops(Agraph_t *graph) {
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge)) {
            if (aghead(edge) == node && ED_spl(edge) && ED_tail_port(edge).defined &&
                ED_head_port(edge).defined)
                square_loop(edge);
        }
    }
}

static bool lay_out_and_write(Agraph_t *graph, ImageFormat format, FILE *stream) {
    if (format == FORMAT_DOT)
        return agwrite(graph, stream) == 0;
    // Never freed: the Pango plugin keeps a font name that belongs to the context, and would read
    // it during the next layout.
    GVC_t *context = plugins_context(format);
    bool written = gvLayout(context, graph, "dot") == 0 && !agerrors();
    if (written) {
        square_loops(graph);
        written = gvRender(context, graph, format_names[format], stream) == 0;
    }
    gvFreeLayout(context, graph);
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
    if (!plugins_can_draw(format))
        return (Image){.error = "the wheel's Graphviz draws no PNG or PDF: convert SVG or DOT"};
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
