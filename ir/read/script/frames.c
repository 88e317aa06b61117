// The stack of statements whose bodies are being read. A frame that is entered without `with`
// stays open to the end of the enclosing body.
#include "ir/read/script/translate.h"

ScriptValue script_frame(Translator *t, FrameKind kind, ScriptValue result) {
    ScriptFrame *frame = ARENA_NEW(t->scratch, ScriptFrame);
    *frame = (ScriptFrame){.kind = kind, .node.span = script_span(t), .result = result};
    return (ScriptValue){VALUE_FRAME, .frame = frame};
}

ScriptValue script_loop(Translator *t, IrLoopKind kind, IrRef var, IrRef min, IrRef extent) {
    ScriptValue value = script_frame(t, FRAME_LOOP, script_node(script_placed(t, var)));
    IrNode *node = &value.frame->node;
    node->kind = IR_FOR;
    node->loop.kind = kind;
    node->loop.var = var;
    node->loop.min = min;
    node->loop.extent = extent;
    return value;
}

static ScriptFrame *top(Translator *t) {
    if (!t->frames.count)
        script_give_up(t, "a statement outside the kernel's body");
    return t->frames.items[t->frames.count - 1];
}

ScriptValue script_enter(Translator *t, ScriptValue frame) {
    if (frame.kind != VALUE_FRAME || frame.frame->entered)
        script_reject(t, frame, "a loop or a scope");
    for (ScriptFrame *at = frame.frame; at; at = at->inner) {
        script_check_depth(t, t->frames.count + 1);
        at->entered = true;
        VEC_PUSH(t->scratch, t->frames, at);
    }
    return frame.frame->result;
}

void script_emit(Translator *t, IrRef statement) {
    ScriptFrame *frame = top(t);
    VEC_PUSH(t->scratch, frame->statements, script_placed(t, statement));
}

ScriptFrame *script_block(Translator *t) {
    top(t);
    size_t at = t->frames.count - 1;
    while (at && t->frames.items[at]->kind != FRAME_BLOCK)
        at--;
    return t->frames.items[at];
}

static IrRef finish(Translator *t, ScriptFrame *frame) {
    IrRef body = ir_seq(t->arena, ir_list_of(frame->statements));
    IrNode *node = &frame->node;
    switch (frame->kind) {
    case FRAME_LOOP: node->loop.body = body; break;
    case FRAME_ATTR: node->attr.body = body; break;
    case FRAME_KERNEL:
        node->attr.body = scope_ids_launch(t->arena, t->scratch, *t->scope_ids, body);
        t->scope_ids = NULL;
        if (node->kind != IR_ATTR)
            return node->attr.body;
        break;
    case FRAME_BLOCK:
        node->block.axes = ir_list_of(frame->axes);
        node->block.buffers = ir_list_of(frame->buffers);
        node->block.matches = ir_list_of(frame->matches);
        node->block.annotations = ir_list_of(frame->annotations);
        node->block.body = body;
        break;
    case FRAME_REALIZE:
        return ir_realize(t->arena, node->region.buffer, node->region.ranges, NULL, body);
    default: return body;
    }
    return ir_make(t->arena, node);
}

void script_leave(Translator *t, size_t count) {
    while (t->frames.count > count) {
        ScriptFrame *frame = t->frames.items[--t->frames.count];
        if (frame->kind == FRAME_OPEN) {
            IR_EACH (statement, frame->statements)
                script_emit(t, statement);
            continue;
        }
        IrRef statement = finish(t, frame);
        if (frame->kind == FRAME_INIT)
            script_block(t)->node.block.init = statement;
        else
            script_emit(t, statement);
    }
}

IrRef script_leave_body(Translator *t, size_t count) {
    script_leave(t, count + 1);
    return finish(t, t->frames.items[--t->frames.count]);
}

// A hybrid script's allocations last to the end of the nearest loop, even from inside a branch.
void script_allocate(Translator *t, IrRef statement) {
    ScriptFrame *frame = top(t);
    for (size_t at = t->frames.count; t->dialect == DIALECT_HYBRID && at--;) {
        frame = t->frames.items[at];
        if (frame->kind != FRAME_BODY)
            break;
    }
    VEC_PUSH(t->scratch, frame->statements, script_placed(t, statement));
}

// Without `with`, a definition needs no frame, which would add a level of nesting for each.
ScriptValue script_continue_in(Translator *t, ScriptValue frame) {
    if (frame.frame->kind != FRAME_BODY)
        return script_enter(t, frame);
    IR_EACH (statement, frame.frame->statements)
        script_emit(t, statement);
    return frame.frame->result;
}

ScriptValue script_frame_after(Translator *t, IrRef statement, ScriptValue result) {
    ScriptValue frame = script_frame(t, FRAME_BODY, result);
    VEC_PUSH(t->scratch, frame.frame->statements, script_placed(t, statement));
    return frame;
}
