#include "ir/intrinsics/tensor_maps.h"

#include "ir/support/wide.h"
#include "ir/walk.h"

#include <string.h>

enum { ENCODES_FOR_TVM = 1, ENCODES_FOR_TIRX, ENCODES_FOR_TILELANG, ENCODES_PIXELS };
enum { LARGEST_BOX = 1 << 18, TF32_CODE = 11, PACKED_NIBBLES_CODE = 13 };

// clang-format off
static const IrOpInfo rows[] = {
    // (map, type, rank, base, sizes, strides but the first, box, steps, four options[, type code])
    {.symbols = {"runtime.cuTensorMapEncodeTiled"}, TAKES_ANYTHING, .variant = ENCODES_FOR_TVM},
    // (map, base, the same lists, type, rank, four options, type code)
    {"tensormap_encode_tiled", TAKES_ANYTHING, GIVES(INT), .variant = ENCODES_FOR_TIRX},
    // (map, type code, rank, base, sizes, all strides, box, steps, four options)
    {.symbols = {"__tvm_tensormap_create_tiled"}, TAKES_ANYTHING, .variant = ENCODES_FOR_TILELANG},
    // (likewise up to the strides, steps, two lower corners, two upper, pixels, channels, options)
    {.symbols = {"__tvm_tensormap_create_im2col"}, TAKES_ANYTHING, .variant = ENCODES_PIXELS},
};
// clang-format on

FAMILY(tensor_maps, rows);

// A host's descriptor, with the places of its values among the call's operands.
typedef struct {
    TensorMap map;
    IrRef var;
    size_t base, sizes, strides; // `strides` is where the first axis's would be
} MapEncoding;

struct IrTensorMaps {
    Arena *arena;
    IrRef module;
    Map of_var;      // a host's variable or a kernel's parameter to its TensorMap
    Map of_encoding; // a statement to its MapEncoding
    Map reserved;    // the statements that make room for them
    Map launches;    // a function to an IrVec of the calls of it
};

static int encoder_of(IrRef call) {
    const IrOpInfo *row = call->kind == IR_CALL ? ir_intrinsic_of(call).row : NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (row == &rows[i])
            return row->variant;
    }
    return 0;
}

static int64_t constant_at(IrList operands, size_t at) {
    int64_t value = -1;
    return at < operands.count && ir_as_int(operands.items[at], &value) ? value : -1;
}

// By its name, or its number in CUtensorMapDataType. Void if it is not modelled.
static IrType element_type(IrRef named) {
    static const char *const numbered[] = {"uint8",   "uint16",   "uint32",  "int32",
                                           "uint64",  "int64",    "float16", "float32",
                                           "float64", "bfloat16", "float32", "float32"};
    int64_t code = named->kind == IR_INT_IMM ? named->int_value : -1;
    const char *name = named->kind == IR_STRING         ? named->string
                       : code >= 0 && code <= TF32_CODE ? numbered[code]
                                                        : "";
    IrType type = IR_VOID_TYPE;
    bool is_number =
        ir_type_parse(name, &type) && (ir_type_is_integer(type) || ir_type_is_float(type));
    return is_number && type.lanes == 1 && type.bits >= 8 && wide_is_power_of_two(type.bits)
               ? type
               : IR_VOID_TYPE;
}

// The driver refuses some other boxes, and the rest have a layout that is not modelled.
static bool read_box(TensorMap *map, IrList operands, size_t box, size_t options) {
    int64_t bytes = map->type.bits / 8, mode = constant_at(operands, options + 1);
    int64_t fill = constant_at(operands, options + 3);
    for (size_t i = 0; i < map->rank; i++) {
        map->box[i] = constant_at(operands, box + i);
        if (map->box[i] < 1 || map->box[i] > LONGEST_BOX_SIDE ||
            constant_at(operands, box + map->rank + i) != 1)
            return false;
        bytes *= map->box[i];
    }
    if (map->packs_nibbles && map->box[0] % 2)
        return false;
    map->box[0] >>= map->packs_nibbles;
    if (constant_at(operands, options) != 0 || mode < 0 || mode > 3 || bytes > LARGEST_BOX ||
        (fill && (fill != 1 || !ir_type_is_float(map->type))))
        return false;
    int64_t row = map->box[0] * map->type.bits / 8;
    map->swizzle = INT64_C(1) << mode;
    map->fills_with_nan = fill;
    return mode ? row == map->swizzle * CHUNK_BYTES : row % CHUNK_BYTES == 0;
}

// An immediate, or a new variable for what is none. NULL if it is no integer.
static IrRef place_for(Arena *arena, IrRef value, const char *what, IrRef var, size_t axis) {
    if (!ir_type_is_integer(value->type) || ir_type_is_vector(value->type))
        return NULL;
    return value->kind == IR_INT_IMM
               ? ir_int(arena, IR_INT64, value->int_value)
               : ir_var(arena, arena_format(arena, "%s.%s%zu", ir_name(var), what, axis), IR_INT64);
}

static bool read_axes(Arena *arena, MapEncoding *encoding, IrList operands) {
    TensorMap *map = &encoding->map;
    map->strides[0] = ir_int(arena, IR_INT64, map->type.bits / 8);
    for (size_t i = 0; i < map->rank; i++) {
        map->sizes[i] =
            place_for(arena, operands.items[encoding->sizes + i], "size", encoding->var, i);
        if (i)
            map->strides[i] =
                place_for(arena, operands.items[encoding->strides + i], "stride", encoding->var, i);
        if (!map->sizes[i] || !map->strides[i] ||
            (i && map->strides[i]->kind == IR_INT_IMM && map->strides[i]->int_value % CHUNK_BYTES))
            return false;
    }
    return true;
}

static bool read_tiled(Arena *arena, IrList operands, int form, MapEncoding *encoding) {
    enum { FEWEST = 11, TIRX_ATTRIBUTES = 7 };
    if (operands.count < FEWEST || operands.items[0]->kind != IR_VAR)
        return false;
    bool is_tirx = form == ENCODES_FOR_TIRX;
    size_t type = is_tirx ? operands.count - TIRX_ATTRIBUTES : 1, base = is_tirx ? 1 : 3;
    size_t rank = (size_t)constant_at(operands, type + 1);
    if (rank < 1 || rank > MOST_TENSOR_AXES)
        return false;
    size_t strides = base + rank + (form == ENCODES_FOR_TILELANG), end = strides + 3 * rank;
    size_t options = is_tirx ? type + 2 : end;
    *encoding = (MapEncoding){
        {element_type(operands.items[type]), rank}, operands.items[0], base, base + 1, strides};
    int64_t code = constant_at(operands, form == ENCODES_FOR_TILELANG ? type : options + 4);
    encoding->map.packs_nibbles = code == PACKED_NIBBLES_CODE;
    if (code > TF32_CODE)
        encoding->map.type = encoding->map.packs_nibbles ? IR_TYPE(IR_UINT, 8) : IR_VOID_TYPE;
    return (is_tirx ? end == type : operands.count == end + 4 || operands.count == end + 5) &&
           encoding->map.type.bits && operands.items[base]->type.code == IR_HANDLE &&
           read_box(&encoding->map, operands, strides + rank, options) &&
           read_axes(arena, encoding, operands);
}

// As a tiled map with a box of channels by pixels, and how the pixels are found.
static bool read_im2col(Arena *arena, IrList operands, MapEncoding *encoding) {
    enum { RANK = IMAGE_AXES + 2, SIZES = 4, STEPS = SIZES + 2 * RANK, LOWER = STEPS + RANK };
    enum { UPPER = LOWER + IMAGE_AXES, PIXELS = UPPER + IMAGE_AXES, OPTIONS = PIXELS + 2 };
    enum { FARTHEST_CORNER = 128, LONGEST_STEP = 8 };
    if (operands.count != OPTIONS + 4 || constant_at(operands, 2) != RANK ||
        constant_at(operands, STEPS) != 1 || constant_at(operands, LOWER - 1) != 1)
        return false;
    IrRef *tiled = arena_copy(arena, operands.items, operands.count * sizeof *tiled);
    IrRef box[2 * RANK] = {operands.items[PIXELS + 1], operands.items[PIXELS]};
    for (size_t i = 0; i < COUNT_OF(box); i++)
        tiled[STEPS + i] = box[i] ? box[i] : operands.items[STEPS];
    memcpy((void *)&tiled[PIXELS], (const void *)&operands.items[OPTIONS], 4 * sizeof *tiled);
    if (!read_tiled(arena, (IrList){tiled, PIXELS + 4}, ENCODES_FOR_TILELANG, encoding))
        return false;
    for (size_t i = 0; i < IMAGE_AXES; i++) {
        int64_t size = constant_at(operands, SIZES + 1 + i),
                step = constant_at(operands, STEPS + 1 + i);
        int64_t lower = INT32_MAX, upper = INT32_MAX;
        ir_as_int(operands.items[LOWER + i], &lower);
        ir_as_int(operands.items[UPPER + i], &upper);
        if (size < 1 || size > INT32_MAX || step < 1 || step > LONGEST_STEP ||
            lower < -FARTHEST_CORNER || lower >= FARTHEST_CORNER || upper < -FARTHEST_CORNER ||
            upper >= FARTHEST_CORNER || size + upper <= lower)
            return false;
        encoding->map.walks[i] = (PixelWalk){lower, step, (size + upper - lower - 1) / step + 1};
    }
    return true;
}

static bool read_encoding(Arena *arena, IrRef call, MapEncoding *encoding) {
    IrList operands = ir_intrinsic_of(call).operands;
    int form = encoder_of(call);
    return form == ENCODES_PIXELS ? read_im2col(arena, operands, encoding)
                                  : read_tiled(arena, operands, form, encoding);
}

typedef struct {
    const IrTensorMaps *maps;
    IrRef var, encoding, parent;
    bool is_misused;
} MapUses;

IrRef tensor_map_variable(IrRef operand) {
    while ((ir_is_call(operand, IR_OP_ADDRESS_OF) || ir_is_call(operand, IR_OP_REINTERPRET)) &&
           operand->call.args.count == 1)
        operand = operand->call.args.items[0];
    return operand->kind == IR_VAR && operand->type.code == IR_HANDLE ? operand : NULL;
}

static void note_use(IrRef child, void *context) {
    MapUses *uses = context;
    IrRef user = uses->parent;
    if (tensor_map_variable(child) != uses->var || tensor_map_variable(user) ||
        user->kind == IR_FUNCTION || user == uses->encoding ||
        (user->kind == IR_BIND && user->let.var == child))
        return;
    uses->is_misused |=
        user->kind != IR_CALL || encoder_of(user) ||
        (user->call.op != IR_OP_UNMODELLED && !ir_callee(uses->maps->module, user, &(IrList){0}));
}

static IrWalk note_uses(IrRef node, void *context) {
    MapUses *uses = context;
    uses->parent = node;
    ir_each_child(node, note_use, uses);
    return uses->is_misused ? IR_WALK_STOP : IR_WALK_INTO;
}

// Only instructions and launches get it, so nothing sees that it is no descriptor any more.
static bool is_only_handed_on(const IrTensorMaps *maps, IrRef root, IrRef var, IrRef encoding) {
    return ir_walk(maps->arena, root, note_uses, &(MapUses){maps, var, encoding});
}

static bool reserves(IrRef statement, IrRef var) {
    return statement->kind == IR_BIND && statement->let.var == var &&
           ir_is_call(statement->let.value, IR_OP_UNMODELLED) &&
           strcmp(statement->let.value->call.name, "tvm_stack_alloca") == 0;
}

// The statement before it that mentions the variable must be the one that makes room for it.
static void note_encoding(IrTensorMaps *maps, IrRef sequence, size_t at) {
    const IrRef *statements = sequence->items.items;
    IrRef call = statements[at]->operand;
    MapEncoding encoding;
    if (!read_encoding(maps->arena, call, &encoding) || map_get(&maps->of_var, encoding.var) ||
        !is_only_handed_on(maps, sequence, encoding.var, call))
        return;
    size_t after = at;
    while (after && !ir_mentions(maps->arena, statements[after - 1], encoding.var))
        after--;
    if (!after || !reserves(statements[after - 1], encoding.var))
        return;
    const MapEncoding *kept = arena_copy(maps->arena, &encoding, sizeof encoding);
    map_add(maps->arena, &maps->reserved, statements[after - 1]);
    map_put(maps->arena, &maps->of_encoding, statements[at], kept);
    map_put(maps->arena, &maps->of_var, kept->var, &kept->map);
}

static IrWalk note_encodings(IrRef node, void *context) {
    for (size_t i = 0; node->kind == IR_SEQ && i < node->items.count; i++) {
        IrRef statement = node->items.items[i];
        if (statement->kind == IR_EVALUATE && encoder_of(statement->operand))
            note_encoding(context, node, i);
    }
    return ir_is_expr(node) ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static IrWalk note_launch(IrRef node, void *context) {
    IrTensorMaps *maps = context;
    IrRef callee = node->kind == IR_CALL ? ir_callee(maps->module, node, &(IrList){0}) : NULL;
    if (callee && !map_get(&maps->launches, callee))
        map_put(maps->arena, &maps->launches, callee, ARENA_NEW(maps->arena, IrVec));
    if (callee)
        VEC_PUSH(maps->arena, *(IrVec *)map_get(&maps->launches, callee), node);
    return IR_WALK_INTO;
}

static const TensorMap *map_passed(const IrTensorMaps *maps, IrRef launch, size_t position) {
    IrList arguments = {0};
    ir_callee(maps->module, launch, &arguments);
    return map_get(&maps->of_var, arguments.items[position]);
}

static bool have_one_box(const TensorMap *a, const TensorMap *b) {
    return ir_type_equal(a->type, b->type) && a->rank == b->rank && a->swizzle == b->swizzle &&
           a->fills_with_nan == b->fills_with_nan && a->packs_nibbles == b->packs_nibbles &&
           memcmp(a->box, b->box, sizeof a->box) == 0 &&
           memcmp(a->walks, b->walks, sizeof a->walks) == 0;
}

// A value on which the launches agree stays a constant.
static IrRef merged(Arena *arena, IrRef so_far, IrRef other, const char *what, IrRef param,
                    size_t axis) {
    bool agree = so_far->kind == IR_INT_IMM && ir_is_int(other, so_far->int_value);
    return agree ? so_far : place_for(arena, ir_var(arena, "", IR_INT64), what, param, axis);
}

static void note_parameter(IrTensorMaps *maps, IrRef kernel, size_t position, IrVec launches) {
    Arena *arena = maps->arena;
    IrRef param = kernel->function.params.items[position];
    const TensorMap *first = map_passed(maps, launches.items[0], position);
    if (!first || param->kind != IR_VAR || map_get(&maps->of_var, param) ||
        !is_only_handed_on(maps, kernel, param, NULL))
        return;
    TensorMap *own = arena_copy(arena, first, sizeof *first);
    IR_EACH (launch, launches) {
        const TensorMap *map = map_passed(maps, launch, position);
        if (!map || !have_one_box(map, own))
            return;
        for (size_t i = 0; i < own->rank; i++) {
            own->sizes[i] = merged(arena, own->sizes[i], map->sizes[i], "size", param, i);
            own->strides[i] = merged(arena, own->strides[i], map->strides[i], "stride", param, i);
        }
    }
    map_put(arena, &maps->of_var, param, own);
}

const IrTensorMaps *ir_find_tensor_maps(Arena *arena, IrRef module) {
    IrTensorMaps *maps = arena_copy(arena, &(IrTensorMaps){arena, module}, sizeof *maps);
    ir_walk_to(arena, module, IR_KINDS(IR_CALL), note_encodings, maps);
    if (maps->of_var.count)
        ir_walk_to(arena, module, IR_KINDS(IR_CALL), note_launch, maps);
    IR_EACH (function, module->module.functions) {
        const IrVec *launches = map_get(&maps->launches, function);
        for (size_t i = 0; launches && i < function->function.params.count; i++)
            note_parameter(maps, function, i, *launches);
    }
    return maps;
}

static IrRef standing_for(IrRef made, IrRef written) {
    ((IrNode *)made)->written = written;
    ((IrNode *)made)->span = written->span;
    return made;
}

static void bind_value(Arena *arena, IrVec *statements, IrRef var, IrRef value, IrRef written) {
    if (var->kind != IR_VAR)
        return;
    if (!ir_type_equal(var->type, value->type))
        value = standing_for(ir_cast(arena, var->type, value), written->operand);
    VEC_PUSH(arena, *statements, standing_for(ir_bind(arena, var, value), written));
}

static IrList bind_tensors(const IrTensorMaps *maps, IrList written, IrList made) {
    IrVec statements = {0};
    for (size_t at = 0; at < written.count; at++) {
        const MapEncoding *encoding = map_get(&maps->of_encoding, written.items[at]);
        if (!encoding) {
            if (!map_get(&maps->reserved, written.items[at]))
                VEC_PUSH(maps->arena, statements, made.items[at]);
            continue;
        }
        const IrRef *operands = ir_intrinsic_of(made.items[at]->operand).operands.items;
        bind_value(maps->arena, &statements, encoding->var, operands[encoding->base],
                   written.items[at]);
        for (size_t i = 0; i < encoding->map.rank; i++) {
            bind_value(maps->arena, &statements, encoding->map.sizes[i],
                       operands[encoding->sizes + i], written.items[at]);
            bind_value(maps->arena, &statements, encoding->map.strides[i],
                       operands[encoding->strides + i], written.items[at]);
        }
    }
    return ir_list_of(statements);
}

// `list` has a kernel's parameters, or a launch's arguments from `first` on. After them come the
// variables of each descriptor, or what the launch gives those.
static IrList with_sizes(const IrTensorMaps *maps, IrRef kernel, IrList list, size_t first) {
    IrList params = kernel->function.params;
    IrVec all = {0};
    for (size_t i = 0; i < first + params.count; i++)
        VEC_PUSH(maps->arena, all, list.items[i]);
    for (size_t at = 0; at < params.count; at++) {
        const TensorMap *own = map_get(&maps->of_var, params.items[at]);
        const TensorMap *given = map_get(&maps->of_var, list.items[first + at]);
        for (size_t i = 0; own && given && i < own->rank; i++) {
            if (own->sizes[i]->kind == IR_VAR)
                VEC_PUSH(maps->arena, all, given->sizes[i]);
            if (own->strides[i]->kind == IR_VAR)
                VEC_PUSH(maps->arena, all, given->strides[i]);
        }
    }
    for (size_t i = first + params.count; i < list.count; i++)
        VEC_PUSH(maps->arena, all, list.items[i]);
    return ir_list_of(all);
}

static bool has_encoding(const IrTensorMaps *maps, IrRef sequence) {
    IR_EACH (statement, sequence->items) {
        if (map_get(&maps->of_encoding, statement))
            return true;
    }
    return false;
}

IrRef ir_pass_tensor_maps(const IrTensorMaps *maps, IrRef written, IrRef made) {
    if (!maps->of_var.count)
        return made;
    IrNode node = *made;
    IrList arguments = {0};
    IrRef callee = made->kind == IR_CALL ? ir_callee(maps->module, made, &arguments) : NULL;
    if (made->kind == IR_SEQ && has_encoding(maps, written))
        node.items = bind_tensors(maps, written->items, made->items);
    else if (made->kind == IR_FUNCTION)
        node.function.params = with_sizes(maps, written, made->function.params, 0);
    else if (callee)
        node.call.args =
            with_sizes(maps, callee, made->call.args, made->call.args.count - arguments.count);
    else
        return made;
    return standing_for(ir_make(maps->arena, &node), written);
}

const TensorMap *x_tensor_map(IrExpansion *x, size_t operand) {
    IrRef var = tensor_map_variable(x->args[operand]);
    const TensorMap *map = var ? map_get(&x->around->tensor_maps->of_var, var) : NULL;
    if (map)
        x_replace(x, operand, var);
    return map;
}
