// uint1 is bool up to TVM v0.22, and an integer of one bit from v0.23.
#include "ir/scalar.h"
#include "ir/walk.h"
#include "tests/ir/read/dump.h"

#include <string.h>

static IrTypeName cast_in(IrRef root) {
    IrList casts = ir_collect(test_arena(), root, IR_CAST);
    cr_assert_eq(casts.count, 1);
    return ir_type_name(casts.items[0]->type);
}

static IrRef dumped_by(int release) {
    dump_begin(release);
    return dump_function(dump_evaluate(dump_node(".Cast", "dtype=uint1 value=%d", dump_int(2))));
}

static IrRef scripted_with(const char *dialect) {
    return test_module(arena_format(test_arena(),
                                    "from tvm.script import %s as T\n@T.prim_func\n"
                                    "def main(n: T.int32):\n T.evaluate(T.Cast('uint1', n))\n",
                                    dialect));
}

static void assert_cast(IrRef root, const char *type) {
    IrTypeName name = cast_in(root);
    cr_assert_str_eq(name.text, type);
}

Test(uint1, follows_the_release) {
    assert_cast(dumped_by(19), "bool");
    assert_cast(dumped_by(22), "bool");
    assert_cast(dumped_by(23), "uint1");
    assert_cast(dumped_by(25), "uint1");
    assert_cast(scripted_with("tir"), "bool");
    assert_cast(scripted_with("tirx"), "uint1");
}

Test(uint1, takes_version_2_of_the_own_format) {
    assert_contains(ir_write_json(test_arena(), scripted_with("tir")), "\"tirlint_ir\": 1");
    char *json = arena_strdup(test_arena(), ir_write_json(test_arena(), scripted_with("tirx")));
    assert_contains(json, "\"tirlint_ir\": 2");
    assert_cast(read_json(json).module, "uint1");
    *strchr(json, '2') = '1';
    assert_cast(read_json(json).module, "bool");
}

Test(uint1, a_cast_keeps_the_low_bit) {
    IrScalar result;
    ir_scalar_cast(IR_INT32, IR_TYPE(IR_UINT, 1), (IrScalar){.i = 2}, &result);
    cr_assert_eq(result.u, 0);
    ir_scalar_cast(IR_INT32, IR_BOOL_TYPE, (IrScalar){.i = 2}, &result);
    cr_assert_eq(result.u, 1);
}
