// The checker and the executor tell uint1 from bool.
#include "tests/cli/kernels.h"

// With bool the index is 0, 0, 1. With uint1 in LLVM it is 0, 0, 2.
#define PICK(type)                                                                                 \
    PRELUDE "@T.prim_func\ndef main(A: T.Buffer((2,), 'float32')):\n"                              \
            "    T.func_attr({'target': T.target('llvm')})\n"                                      \
            "    for i in range(3):\n"                                                             \
            "        A[i - T.Cast('int32', T.Cast('" type "', i))] = 0.0\n"

Test(uint1, a_cast_to_it_is_no_test_for_zero) {
    scratch_file("bool.py", PICK("bool"));
    scratch_file("uint1.py", PICK("uint1"));
    assert_status(TIRLINT("--strict", "bool.py"), 0);
    assert_status(TIRLINT("run", "bool.py"), 0);
    assert_contains(TIRLINT("uint1.py").out, "when i = 2");
    assert_contains(TIRLINT("run", "uint1.py").out, "when i = 2");
}

Test(uint1, serves_as_a_mask) {
    scratch_file("k.py", PRELUDE "@T.prim_func\ndef main(A: T.Buffer((3,), 'float32')):\n"
                                 "    A.vstore([T.Ramp(0, 1, 4)], T.Broadcast(T.float32(0), 4),\n"
                                 "        predicate=T.get_active_lane_mask('uint1x4', 0, 3))\n");
    assert_status(TIRLINT("--strict", "k.py"), 0);
    assert_status(TIRLINT("run", "k.py"), 0);
}
