#include "viz/draw/plugins.h"

#include <gvplugin_textlayout.h>
#include <stdlib.h>

// DejaVu Sans Mono, as fractions of the font's size.
static const double ADVANCE = 0.6021, LINE_HEIGHT = 1.1, ASCENT = 0.93, TO_CENTRE_LINE = 0.2;

// Above Pango's.
enum { QUALITY = 100 };

// From U+3000 on, most characters are East Asian or pictures, and take two columns.
static int columns_of(const char *text) {
    int columns = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        columns += *at >= 0xe3 ? 2 : (*at & 0xc0) != 0x80;
    return columns;
}

// Debian 12's Graphviz has a Boolean type of its own.
typedef __typeof__(((gvtextlayout_engine_t *)NULL)->textlayout(NULL, NULL)) Truth;

// An SVG is shown with the viewer's fonts, so those of this machine have no say in its layout.
static Truth measure(textspan_t *span, char **font_path) {
    (void)font_path;
    double size = span->font->size;
    span->layout = NULL;
    span->free_layout = NULL;
    span->size = (pointf){columns_of(span->str) * ADVANCE * size, LINE_HEIGHT * size};
    span->yoffset_layout = ASCENT * size;
    span->yoffset_centerline = TO_CENTRE_LINE * size;
    return true;
}

// Graphviz only reads these tables.
static const gvtextlayout_engine_t engine = {measure};
static const gvplugin_installed_t types[] = {{0, "textlayout", QUALITY, (void *)&engine}, {0}};
static const gvplugin_api_t apis[] = {{API_textlayout, (gvplugin_installed_t *)types}, {0}};
static const gvplugin_library_t fixed_pitch = {"fixed_pitch", (gvplugin_api_t *)apis};

#ifdef LINKED_PLUGINS
extern gvplugin_library_t gvplugin_core_LTX_library, gvplugin_dot_layout_LTX_library;
static const bool LOADS_PLUGINS = false;
#else
static const bool LOADS_PLUGINS = true;
#endif

static const lt_symlist_t for_svg[] = {
    {"gvplugin_fixed_pitch_LTX_library", (void *)&fixed_pitch},
#ifdef LINKED_PLUGINS
    {"gvplugin_core_LTX_library", &gvplugin_core_LTX_library},
    {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
#endif
    {0}};

bool plugins_can_draw(ImageFormat format) {
    return LOADS_PLUGINS || format == FORMAT_DOT || format == FORMAT_SVG;
}

GVC_t *plugins_context(ImageFormat format) {
    // A newer Cairo compresses a PDF's date, so that it can't be erased afterwards.
    if (format == FORMAT_PDF)
        setenv("SOURCE_DATE_EPOCH", "0", false);
    return format == FORMAT_SVG ? gvContextPlugins(for_svg, LOADS_PLUGINS) : gvContext();
}
