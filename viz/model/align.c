// A weighted longest common subsequence. It only proposes pairs: whether two lines are the same
// is decided afterwards, exactly.
#include "viz/model/align.h"

#include "ir/schema.h"
#include "ir/support/map.h"

enum { MAX_CELLS = 1 << 24 };

// Hashes of a line, from the most telling to the least.
typedef struct {
    Line *line;
    uint64_t text;
    uint64_t shape;   // its structure, whatever its variables are called
    uint64_t subject; // what it defines or writes
    uint64_t kind;
} Print;

typedef struct {
    const Print *items;
    size_t count;
} Prints;

typedef struct {
    Arena *arena;
    Map shapes;
    Alignment pairs;
} Aligner;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t shape_of(Aligner *aligner, IrRef node) {
    const uint64_t *known = map_get(&aligner->shapes, node);
    if (known)
        return *known;
    uint64_t hash = mix(1, node->kind);
    const IrSchema *schema = ir_schema(node->kind);
    bool named = node->kind == IR_VAR || node->kind == IR_BUFFER;
    for (size_t i = 0; i < schema->count && !named; i++) {
        const IrField *field = &schema->fields[i];
        IrList children = ir_field_children(node, field);
        IR_EACH (child, children)
            hash = mix(hash, shape_of(aligner, child));
        if (field->type == IR_FIELD_TEXT)
            hash = mix_text(hash, *(const char *const *)ir_field(node, field));
        else if (field->type == IR_FIELD_INT64)
            hash = mix(hash, *(const uint64_t *)ir_field(node, field));
        else if (field->type == IR_FIELD_OP || field->type == IR_FIELD_ENUM)
            hash = mix(hash, *(const uint32_t *)ir_field(node, field));
    }
    map_put(aligner->arena, &aligner->shapes, node, arena_copy(aligner->arena, &hash, sizeof hash));
    return hash;
}

static const char *subject_of(const Line *line) {
    IrRef head = line->head;
    if (line->defines)
        return ir_name(line->defines);
    if (head->kind == IR_STORE)
        return ir_name(head->access.buffer);
    if (head->kind == IR_PAIR && line->node->kind == IR_REGION)
        return ir_name(line->node->region.buffer);
    if (line->node->kind == IR_PAIR)
        return line->node->pair.key;
    return head->kind == IR_BLOCK ? head->block.name : line->text;
}

static Prints prints_of(Aligner *aligner, Lines lines) {
    Print *prints = ARENA_ARRAY(aligner->arena, Print, lines.count);
    for (size_t i = 0; i < lines.count; i++) {
        Line *line = lines.items[i];
        uint64_t kind = mix(1, line->head->kind);
        if (line->head->kind == IR_PAIR)
            kind = mix_text(kind, line->head->pair.key);
        if (line->node->kind == IR_PAIR)
            kind = mix_text(kind, line->node->pair.key);
        if (line->head->kind == IR_STRING)
            kind = mix_text(kind, line->text);
        prints[i] = (Print){line, mix_text(kind, line->text), shape_of(aligner, line->head),
                            mix_text(kind, subject_of(line)), kind};
    }
    return (Prints){prints, lines.count};
}

static uint32_t likeness(const Print *a, const Print *b) {
    if (a->kind != b->kind)
        return 0;
    if (a->text == b->text)
        return 12;
    return 1 + 3 * (a->shape == b->shape) + 4 * (a->subject == b->subject);
}

static void add_pair(Aligner *aligner, const Print *before, const Print *after) {
    VEC_PUSH(aligner->arena, aligner->pairs,
             (LinePair){before ? before->line : NULL, after ? after->line : NULL});
}

static void align_exactly(Aligner *aligner, Prints a, Prints b) {
    Arena *scratch = arena_new(aligner->arena);
    size_t width = b.count + 1;
    uint32_t *best = ARENA_ARRAY(scratch, uint32_t, (a.count + 1) * width); // of the two tails
    for (size_t i = a.count; i--;) {
        for (size_t j = b.count; j--;) {
            uint32_t *here = &best[i * width + j];
            uint32_t paired = here[width + 1] + likeness(&a.items[i], &b.items[j]);
            uint32_t skipped = here[1] > here[width] ? here[1] : here[width];
            *here = paired > skipped ? paired : skipped;
        }
    }
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        const uint32_t *here = &best[i * width + j];
        uint32_t gain = i < a.count && j < b.count ? likeness(&a.items[i], &b.items[j]) : 0;
        if (gain && *here == here[width + 1] + gain)
            add_pair(aligner, &a.items[i++], &b.items[j++]);
        else if (i < a.count && (j == b.count || *here == here[width]))
            add_pair(aligner, &a.items[i++], NULL);
        else
            add_pair(aligner, NULL, &b.items[j++]);
    }
    arena_free(scratch);
}

static Prints slice(Prints prints, size_t start, size_t end) {
    return (Prints){prints.items + start, end - start};
}

// Halves that are aligned apart may pair fewer lines, but in bounded memory.
static void align(Aligner *aligner, Prints a, Prints b) {
    if (a.count * b.count <= MAX_CELLS) {
        align_exactly(aligner, a, b);
        return;
    }
    align(aligner, slice(a, 0, a.count / 2), slice(b, 0, b.count / 2));
    align(aligner, slice(a, a.count / 2, a.count), slice(b, b.count / 2, b.count));
}

static bool same_shapes(Prints a, Prints b) {
    bool same = a.count == b.count;
    for (size_t i = 1; same && i < a.count; i++)
        same = a.items[i].shape == b.items[i].shape;
    return same;
}

Alignment align_lines(Arena *arena, Lines before, Lines after) {
    Aligner aligner = {.arena = arena};
    Prints a = prints_of(&aligner, before), b = prints_of(&aligner, after);
    // Where only names differ, they must not pull lines out of step.
    size_t in_step = same_shapes(a, b) ? a.count : 1;
    for (size_t i = 0; i < in_step; i++)
        add_pair(&aligner, &a.items[i], &b.items[i]);
    align(&aligner, slice(a, in_step, a.count), slice(b, in_step, b.count));
    return aligner.pairs;
}
