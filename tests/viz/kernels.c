#include "tests/viz/kernels.h"

#include "ir/make.h"

VizInput host_and_kernel(void) {
    Arena *arena = test_arena();
    IrRef kernel = script(WITH_BARRIER).module->module.functions.items[0];
    IrNode renamed = *kernel;
    renamed.function.name = "reverse";
    IrList shape = IR_LIST(arena, ir_int(arena, IR_INT32, 64));
    IrRef in = ir_buffer(arena, "In", IR_FLOAT32, shape, NULL);
    IrRef out = ir_buffer(arena, "Out", IR_FLOAT32, shape, NULL);
    IrRef launch =
        ir_call(arena, IR_OP_CALL_PACKED, IR_INT32,
                IR_LIST(arena, ir_string(arena, "reverse"), in->buffer.data, out->buffer.data));
    IrRef host =
        IR_MAKE(arena, .kind = IR_FUNCTION,
                .function = {"host", IR_LIST(arena, in, out), .body = ir_evaluate(arena, launch)});
    IrList functions = IR_LIST(arena, host, ir_make(arena, &renamed));
    return (VizInput){IR_MAKE(arena, .kind = IR_MODULE, .module = {functions}), "k.json"};
}
