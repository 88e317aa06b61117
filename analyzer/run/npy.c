#include "analyzer/run/npy.h"

#include "ir/support/vec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";

enum {
    MAGIC_SIZE = sizeof magic - 1,
    MOST_DIMENSIONS = 64, // NumPy's own limit
    HEADER_ALIGNMENT = 64,
    GROWTH_DIGITS = 21, // NumPy leaves room for the first extent to grow in place
};

// The header is a Python dictionary with three keys.
typedef struct {
    Arena *arena;
    const char *at;
    const char *descr;
    bool fortran_order, has_order, has_shape;
    VEC(int64_t) extents;
} Header;

static bool accept(Header *header, const char *token) {
    while (isspace((unsigned char)*header->at))
        header->at++;
    if (strncmp(header->at, token, strlen(token)) != 0)
        return false;
    header->at += strlen(token);
    return true;
}

static const char *read_string(Header *header) {
    if (!accept(header, "'") && !accept(header, "\""))
        return NULL;
    const char *start = header->at, *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    header->at = end + 1;
    return arena_strndup(header->arena, start, (size_t)(end - start));
}

static bool read_shape(Header *header) {
    if (header->has_shape || !accept(header, "("))
        return false;
    header->has_shape = true;
    while (!accept(header, ")")) {
        if (!isdigit((unsigned char)*header->at) || header->extents.count == MOST_DIMENSIONS)
            return false;
        char *end = NULL;
        int64_t extent = strtoll(header->at, &end, 10);
        VEC_PUSH(header->arena, header->extents, extent);
        header->at = end + (*end == 'L'); // Python 2's long
        if (!accept(header, ","))
            return accept(header, ")");
    }
    return true;
}

static bool read_entry(Header *header) {
    const char *key = read_string(header);
    if (!key || !accept(header, ":"))
        return false;
    if (strcmp(key, "shape") == 0)
        return read_shape(header);
    if (strcmp(key, "descr") == 0) {
        header->descr = read_string(header);
        return header->descr;
    }
    header->has_order = true;
    header->fortran_order = accept(header, "True");
    return strcmp(key, "fortran_order") == 0 && (header->fortran_order || accept(header, "False"));
}

static bool read_dictionary(Header *header) {
    if (!accept(header, "{"))
        return false;
    while (!accept(header, "}")) {
        if (!read_entry(header) || (!accept(header, ",") && *header->at != '}'))
            return false;
    }
    return header->descr && header->has_order && header->has_shape;
}

static bool parse_descr(const char *descr, IrType *type) {
    if (strlen(descr) != 3 || !strchr("<>|=", descr[0]) || !strchr("1248", descr[2]))
        return false;
    uint16_t bits = (uint16_t)(8 * (descr[2] - '0'));
    switch (descr[1]) {
    case 'b': *type = IR_BOOL_TYPE; return bits == 8;
    case 'i': *type = IR_TYPE(IR_INT, bits); return true;
    case 'u': *type = IR_TYPE(IR_UINT, bits); return true;
    // ml_dtypes saves float8_e5m2 as f1, and its other types as raw items.
    case 'f': *type = IR_TYPE(bits == 8 ? IR_FLOAT8_E5M2 : IR_FLOAT, bits); return true;
    case 'V': *type = IR_TYPE(IR_CUSTOM, bits); return true;
    default: return false;
    }
}

// Where an element of a row-major array lies when the first index runs fastest.
static size_t column_major(Shape shape, size_t position) {
    size_t result = 0;
    for (size_t i = shape.rank; i--; position /= (size_t)shape.extents[i])
        result = result * (size_t)shape.extents[i] + position % (size_t)shape.extents[i];
    return result;
}

static void read_items(const Header *header, const uint8_t *items, Array *array) {
    size_t size = array_item_size(array->type);
    size_t flip = header->descr[0] == '>' ? size - 1 : 0;
    for (size_t i = 0; i < array->count; i++) {
        size_t from = header->fortran_order ? column_major(array->shape, i) : i;
        for (size_t byte = 0; byte < size; byte++)
            array->data[i * size + byte] = items[from * size + (byte ^ flip)];
    }
}

static const char *read_array(Header *header, const uint8_t *items, size_t size, Array *array) {
    Arena *arena = header->arena;
    if (!read_dictionary(header))
        return *header->at == '[' ? "it holds records, not numbers" : "its header is malformed";
    IrType type;
    if (!parse_descr(header->descr, &type))
        return arena_format(arena, "its dtype '%.20s' is not a boolean, integer or real type",
                            header->descr);
    Shape shape = {header->extents.items, header->extents.count};
    size_t count;
    if (!shape_count(shape, &count) || count * array_item_size(type) > size)
        return arena_format(arena, "it is cut short: %zu bytes of data are too few for %s", size,
                            array_type_text(arena, type, shape));
    *array = array_new(arena, type, shape);
    read_items(header, items, array);
    return NULL;
}

const char *npy_read(Arena *arena, const uint8_t *bytes, size_t size, Array *array) {
    if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return "it is a zip archive such as .npz; save one array with numpy.save";
    if (size < MAGIC_SIZE + 2 || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return "it is not a .npy file";
    unsigned major = bytes[MAGIC_SIZE], minor = bytes[MAGIC_SIZE + 1];
    if (major < 1 || major > 3 || minor)
        return arena_format(arena, "version %u.%u of the .npy format is unknown", major, minor);
    size_t start = MAGIC_SIZE + 2 + (major == 1 ? 2 : 4), length = 0;
    for (size_t i = start; start <= size && i-- > MAGIC_SIZE + 2;)
        length = length << 8 | bytes[i];
    if (start > size || length > size - start)
        return "it is cut short in its header";
    Header header = {arena, arena_strndup(arena, (const char *)bytes + start, length)};
    return read_array(&header, bytes + start + length, size - start - length, array);
}

static const char *descr_of(Arena *arena, IrType type) {
    size_t size = array_item_size(type);
    const char *kind = type.code == IR_BOOL || ir_type_is_uint1(type) ? "b"
                       : !array_type_is_native(type)                  ? "V"
                       : type.code == IR_INT                          ? "i"
                       : type.code == IR_UINT                         ? "u"
                                                                      : "f";
    return arena_format(arena, "%s%s%zu", size == 1 ? "|" : "<", kind, size);
}

static Text header_of(Arena *arena, const Array *array) {
    Shape shape = array->shape;
    Text text = {.arena = arena};
    text_format(&text, "{'descr': '%s', 'fortran_order': False, 'shape': (",
                descr_of(arena, array->type));
    for (size_t i = 0; i < shape.rank; i++)
        text_format(&text, "%s%" PRId64, i ? ", " : "", shape.extents[i]);
    text_add(&text, shape.rank == 1 ? ",), }" : "), }");
    size_t room = 0;
    if (shape.rank)
        room = GROWTH_DIGITS - strlen(arena_format(arena, "%" PRId64, shape.extents[0]));
    room += HEADER_ALIGNMENT - (MAGIC_SIZE + 4 + text.length + room + 1) % HEADER_ALIGNMENT;
    text_format(&text, "%*s\n", (int)room, "");
    return text;
}

Text npy_write(Arena *arena, const Array *array) {
    Text header = header_of(arena, array), file = {.arena = arena};
    uint8_t version_and_length[] = {1, 0, (uint8_t)header.length, (uint8_t)(header.length >> 8)};
    text_add(&file, magic);
    text_add_bytes(&file, (const char *)version_and_length, sizeof version_and_length);
    text_add(&file, text_string(&header));
    text_add_bytes(&file, (const char *)array->data, array->count * array_item_size(array->type));
    return file;
}
