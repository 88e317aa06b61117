// Functions with the packed API.
#include "ir/make.h"
#include "ir/prepare.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/read/read.h"
#include "ir/walk.h"
#include "tests/support/support.h"

static IrRef function_in(const char *path, const char *name) {
    IrRead read = ir_read_file(test_arena(), path, NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    return ir_find_function(read.module, name);
}

static IrRef packed_scale(void) {
    return function_in(SOURCE_DIR "/fixtures/dumps/scale.packed.json", "main");
}

static const char *signature(IrRef function) {
    return ir_brief(test_arena(), function, 400);
}

// The function with a statement put before its only store.
static IrRef with_statement(IrRef function, IrRef statement) {
    Arena *arena = test_arena();
    IrRef store = ir_collect(arena, function, IR_STORE).items[0];
    return ir_substitute(arena, function, IR_LIST(arena, store),
                         IR_LIST(arena, ir_seq(arena, IR_LIST(arena, statement, store))));
}

Test(packed, the_signature_is_the_original_one) {
    IrRef plain = ir_unpack_arguments(test_arena(), packed_scale());
    IrRef original = function_in(SOURCE_DIR "/fixtures/dumps/scale.json", "main");
    cr_assert_str_eq(signature(plain), signature(original));
    cr_assert_null(ir_lookup(plain->function.attrs, "calling_conv"));
    assert_lacks(ir_listing(test_arena(), plain), "tvm_struct_get");
    cr_assert_not(ir_contains_kind(test_arena(), plain, IR_ASSERT));
    cr_assert_eq(ir_unpack_arguments(test_arena(), plain), plain);
}

Test(packed, the_kernels_own_statements_stay) {
    Arena *arena = test_arena();
    IrRef failing =
        IR_MAKE(arena, .kind = IR_ASSERT, .assertion = {ir_int(arena, IR_BOOL_TYPE, 0), "never"});
    IrRef packed = with_statement(packed_scale(), failing);
    IrRef plain = ir_unpack_arguments(arena, packed);
    cr_assert_neq(plain, packed);
    cr_assert(ir_mentions(arena, plain, failing));
    cr_assert(ir_mentions(arena, plain, ir_collect(arena, packed, IR_FOR).items[0]));
}

Test(packed, a_function_that_uses_a_packed_parameter_itself_is_left_alone) {
    IrRef packed = packed_scale();
    IR_EACH (param, packed->function.params) {
        IrRef changed = with_statement(packed, ir_evaluate(test_arena(), param));
        if (param->type.code == IR_HANDLE)
            cr_assert_eq(ir_unpack_arguments(test_arena(), changed), changed);
    }
}

Test(packed, older_releases) {
    const char *files[][3] = {
        {"v0.6/hybrid/blur.packed.json", "default_function", "a: T.Buffer((12, 10), \"float32\")"},
        {"v0.19/operators/softmax_dynamic.gpu-packed.json", "main", "A: T.Buffer((2, n), "},
        {"v0.26/operators/softmax_dynamic.cpu-packed.json", "main", "A: T.Buffer((2, n), "},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        IrRef plain =
            ir_unpack_arguments(test_arena(), function_in(corpus_path(files[i][0]), files[i][1]));
        assert_contains(signature(plain), files[i][2]);
        cr_assert_not(ir_contains_kind(test_arena(), plain, IR_ASSERT));
    }
}
