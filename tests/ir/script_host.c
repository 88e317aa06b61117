// The script reader on the Python around the kernels: constants, calls, tests and macros.
#include "ir/print.h"
#include "ir/query.h"
#include "ir/support/text.h"
#include "tests/support/support.h"

#define IMPORT "from tvm.script import tirx as T\nimport other, pytest\n"
#define STORE(value) "@T.prim_func\ndef f(A: T.Buffer((8,), 'int32')): A[0] = " value "\n"
// The same within a function.
#define INNER(value) " @T.prim_func\n def f(A: T.Buffer((8,), 'int32')): A[0] = " value "\n"

// Each function's name and the constant that it stores, or "?" if it is not read.
static const char *stored(const char *script) {
    IrRef module = test_module(arena_format(test_arena(), IMPORT "%s", script));
    Text text = {.arena = test_arena()};
    IR_EACH (function, module->module.functions) {
        IrRef body = function->function.body;
        if (body->kind == IR_UNKNOWN_STMT)
            assert_contains(body->unknown.reason,
                            "'python -m tirlint script.py' or 'pytest --tirlint'");
        text_format(&text, "%s%s:%s", text.length ? " " : "", ir_name(function),
                    body->kind == IR_STORE ? ir_brief(test_arena(), body->access.value, 20) : "?");
    }
    return text_string(&text);
}

static void expect_stored(const char *const cases[][2], size_t count) {
    for (size_t i = 0; i < count; i++)
        cr_expect_str_eq(stored(cases[i][0]), cases[i][1], "%s gave %s", cases[i][0],
                         stored(cases[i][0]));
}

Test(script_host, constants_are_followed_through_statements_and_calls) {
    static const char *const cases[][2] = {
        {"M, (N, *R) = 3, (2 ** 4, 5, 6)\n" STORE("M + N + R[-1]"), "f:25"},
        {"N = 1\n" STORE("N") "N += 1\n" STORE("N"), "f@5:1 f@8:2"},
        {"BIG = False\nif BIG: N = 2\nelse: N = 3\n" STORE("N"), "f:3"},
        {"N = [1]\nM = N\nM[0] = 2\nM.append(7)\n" STORE("N[0] * N[1]"), "f:14"},
        {"def up(x, p=1):\n while p < x: p *= 2\n return p\n" STORE("up(19)"), "f:32"},
        {"D = {'a4': 9}\nn = 4\n" STORE("D[f'a{n}']"), "f:9"},
        {"N = sum(i * j for i, j in zip(range(4), (5, 6, 7)[::-1]) if i)\n" STORE("N"), "f:16"},
        {"import numpy\nS = [2, 3]\nnumpy.zeros(S)\n" STORE("S[1]"), "f:3"},
        {"N = 4\n" STORE("(N or 3) * 10 + (N and 2)"), "f:42"},
        {"N = [1]\n1 > 2 > N.append(2)\n" STORE("len(N)"), "f:1"},
        {"L = [1]\nN = L + [L.append(2)]\n" STORE("len(N)"), "f:3"},
        {"L = [1, 2]\nN = L[L.reverse() or 0]\n" STORE("N"), "f:2"},
        {"N = 1 if r'\\x41' != 'A' and '\\d' == '\\\\d' else 2\n" STORE("N"), "f:1"},
        {"N = [1]\nf'{N!r} {other.name()}'\n" STORE("N[0]"), "f:1"},
        {"import math\nmath.floor = other.f\n" STORE("math.ceil(1.5)"), "f:2"},
        {"def test():\n pytest.skip()\n N = 5\n" INNER("N"), "f:5"},
    };
    expect_stored(cases, COUNT_OF(cases));
}

Test(script_host, what_only_python_can_tell_is_not_guessed) {
    static const char *const preludes[] = {
        "N = [other.size()]\n",
        "N = [1]\nif other.big: N = [2]\n",
        "N = [1]\nN.insert(0, 2)\n",
        "N = [1]\nother.fill(N)\n",
        "N = [1]\nother.fill({'n': (N,)})\n",
        "N = [1]\nM = N if other.big else [3]\nM[0] = 2\n",
        "N = [1]\nif other.big: N[0] = 2\n",
        "N = [1]\ndef grow():\n    global N\n    N = [2]\n",
        "N = [1]\ndef grow(): N[0] = 2\nother.call(grow)\n",
        "N = [0]\nN = [1]\ndef grow(): N[0] = 2\nother.call(grow)\n",
        "N = [1]\nother.call(lambda: N.pop())\n",
        "N = [1]\nclass C:\n    def get(self): return N\nC().get()[0] = 2\n",
        "N = [1]\ntry: other.f(); N = [2]\nexcept OSError: pass\n",
        "N = [1, 2]\ndel N[0]\n",
        "N = [1]\nfrom other import *\n",
        "N = [1]\nglobals()['N'] = [2]\n",
        "N = [1]\nlocals().update(other.values)\n",
        "N = [1]\neval('N.reverse()')\n",
        "import sys\nN = [1]\nsys.modules[__name__].N = [2]\n",
        "N = [1]\nN.append(N.append(2))\n",
        "N = [1]\nany(N.append(i) or True for i in range(3))\n",
        "N = [1, 2, 3]\nfor i, x in enumerate(N): N[(i + 1) % 3] = 5 * x\n",
        "N = [0]\nD = {1: 1, 2: 2}\nfor x in D.values(): N[0] += x; D[2] = 9\n",
        "L = [1, 2]\nN = [L.reverse() or x for x in L]\n",
        "N = [len(list(zip(*[reversed([1, 2, 3, 4])] * 2)))]\n",
        "N = [1]\nif (N := [2]): pass\n",
        "def pick():\n    if other.big: return [1]\n    return [2]\nN = pick()\n",
        "def pick():\n    return [1]\n    yield\nN = pick()\n",
        "@other.wrap\ndef pick(): return [1]\nN = pick()\n",
        "for N in [[1], [2]]:\n    if other.big: break\n",
        "def loop(n): return loop(n) + loop(n)\nN = loop(1)\n",
        "N = [0]\nwhile True: N = [N[0] + 1]\n",
        "N = ['\\x41' == 'A']\n",
        "N = ['\\u0041' == 'A']\n",
        "N = [f'\\101' == 'A']\n",
        "N = ['\\N{DIGIT ONE}' in ('1',)]\n",
        "N = [b'A' == 'A']\n",
        "import numpy\nN = [isinstance(numpy.prod([2, 3]), int)]\n",
        "import math\nmath.ceil = math.floor\nN = [math.ceil(1.5)]\n",
        "import math as m\nn = m\nn.ceil = abs\nfrom math import ceil\nN = [ceil(1.5)]\n",
        "import math\ndef patch(): math.pi = 4\nother.call(patch)\nN = [int(math.pi)]\n",
        "import math\nsetattr(math, 'ceil', math.floor)\nN = [math.ceil(1.5)]\n",
        "import functools\nM = 1\n@functools.cache\ndef m(): return M\nm()\nM = 2\nN = [m()]\n",
        "N = [1]\nasync def grow(): N[0] = 2\ngrow()\n",
        "@pytest.mark.asyncio\nasync def pick(): return 0\nN = [bool(pick())]\n",
        "N = [1, 2]\nf'{N.reverse()!r}'\n",
        "N = [1, 2]\nf'{other.name} {N.reverse()}'\n",
        "N = [1, 2]\nother.big and f'{N.reverse()}'\n",
        "N = [1]\nf'{(N := [2])!r}'\n",
        "from config import N\n",
        "N = N\n",
        "",
    };
    for (size_t i = 0; i < COUNT_OF(preludes); i++)
        cr_expect_str_eq(stored(arena_format(test_arena(), "%s" STORE("N[0]"), preludes[i])), "f:?",
                         "%s", preludes[i]);
}

Test(script_host, a_name_that_changes_between_two_runs_is_no_constant) {
    static const char *const cases[][2] = {
        {"N = 1\ndef make():\n" INNER("N") "other.call(make)\nN = 2\n", "f:?"},
        {"N = [1]\ndef test_a():\n" INNER("N[0]") "def test_b(): N[0] = 2\n", "f:?"},
        {"N = [1]\nfor _ in other.all:\n" INNER("N[0]") " N[0] = 2\n", "f:?"},
        {"N = [1]\ndef make():\n" INNER("N[0]") "other.call(make)\nN[0] = 2\n", "f:?"},
        {"N = 1\nclass Module:\n N = 2\n" INNER("N"), "f:?"},
    };
    expect_stored(cases, COUNT_OF(cases));
}

Test(script_host, a_kernel_that_python_does_not_reach_is_unknown) {
    static const char *const cases[][2] = {
        {"N = 4\nif N >= 8:\n" INNER("N"), "f:?"},
        {"N = 8\nif N >= 8:\n" INNER("N"), "f:8"},
        {"N = 4\ndef test():\n if N < 8: return\n" INNER("N"), "f:?"},
        {"N = 4\ndef test():\n if N < 8: pytest.skip()\n" INNER("N"), "f:?"},
        {"N = 4\nassert N >= 8\n" STORE("N"), "f:?"},
    };
    expect_stored(cases, COUNT_OF(cases));
}

#define MAKE "def make(n, step=1):\n" INNER("n * step")
#define TEST(names, values) "@pytest.mark.parametrize(" names ", " values ")\n"

Test(script_host, a_kernel_in_a_function_is_read_for_each_call) {
    static const char *const cases[][2] = {
        {MAKE, "f:?"},
        {MAKE "make(4)\nmake(4)\n", "f:4"},
        {MAKE "make(4)\nglobals()['make'](5)\n", "f:? f[n=4, step=1]:4"},
        {MAKE "make(4)\nmake(**{'n': 5, 'step': 2})\n", "f[n=4, step=1]:4 f[n=5, step=2]:10"},
        {MAKE "make(4)\nmake(other.size)\n", "f:? f[n=4, step=1]:4"},
        {MAKE "make(4)\nother.call(make)\n", "f:? f[n=4, step=1]:4"},
        {"for n in 1, 2:\n" INNER("n"), "f[n=1]:1 f[n=2]:2"},
        {TEST("'n'", "[1, pytest.param(2, id='two'), 3]") "def test(n):\n"
                                                          " if n == 3: pytest.skip()\n" INNER("n"),
         "f[n=1]:1 f[n=2]:2"},
        {MAKE TEST("'a, b'", "[(2, 3)]")
             TEST("['c']", "[[4]]") "def test(a, b, c): make(a + b, c)\n",
         "f:20"},
        {TEST("'n'", "[1, pytest.param(2, marks=pytest.mark.skip)]") "def test(n):\n" INNER("n"),
         "f:? f[n=1]:1"},
        {TEST("'n'", "[1]") "def test(n):\n if n < other.least: pytest.skip()\n" INNER("n"), "f:?"},
        {TEST("'n'", "[1]") "def test(n):\n if other.absent: pytest.skip()\n" INNER("n"), "f:1"},
        {TEST("'n'", "[1]") "def test(n):\n if other.odd(n): print(n)\n" INNER("n"), "f:1"},
        {MAKE "for n in 1, 2:\n if other.fits(n): make(n)\n", "f:?"},
        {TEST("'n'", "[1], indirect=True") "def test(n):\n" INNER("n"), "f:?"},
        {"@T.jit\ndef f(A: T.Buffer((8,), 'int32'), *, N: T.constexpr): A[0] = N\n"
         "f.specialize(N=6)\n",
         "f:6"},
    };
    expect_stored(cases, COUNT_OF(cases));
}

Test(script_host, a_form_that_an_unknown_condition_may_skip_is_unknown) {
    static const char *const guards[] = {
        "ok = other.fits(n)\n if not ok: pytest.skip()\n m = n",
        "m = 2 * n\n if not other.fits(n): pytest.skip()",
        "m = n\n k = 2 * n\n if not other.fits(k): return",
        "m = n\n ok = False\n if other.fits(n): ok = True\n if not ok: return",
        "m = n\n def need(k):\n  if not other.fits(k): pytest.skip()\n need(n)",
        "m = n\n try: other.check(n)\n except ValueError: pytest.skip()",
        "m = n\n other.fits(n) or pytest.skip()",
    };
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        const char *script = arena_format(
            test_arena(), TEST("'n'", "[1]") "def test(n):\n %s\n" INNER("m"), guards[i]);
        cr_expect_str_eq(stored(script), "f:?", "%s", guards[i]);
    }
    cr_expect_str_eq(stored(MAKE "for n in 1, 2:\n ok = other.fits(n)\n if ok: make(n)\n"), "f:?");
    cr_expect_str_eq(stored(MAKE "make(1)\nif other.big: make(2)\n"),
                     "f[n=1, step=1]:1 f[n=2, step=1]:2");
}

Test(script_host, the_cases_past_the_limit_stay_unknown) {
    assert_contains(stored(TEST("'n'", "range(65)") "def test(n):\n" INNER("n")), "f:? f[n=0]:0 ");
    assert_contains(stored("for n in range(65):\n" INNER("n")), "f:? f[n=0]:0 ");
    assert_lacks(stored("for n in range(64):\n" INNER("n")), "?");
}

Test(script_host, a_proof_names_the_values_that_it_is_for) {
    IrRef function = test_function(IMPORT MAKE "make(4)\n");
    cr_assert_str_eq(ir_lookup(function->function.attrs, "tirlint.premise")->string,
                     "it is built with n=4, step=1");
}

#define BODY "@T.prim_func\ndef f(A: T.Buffer((8,), 'int32')):\n"

Test(script_host, macros_and_functions_that_a_kernel_calls) {
    static const char *const cases[][2] = {
        {"x = 1\n@T.macro\ndef put(B, y=2): B[0] = x + y\nx = 5\n" BODY " put(A)\n", "f:3"},
        {"@T.macro(hygienic=False)\ndef put(): A[0] = 7\n" BODY " put()\n", "f:7"},
        {BODY " @T.inline\n def put(): A[0] = x\n x = T.meta_var(4)\n put()\n", "f:4"},
        {"@T.macro\ndef put(B): put(B)\n" BODY " put(A)\n", "f:?"},
        {"def put(B): T.buffer_store(B, 8, [0])\n" BODY " put(A)\n", "f:8"},
        {"def at(B):\n other.emit(B)\n return 1\n" STORE("at(A)"), "f:?"},
        {"def at(x): return 1 if x < 2 else 3\n" STORE("at(A[1])"), "f:?"},
    };
    expect_stored(cases, COUNT_OF(cases));
}

Test(script_host, a_macro_assigns_the_variable_that_it_is_given) {
    IrRef function = test_function(IMPORT "@T.inline\ndef bump(v): v = v + 1\n" BODY
                                          " x = 0\n bump(x)\n A[x] = 0\n");
    assert_contains(ir_listing(test_arena(), function), "x[0] = x[0] + 1");
}

Test(script_host, a_tilelang_kernel_is_unknown_and_says_what_to_run) {
    cr_assert_str_eq(stored("import tilelang, tilelang.language as L\n"
                            "@tilelang.jit\ndef make(n):\n @L.prim_func\n def f(A): pass\n"
                            "@tilelang.jit(out_idx=[1])\ndef eager(A): pass\n"),
                     "f:? eager:?");
}
