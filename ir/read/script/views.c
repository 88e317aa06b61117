// The methods that declare another view of a buffer's storage.
#include "ir/equal.h"
#include "ir/read/script/builtin.h"

#include <string.h>

// A buffer on its way to being a view.
typedef struct {
    Translator *t;
    IrNode node;
    ScriptPlacement placement;
} DraftView;

static DraftView draft_of(Translator *t, IrRef source) {
    DraftView view = {t, *script_buffer(t, script_node(source)), script_placement(t, source)};
    view.node.span = script_span(t);
    view.node.buffer.name = "";
    view.node.buffer.arrangement = NULL;
    if (view.node.buffer.layout == IR_LAYOUT_UNMODELLED)
        view.node.buffer.layout = IR_LAYOUT_STRIDED; // until its placement is applied
    return view;
}

static ScriptValue declare(DraftView *view) {
    Translator *t = view->t;
    const char *scope = view->node.buffer.data->var.scope;
    if (view->placement.address && scope && strcmp(scope, "tmem") == 0)
        view->node.buffer.data = script_address_var(t, view->placement.address, view->node.type);
    else
        view->placement.address = NULL;
    IrRef made = script_lay_out(t, &view->node, view->placement, true);
    script_emit(t, IR_MAKE(t->arena, .kind = IR_DECL, .alloc.buffer = made));
    return script_node(made);
}

static IrRef field(IrRef iterator, size_t number) {
    return iterator->items.items[number];
}

static IrRef product_of(Translator *t, IrList factors) {
    IrRef product = script_constant(t, IR_INT32, 1);
    IR_EACH (factor, factors)
        product = script_operate(t, IR_OP_MUL, product, factor);
    return product;
}

// The same bytes as elements of another type, which stretches or shrinks the last dimension.
static void retype(DraftView *view, IrType type) {
    Translator *t = view->t;
    IrNode *node = &view->node;
    IrList shape = node->buffer.shape;
    if (!shape.count || node->buffer.strides.count || !type.bits || !node->type.bits ||
        ir_type_is_vector(type) || ir_type_is_vector(node->type))
        script_give_up(t, "this view as another type");
    unsigned from = ir_type_storage_bits(node->type), to = ir_type_storage_bits(type);
    IrOp op = to > from ? IR_OP_FLOORDIV : IR_OP_MUL;
    IrRef ratio = script_constant(t, IR_INT32, to > from ? to / from : from / to);
    IrRef *extents = arena_copy(t->arena, shape.items, shape.count * sizeof *extents);
    extents[shape.count - 1] = script_operate(t, op, extents[shape.count - 1], ratio);
    node->buffer.shape.items = extents;
    node->type = type;
    if (node->buffer.elem_offset)
        node->buffer.elem_offset = script_operate(t, op, node->buffer.elem_offset, ratio);
    if (view->placement.layout && !tile_is_row_major(t->scratch, view->placement.layout))
        view->placement.is_unknown = true;
    view->placement.layout = NULL;
}

// One extent may be -1: whatever the others leave.
static void reshape(DraftView *view, IrList shape) {
    Translator *t = view->t;
    if (view->node.buffer.strides.count)
        script_give_up(t, "a view of a buffer with strides");
    IrRef others = script_constant(t, IR_INT32, 1), *open = NULL;
    for (size_t i = 0; i < shape.count; i++) {
        if (ir_is_int(shape.items[i], -1) && !open)
            open = (IrRef *)&shape.items[i];
        else
            others = script_operate(t, IR_OP_MUL, others, shape.items[i]);
    }
    if (open)
        *open = script_operate(t, IR_OP_FLOORDIV, product_of(t, view->node.buffer.shape), others);
    view->node.buffer.shape = shape;
}

static IrList stated_shape(ScriptCall *call) {
    return script_exprs(call->t, script_sequence(NULL, call->args));
}

// False if the call states none.
static bool take_layout(ScriptCall *call, DraftView *view) {
    ScriptValue layout = script_arg(call, BY_NAME, "layout");
    if (layout.kind != VALUE_NONE)
        view->placement = (ScriptPlacement){layout.kind == VALUE_LAYOUT ? layout.layout : NULL,
                                            view->placement.address, layout.kind != VALUE_LAYOUT};
    return layout.kind != VALUE_NONE;
}

static ScriptValue view(ScriptCall *call) {
    DraftView draft = draft_of(call->t, call->self);
    IrType type;
    if (call->args.count == 1 && script_as_type(call->t, call->args.items[0], &type))
        retype(&draft, type);
    else
        reshape(&draft, stated_shape(call));
    take_layout(call, &draft);
    return declare(&draft);
}

static StatedLayout known_layout(const DraftView *view, IrRef source) {
    ScriptValue layout = script_layout_of(view->t, source);
    if (layout.kind != VALUE_LAYOUT || view->node.buffer.strides.count)
        script_reject(view->t, layout, "a layout");
    return *layout.layout;
}

// The registers of one thread.
static ScriptValue local(ScriptCall *call) {
    Translator *t = call->t;
    DraftView draft = draft_of(t, call->self);
    StatedLayout layout = known_layout(&draft, call->self);
    IrRef one = script_constant(t, IR_INT32, 1), span = one, cells = one;
    IrList lists[] = {layout.shard, layout.replica};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        IR_EACH (iterator, lists[i]) {
            if (script_is_thread_axis(field(iterator, 2)->string))
                continue;
            IrRef last = script_operate(t, IR_OP_SUB, field(iterator, 0), one);
            span = script_operate(t, IR_OP_ADD, span,
                                  script_operate(t, IR_OP_MUL, last, field(iterator, 1)));
            cells = i ? cells : script_operate(t, IR_OP_MUL, cells, field(iterator, 0));
        }
    }
    if (!call->args.count && (layout.swizzle.count || ir_lookup(layout.offset, "m")))
        script_give_up(t, "the registers of a layout with a swizzle or an offset");
    draft.placement.layout = NULL;
    IrRef extent = take_layout(call, &draft) ? cells : span;
    draft.node.buffer.shape = call->args.count ? stated_shape(call) : IR_LIST(t->arena, extent);
    return declare(&draft);
}

// Its layout, where that has one iterator for each dimension.
static StatedLayout layout_by_dimension(const DraftView *view, IrRef source) {
    Translator *t = view->t;
    StatedLayout layout = known_layout(view, source);
    IrList shape = source->buffer.shape;
    if (tile_is_row_major(t->scratch, &layout))
        layout.shard = script_row_major(t, shape, "m");
    for (size_t i = 0; i < shape.count || i < layout.shard.count; i++) {
        if (layout.shard.count != shape.count ||
            !ir_equal(t->scratch, shape.items[i], field(layout.shard.items[i], 0)))
            script_give_up(t, "a view that regroups a layout");
    }
    return layout;
}

static ScriptValue declare_with(DraftView *view, StatedLayout layout, IrVec shard) {
    IrVec shape = {0};
    IR_EACH (iterator, shard)
        VEC_PUSH(view->t->arena, shape, field(iterator, 0));
    layout.shard = ir_list_of(shard);
    view->node.buffer.shape = ir_list_of(shape);
    view->placement.layout = script_layout(view->t, layout).layout;
    return declare(view);
}

static IrRef permuted(Translator *t, IrRef source, ScriptValues order) {
    DraftView draft = draft_of(t, source);
    StatedLayout layout = layout_by_dimension(&draft, source);
    IrVec shard = {0};
    VEC_EACH (dimension, order) {
        if (dimension->kind != VALUE_INT || (uint64_t)dimension->integer >= layout.shard.count)
            script_reject(t, *dimension, "a dimension");
        VEC_PUSH(t->arena, shard, layout.shard.items[dimension->integer]);
    }
    return declare_with(&draft, layout, shard).node;
}

static ScriptValue permute(ScriptCall *call) {
    return script_node(permuted(call->t, call->self, call->args));
}

// One side of a pattern such as "(a b) c -> b a c".
typedef struct {
    Strings names;
    VEC(size_t) ends; // of each dimension's names
} AxisPattern;

static AxisPattern pattern_of(Translator *t, const char *at, const char *end) {
    AxisPattern pattern = {0};
    for (bool in_group = false; (at += strspn(at, " ")) < end;) {
        size_t length = strcspn(at, " ()-");
        if (length)
            VEC_PUSH(t->scratch, pattern.names, arena_strndup(t->scratch, at, length));
        else
            in_group = *at == '(';
        if (!in_group)
            VEC_PUSH(t->scratch, pattern.ends, pattern.names.count);
        at += length ? length : 1;
    }
    return pattern;
}

// The extent of each name. One of a dimension's may be left to follow from the others.
static IrList split_shape(ScriptCall *call, AxisPattern pattern) {
    Translator *t = call->t;
    IrRef *extents = ARENA_ARRAY(t->arena, IrRef, pattern.names.count);
    for (size_t dimension = 0, at = 0; dimension < pattern.ends.count; dimension++) {
        IrRef rest = call->self->buffer.shape.items[dimension], *open = NULL;
        for (; at < pattern.ends.items[dimension]; at++) {
            extents[at] = script_optional_arg(call, BY_NAME, pattern.names.items[at]);
            if (!extents[at] && open)
                script_give_up(t, "a rearrange that leaves two extents open");
            open = extents[at] ? open : &extents[at];
            rest = extents[at] ? script_operate(t, IR_OP_FLOORDIV, rest, extents[at]) : rest;
        }
        if (open)
            *open = rest;
    }
    return (IrList){extents, pattern.ends.count ? pattern.ends.items[pattern.ends.count - 1] : 0};
}

static IrRef reshaped(Translator *t, IrRef source, IrList shape) {
    DraftView draft = draft_of(t, source);
    reshape(&draft, shape);
    return declare(&draft).node;
}

// As in TVM: a view that splits, a permutation, and a view that merges.
static ScriptValue rearrange(ScriptCall *call) {
    Translator *t = call->t;
    const char *text = script_text(t, script_arg(call, 0, "pattern")), *arrow = strstr(text, "->");
    AxisPattern from = pattern_of(t, text, arrow ? arrow : text);
    if (!arrow || from.ends.count != script_buffer(t, script_node(call->self))->buffer.shape.count)
        script_give_up(t, "a rearrange whose pattern does not fit");
    AxisPattern to = pattern_of(t, arrow + 2, strchr(arrow, '\0'));
    ScriptValues order = {0};
    VEC_EACH (name, to.names) {
        size_t at = 0;
        while (at < from.names.count && strcmp(from.names.items[at], *name) != 0)
            at++;
        VEC_PUSH(t->scratch, order, script_int((int64_t)at));
    }
    IrRef view = permuted(t, reshaped(t, call->self, split_shape(call, from)), order);
    IrVec shape = {0};
    for (size_t i = 0, first = 0; i < to.ends.count; first = to.ends.items[i++]) {
        IrRef extent =
            product_of(t, (IrList){view->buffer.shape.items + first, to.ends.items[i] - first});
        VEC_PUSH(t->arena, shape, extent);
    }
    return script_node(reshaped(t, view, ir_list_of(shape)));
}

// An index drops its dimension, and a slice narrows it. TVM declares a view for each.
static IrRef narrowed(Translator *t, IrRef source, size_t dimension, ScriptValue index) {
    DraftView draft = draft_of(t, source);
    StatedLayout layout = layout_by_dimension(&draft, source);
    IrRef iterator = dimension < layout.shard.count ? layout.shard.items[dimension] : NULL;
    const ScriptValue *parts = index.kind == VALUE_SLICE ? index.items.items : NULL;
    if (!iterator || layout.swizzle.count || strcmp(field(iterator, 2)->string, "m") != 0 ||
        (parts && parts[2].kind != VALUE_NONE))
        script_give_up(t, "this part of a buffer as a view");
    ScriptValue first = !parts ? index : parts[0].kind == VALUE_NONE ? script_int(0) : parts[0];
    IrRef start = script_expr(t, first), stride = field(iterator, 1);
    IrVec shard = {0};
    IR_EACH (each, layout.shard) {
        if (each != iterator) {
            VEC_PUSH(t->arena, shard, each);
        } else if (parts) {
            IrRef stop = parts[1].kind == VALUE_NONE ? field(each, 0) : script_expr(t, parts[1]);
            IrRef kept =
                tile_iterator(t->arena, script_operate(t, IR_OP_SUB, stop, start), stride, "m");
            VEC_PUSH(t->arena, shard, kept);
        }
    }
    IrRef offset = script_operate(t, IR_OP_MUL, start, stride), before = source->buffer.elem_offset;
    offset = before ? script_operate(t, IR_OP_ADD, before, offset) : offset;
    draft.node.buffer.elem_offset = ir_is_int(offset, 0) ? NULL : offset;
    return declare_with(&draft, layout, shard).node;
}

ScriptValue script_sub_view(Translator *t, IrRef buffer, ScriptValue index) {
    ScriptValues parts = script_items(&index);
    size_t dimension = 0;
    VEC_EACH (part, parts) {
        bool is_whole = part->kind == VALUE_SLICE;
        for (size_t i = 0; is_whole && i < part->items.count; i++)
            is_whole = part->items.items[i].kind == VALUE_NONE;
        buffer = is_whole ? buffer : narrowed(t, buffer, dimension, *part);
        dimension += part->kind == VALUE_SLICE;
    }
    return script_node(buffer);
}

const Builtin script_view_methods[] = {
    {"view", view}, {"local", local}, {"permute", permute}, {"rearrange", rearrange}, {0},
};
