// A function's pictures, whose statements link to its lines.
#include "viz/draw/render.h"
#include "viz/html/chapter.h"

typedef struct {
    const MarkedListing *listing;
    const Passage *passage;
} LineFinder;

// Counted from the function's start, so that a picture stays the same when the function moves.
static uint32_t line_of(IrRef statement, const void *context) {
    const LineFinder *finder = context;
    uint32_t line = listing_line(finder->listing, statement);
    return line > finder->passage->first && line <= finder->passage->last
               ? line - finder->passage->first
               : 0;
}

static VizResult draw_subject(Arena *arena, const Chapter *chapter, size_t position,
                              PictureView view) {
    const Scene *whole = chapter->scene;
    VizRequest *request = arena_copy(arena, whole->request, sizeof *request);
    request->view = view;
    request->before = (VizInput){0};
    Scene scene = {
        arena, request, whole->module, {whole->subjects.items + position, 1}, picture_new(arena)};
    LineFinder finder = {&chapter->listing, chapter->listing.passages[position]};
    scene.picture->line_of = line_of;
    scene.picture->context = arena_copy(arena, &finder, sizeof finder);
    marks_erase(scene.subjects.items->marks);
    return scene_draw(&scene);
}

// Laying a graph out costs far more than writing it down, so its DOT is the key.
static int64_t store_picture(Parcels *parcels, Picture *picture) {
    Image dot = picture_render(picture, FORMAT_DOT);
    int64_t parcel = dot.error ? 0 : parcels_find(parcels, dot.bytes);
    if (dot.error || parcel)
        return parcel;
    Image svg = picture_render(picture, FORMAT_SVG);
    Json json = {{picture->arena}};
    json_open(&json, NULL, '{');
    json_string(&json, svg.error ? "error" : "svg", svg.error ? svg.error : svg.bytes);
    json_close(&json, '}');
    return parcels_store(parcels, dot.bytes, &json);
}

void write_pictures(Chapter *chapter, size_t position) {
    static const struct {
        const char *name;
        PictureView view;
    } views[] = {{"nest", VIEW_NEST}, {"dataflow", VIEW_DATAFLOW}, {"timeline", VIEW_TIMELINE}};
    json_open(chapter->index, "pictures", '{');
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        Arena *scratch = arena_new(chapter->arena);
        VizResult drawn = draw_subject(scratch, chapter, position, views[i].view);
        if (drawn.picture) // only a pipeline has a timeline
            json_int(chapter->index, views[i].name, store_picture(chapter->parcels, drawn.picture));
        arena_free(scratch);
    }
    json_close(chapter->index, '}');
}
