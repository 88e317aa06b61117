// Files that TVM wrote.
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "tests/ir/read/dump.h"

static IrRef module_in(const char *name) {
    IrRead read =
        read_json(file_text(arena_format(test_arena(), SOURCE_DIR "/fixtures/dumps/%s", name)));
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    return read.module;
}

static IrRef first(IrRef root, IrKind kind) {
    IrList found = ir_collect(test_arena(), root, kind);
    cr_assert_gt(found.count, 0);
    return found.items[0];
}

Test(dumps, a_load_has_its_span) {
    IrRef load = first(module_in("off_by_one.bad.json"), IR_LOAD);
    cr_assert_str_eq(ir_brief(test_arena(), load, 80), "A[i + 1]");
    cr_assert(ir_is_int(load->access.buffer->buffer.shape.items[0], 128));
    cr_assert_str_eq(load->span->file, "off_by_one.bad.py");
    cr_assert(load->span->line == 7 && load->span->column == 16 && load->span->end_column == 24);
}

Test(dumps, control_flow) {
    IrRef module = module_in("control_flow.json");
    cr_assert(ir_is_int(first(module, IR_FOR)->loop.step, 2));
    cr_assert(ir_is_int(first(module, IR_IF)->branch.condition->binary.b, -1));
    cr_assert_eq(first(module, IR_IF)->branch.then->kind, IR_CONTINUE);
    first(first(module, IR_WHILE), IR_BREAK);
    cr_assert(ir_is_call(first(module, IR_STORE)->access.value, IR_OP_BITWISE_AND));
}

Test(dumps, views_share_their_storage) {
    IrRef module = module_in("views.json"), whole = first(module, IR_BUFFER);
    cr_assert_eq(first(module, IR_DECL)->alloc.buffer->buffer.data, whole->buffer.data);
    cr_assert_eq(first(module, IR_MATCH)->match.source->region.buffer, whole);
    IrList blocks = ir_collect(test_arena(), module, IR_BLOCK);
    cr_assert(blocks.items[0]->block.infers_reads && !blocks.items[1]->block.infers_reads);
    cr_assert_not_null(blocks.items[1]->block.init);
}

Test(dumps, masked_calls_are_accesses) {
    IrRef store = first(module_in("vectors.json"), IR_STORE);
    cr_assert(ir_is_call(store->access.predicate, IR_OP_GET_ACTIVE_LANE_MASK));
    cr_assert_eq(store->access.indices.count, 1);
    cr_assert_eq(store->access.value->access.predicate, store->access.predicate);
}

Test(dumps, relax_functions_are_counted) {
    IrRef module = module_in("model.json");
    cr_assert_eq(module->module.skipped, 1);
    cr_assert_eq(ir_loop_thread(first(ir_find_function(module, "double"), IR_FOR)), IR_BLOCK_X);
}
