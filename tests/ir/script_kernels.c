// The script reader on kernels: TVMScript in both dialects, and hybrid script.
#include "ir/print.h"
#include "ir/query.h"
#include "ir/read/script/script.h"
#include "ir/walk.h"
#include "tests/support/support.h"

#include <glob.h>
#include <string.h>

static IrRef kernel(const char *dialect, const char *body) {
    return test_function(arena_format(test_arena(),
                                      "from tvm.script import %s as T\n@T.prim_func\n"
                                      "def f(A: T.Buffer((8, 8)), i: T.int32, n: T.int64, "
                                      "u: T.uint32, h: T.float16):\n%s\n",
                                      dialect, body));
}

static IrRef expression(const char *text) {
    IrRef body = kernel("tir", arena_format(test_arena(), "    x = %s", text))->function.body;
    cr_assert_eq(body->kind, IR_SEQ, "%s is not read", text);
    return body->items.items[0]->let.value;
}

static IrRef first(IrRef root, IrKind kind) {
    IrList found = ir_collect(test_arena(), root, kind);
    cr_assert(found.count, "%s", ir_listing(test_arena(), root));
    return found.items[0];
}

Test(script_kernels, operands_are_promoted_as_tvm_does) {
    static const char *const cases[][2] = {
        {"i + n", "int64"},
        {"T.Cast('custom[posit]32', h) + 1.0", "float32"},
        {"i * u", "uint32"},
        {"u + n", "int64"},
        {"h * 2", "float16"},
        {"h * 0.5", "float32"},
        {"i + 4294967296", "int64"},
        {"T.max(i, h)", "float16"},
        {"T.Ramp(i, 1, 4) + n", "int64x4"},
        {"A[0, 0:4] * 2", "float32x4"},
        {"h if i < 3 else 0", "float16"},
        {"T.Broadcast(h, T.vscale() * 4)", "float16xvscalex4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(ir_type_name(expression(cases[i][0])->type).text, cases[i][1]);
    cr_assert_eq(expression("h < 0.5")->binary.b->type.bits, 16);
    cr_assert_eq(expression("3 < n")->binary.a->type.bits, 64);
    cr_assert_eq(expression("T.Add(i, n)")->binary.a->type.bits, 32);
}

Test(script_kernels, constants_fold_unless_that_would_hide_a_fault) {
    cr_assert(ir_is_int(expression("T.int64(6) * 7"), 42));
    cr_assert(ir_is_int(expression("-7 // 2"), -4));
    cr_assert(ir_is_int(expression("T.uint64(18446744073709551615)"), -1));
    cr_assert(ir_is_int(expression("T.min_value('int8')"), -128));
    cr_assert_eq(expression("i * 1 + 0")->kind, IR_VAR);
    cr_assert_eq(expression("T.int32(1) // 0")->kind, IR_BINARY);
    cr_assert_eq(expression("T.int32(65536) * 65536")->kind, IR_BINARY);
}

Test(script_kernels, common_terms_of_bounds_cancel) {
    IrRef loop =
        first(kernel("tir", "    for j in T.unroll(i * 4, (i + 1) * 4): A[0, j] = 0"), IR_FOR);
    cr_assert(ir_is_int(loop->loop.extent, 4));
}

Test(script_kernels, alloc_buffer_depends_on_the_dialect) {
    const char *body = "    B = T.alloc_buffer((4,), scope='shared')\n    B[0] = 0";
    IrRef root = kernel("tir", body)->function.body;
    cr_assert(root->kind == IR_BLOCK && root->block.buffers.count == 1 && root->block.infers_reads);
    cr_assert_eq(ir_scope(first(kernel("tirx", body), IR_ALLOC)->alloc.buffer), IR_SCOPE_SHARED);
}

Test(script_kernels, rounding_depends_on_the_dialect) {
    cr_assert_eq(first(kernel("tir", "    x = T.round(h)"), IR_CALL)->call.op, IR_OP_ROUND);
    cr_assert_eq(first(kernel("tirx", "    x = T.round(h)"), IR_CALL)->call.op, IR_OP_NEARBYINT);
}

Test(script_kernels, a_tirx_variable_that_is_assigned_again_lives_in_memory) {
    IrRef function = kernel("tirx", "    once = i + 1\n    sum = 0\n"
                                    "    for j in range(4):\n        sum += once\n");
    cr_assert_str_eq(first(function, IR_BIND)->let.var->var.name, "once");
    assert_contains(ir_listing(test_arena(), function), "sum[0] = sum[0] + once");
}

Test(script_kernels, unpacking_makes_new_variables) {
    IrRef function = kernel("tirx", "    a = 1\n    b = 2\n    a, b = b, a\n");
    cr_assert_eq(ir_collect(test_arena(), function, IR_ALLOC).count, 4);
}

Test(script_kernels, blocks_declare_only_what_is_written) {
    IrRef root = kernel("tir", "    for x, y in T.grid(8, 4):\n"
                               "        with T.block('b'):\n"
                               "            v, k = T.axis.remap('SR', [x, y])\n"
                               "            T.writes(A[v, 0:2])\n"
                               "            with T.init(): A[v, 0] = 0\n"
                               "            A[v, 0] += A[v, k]")
                     ->function.body;
    IrRef block = first(root->block.body, IR_BLOCK), axis = block->block.axes.items[1];
    cr_assert(block->block.infers_reads && !block->block.infers_writes && block->block.init);
    cr_assert(axis->axis.kind == IR_AXIS_REDUCE && ir_is_int(axis->axis.domain->range.extent, 4));
}

Test(script_kernels, a_launch_covers_the_rest_of_its_body) {
    IrRef loop = kernel("tir", "    tx = T.env_thread('threadIdx.x')\n"
                               "    T.launch_thread(tx, 8)\n    A[tx, 0] = 0\n    A[tx, 1] = 0")
                     ->function.body;
    cr_assert(loop->loop.kind == IR_LOOP_LAUNCH && ir_loop_thread(loop) == IR_THREAD_X);
    cr_assert_eq(loop->loop.body->items.count, 2);
}

Test(script_kernels, an_unknown_intrinsic_needs_a_type_only_where_its_value_is_used) {
    IrRef call = first(kernel("tir", "    T.evaluate(T.novel(A.data, 1))"), IR_CALL);
    cr_assert(call->call.op == IR_OP_UNMODELLED && call->call.args.count == 2);
    cr_assert_eq(expression("T.novel('int8', i)")->type.bits, 8);
    cr_assert_eq(kernel("tir", "    x = T.novel(i)")->function.body->kind, IR_UNKNOWN_STMT);
}

Test(script_kernels, an_instruction_may_write_its_arguments) {
    IrRef function = kernel("tirx", "    T.ptx.ld(A[0, 0])");
    cr_assert_eq(first(function, IR_CALL)->call.args.items[1],
                 function->function.params.items[0]->buffer.data);
}

Test(script_kernels, a_match_without_a_shape_has_the_type_of_its_source) {
    IrRef function = kernel("tir", "    with T.block():\n"
                                   "        V = T.match_buffer(A[0:4, 0:2], dtype='int8')");
    cr_assert(ir_type_equal(first(function, IR_MATCH)->match.buffer->type, IR_FLOAT32));
}

Test(script_kernels, a_view_shares_its_storage) {
    IrRef function = kernel("tirx", "    V = A.view(-1, 4)\n    W = V.view('int8')");
    IrRef view = ir_collect(test_arena(), function, IR_DECL).items[1]->alloc.buffer;
    cr_assert_eq(view->buffer.data, function->function.params.items[0]->buffer.data);
    cr_assert(ir_is_int(view->buffer.shape.items[0], 16) &&
              ir_is_int(view->buffer.shape.items[1], 16));
}

Test(script_kernels, a_printed_module) {
    IrRef module = test_module("# from tvm.script import tirx as T\n"
                               "@I.ir_module\nclass Module:\n"
                               "    @T.prim_func(private=True)\n"
                               "    def clear(p: T.handle): T.evaluate(0)\n"
                               "    @R.function\n    def relax(x): return x\n"
                               "    @T.prim_func\n"
                               "    def main(A: T.Buffer(('n + T.int64(1)',)), b: T.handle):\n"
                               "        T.func_attr({'tirx.noalias': True, 'target': "
                               "T.target('cuda -max_num_threads=64')})\n"
                               "        n = T.int64()\n"
                               "        B = T.match_buffer(b, (n,))\n"
                               "        Module.clear(B.data)\n");
    IrRef entry = ir_find_function(module, "main");
    IrList sizes = ir_size_vars(test_arena(), entry);
    int64_t threads = 0;
    cr_assert_eq(module->module.skipped, 1);
    cr_assert(sizes.count == 1 && sizes.items[0]->type.bits == 64);
    cr_assert_eq(entry->function.params.items[1]->kind, IR_BUFFER);
    cr_assert(ir_lookup(entry->function.attrs, "noalias"));
    cr_assert(ir_target_int(entry, "max_num_threads", &threads) && threads == 64);
    cr_assert_eq(ir_callee(module, first(entry, IR_CALL), &(IrList){0}),
                 ir_find_function(module, "clear"));
}

static const char hybrid[] = "import tvm\n"
                             "@tvm.hybrid.script\n"
                             "def f(a):\n"
                             "    rows = allocate((4,), 'float32', 'local')\n"
                             "    c = output_tensor((a.shape[0],), a.dtype)\n"
                             "    for i in range(2, a.shape[0]):\n"
                             "        if i < 3:\n            x = 1.0\n"
                             "        else:\n            x = sqrt(a[i])\n"
                             "        c[i] = x\n"
                             "    return c\n";

static IrRead read_hybrid(const char *comment, const char *param) {
    const char *text = arena_format(test_arena(), "%s\n%s", comment, hybrid);
    IrReadOptions options = {{&param, param != NULL}};
    return script_read(test_arena(), "kernel.py", text, strlen(text), &options);
}

Test(script_kernels, hybrid_script) {
    IrRef function = read_hybrid("", "a=float32[9]").module->module.functions.items[0];
    IrRef loop = first(function, IR_FOR);
    cr_assert_str_eq(ir_name(function->function.params.items[1]), "c");
    cr_assert(ir_is_int(loop->loop.min, 2) && ir_is_int(loop->loop.extent, 7));
    cr_assert(ir_lookup(first(function, IR_ALLOC)->alloc.annotations, "hybrid_allocate"));
    cr_assert_eq(loop->loop.body->items.items[0]->kind, IR_ALLOC, "x outlives its branch");
}

Test(script_kernels, hybrid_types_come_from_a_flag_or_a_comment) {
    const char *comment = "# tirlint: a=float64[n]";
    assert_contains(ir_listing(test_arena(), read_hybrid(comment, NULL).module),
                    "(n,), \"float64\"");
    assert_contains(ir_listing(test_arena(), read_hybrid(comment, "a=float16[5]").module),
                    "(5,), \"float16\"");
    assert_contains(first(read_hybrid("", NULL).module, IR_UNKNOWN_STMT)->unknown.reason,
                    "--param");
    assert_contains(read_hybrid("", "a=flat32[5]").error, "--param 'a=flat32[5]' is not a type");
}

static size_t count_of(IrRef root, IrKind kind) {
    return ir_collect(test_arena(), root, kind).count;
}

Test(script_kernels, the_corpus_scripts_have_the_statements_of_their_dumps) {
    glob_t found;
    cr_assert_eq(
        glob(arena_format(test_arena(), "%s/v*/cases/*.py", corpus_path(".")), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *twin = arena_format(test_arena(), "%.*sjson", (int)strlen(path) - 2, path);
        IrRef script = ir_read_file(test_arena(), path, NULL).module;
        IrRef dump = ir_read_file(test_arena(), twin, NULL).module;
        static const IrKind kinds[] = {IR_FOR, IR_IF, IR_STORE, IR_BLOCK, IR_CAST, IR_UNKNOWN_STMT};
        for (size_t k = 0; k < COUNT_OF(kinds); k++)
            cr_assert_eq(count_of(script, kinds[k]), count_of(dump, kinds[k]), "%s", path);
    }
    globfree(&found);
}

Test(script_kernels, a_fragment_outlasts_the_attributes_around_its_allocation) {
    IrRef function = kernel("tirx", "    F = T.Buffer((256,), scope='wmma.accumulator')\n"
                                    "    with T.attr(F, 'fragment_layout', 'row_major'):\n"
                                    "        T.attr(F, 'fragment_shape', '16, 16, 16')\n"
                                    "        F = T.alloc_buffer((256,), scope='wmma.accumulator')\n"
                                    "    T.tvm_fill_fragment(F.data, 16, 16, 16, 0, T.float32(0))");
    IrList body = function->function.body->items;
    cr_assert(body.count == 2 && body.items[0]->kind == IR_ALLOC);
    cr_assert_eq(body.items[1]->operand->call.args.items[0],
                 body.items[0]->alloc.buffer->buffer.data);
}

Test(script_kernels, a_back_ends_spelling_is_the_same_op) {
    static const struct {
        const char *line;
        const char *name;
    } cases[] = {
        {"    T.s_tir.cp_async_raw('float32', A.data, 0, A.data, 8, 16)", "ptx_cp_async"},
        {"    T.s_tir.cp_async_raw('float32', A.data, A.data)", "s_tir.cp_async_raw"},
        {"    T.call_ffi_kernel('k', A.data, 4, launch_params=['blockIdx.x'], ret_ty='int32')",
         "tvm_call_packed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(first(kernel("tirx", cases[i].line), IR_CALL)->call.name, cases[i].name);
}

Test(script_kernels, a_comment_that_silences_a_finding_is_no_type) {
    IrRead read = read_hybrid("# tirlint: ignore[out-of-bounds]", "a=float32[9]");
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
}

Test(script_kernels, a_loop_with_a_stated_type_casts_its_bounds) {
    IrRef loop =
        first(kernel("tirx", "    for j in T.serial(i, dtype='uint32'): A[j, 0] = 0"), IR_FOR);
    cr_assert(ir_type_equal(loop->loop.extent->type, IR_TYPE(IR_UINT, 32)));
}

Test(script_kernels, an_instruction_may_be_spelled_as_an_index) {
    IrRef call = first(kernel("tirx", "    T.ptx[f'st.shared::cta.b{4 * 8}'](A.data, 1)"), IR_CALL);
    cr_assert_str_eq(call->call.name, "ptx.st.shared::cta.b32");
}
