// Gathers the scope identifiers of a TIRx kernel.
#include "ir/read/tvm/convert.h"

IrRef tvm_scope_id(Converter *converter, TvmNode *node) {
    if (!converter->kernel)
        return tvm_unknown(converter, node, IR_UNKNOWN_STMT);
    const TvmNode *def = tvm_child(converter->graph, node, "def");
    ScopeId id = {NULL, (ScopeBinding)tvm_bounded(converter, def, "scope", BLOCK_IN_PAIR),
                  tvm_list(converter, def, "def_ids", tvm_var),
                  tvm_list(converter, def, "extents", tvm_expr),
                  tvm_list(converter, def, "preferred_extents", tvm_expr)};
    id.span = TVM_MAKE(converter, node, .kind = IR_SEQ)->span;
    VEC_PUSH(converter->scratch, *converter->kernel, id);
    return ir_seq(converter->arena, (IrList){0});
}

bool tvm_starts_with_scope_id(const Converter *converter, const TvmNode *body) {
    if (!tvm_is(body, TVM_SEQ))
        return false;
    const TvmNode *items = tvm_optional(converter->graph, body, "seq");
    return tvm_is(items, TVM_ARRAY) && items->count &&
           tvm_is(tvm_item(converter->graph, items, 0), TVM_SCOPE_ID);
}

IrRef tvm_device_body(Converter *converter, const TvmNode *entry) {
    ScopeIds ids = {0}, *outer = converter->kernel;
    converter->kernel = outer ? outer : &ids;
    converter->may_be_bare = false;
    IrRef body = tvm_field(converter, entry, "body", tvm_stmt);
    converter->kernel = outer;
    converter->writes_barriers = true;
    return scope_ids_launch(converter->arena, converter->scratch, ids, body);
}
