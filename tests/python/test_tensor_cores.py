"""Matmuls that TVM tensorises with its own intrinsics: each stage is proved, and equals NumPy's."""

import ast
from pathlib import Path

import pytest

import tirlint

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
numpy = pytest.importorskip("numpy")
pytest.importorskip("ml_dtypes")
schedules = pytest.importorskip("tvm.testing.tir")

FIXTURES = Path(__file__).parents[2] / "fixtures" / "tensor_cores"
TARGET = tvm.target.Target({"kind": "cuda", "arch": "sm_89"}, host="llvm")
SHORT = {"float16": "f16", "float32": "f32", "int8": "i8", "int32": "i32", "float8_e4m3fn": "e4m3"}


class Intrinsics:
    """TVM's CUDA tensor intrinsics, each registered on first use: importing all takes a minute."""

    def __init__(self):
        self.path = Path(tvm.s_tir.__file__).parent / "tensor_intrin" / "cuda.py"
        self.names = {"__name__": __name__}
        self.waiting = {}
        for statement in ast.parse(self.path.read_text()).body:
            call = statement.value if isinstance(statement, ast.Expr) else None
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "TensorIntrin.register":
                self.waiting[eval(ast.unparse(call.args[0]), self.names)] = statement
            else:
                self.execute(statement)

    def execute(self, statement):
        exec(compile(ast.Module([statement], []), self.path, "exec"), self.names)

    def use(self, name):
        if name in self.waiting:
            self.execute(self.waiting.pop(name))
        return name

    def layout(self, rows, columns):
        tile = self.names[f"shared_{rows}x{columns}_to_ldmatrix_32x{rows * columns // 32}_layout"]
        return lambda i, j: (i // rows, j // columns, *tile(i % rows, j % columns))


@pytest.fixture(scope="module")
def cuda():
    return Intrinsics()


def matmul(m, n, k, factors, total, transposed):
    te = tvm.te
    a = te.placeholder((m, k), factors, name="A")
    b = te.placeholder((n, k) if transposed else (k, n), factors, name="B")
    r = te.reduce_axis((0, k), name="k")

    def element(i, j):
        right = b[j, r] if transposed else b[r, j]
        return te.sum(a[i, r].astype(total) * right.astype(total), axis=r)

    return te.create_prim_func([a, b, te.compute((m, n), element, name="C")])


def tensorised(cuda, step, factors, total, transposed):
    """64 x 64 x 4 steps, by two blocks of two warps."""
    short, short_total, suffix = SHORT[factors], SHORT[total], "_trans" * transposed
    return schedules.mma_schedule(
        matmul(64, 64, 4 * step, factors, total, transposed),
        step,
        factors,
        transposed,
        [2, 1, 1, 1, 2],
        [1, 1, 2, 2, 1],
        [2, 2, 1],
        cuda.layout(16, step),
        cuda.layout(16, step) if transposed else cuda.layout(step, 16),
        cuda.layout(16, 16),
        cuda.use(f"mma_ldmatrix_{short}_a"),
        cuda.use(f"mma_ldmatrix_{short}_b{suffix}"),
        cuda.use(f"mma_{short}{short}{short_total}{suffix}" + "_b" * transposed),
        cuda.use(f"mma_fill_16x16_{short_total}"),
        cuda.use(f"mma_store_16x16_{short_total}_global_"),
    ).mod


def split_off(module, shares_subexpressions):
    found = {}

    @tvm.instrument.pass_instrument
    class Recorder:
        def run_after_pass(self, result, info):
            found[info.name.split(".")[-1]] = result

    config = {"tirx.disable_cse_tir": not shares_subexpressions}
    with tvm.transform.PassContext(config=config, instruments=[Recorder()]):
        tvm.tirx.get_tir_pipeline("s_tir")[0](tvm.tirx.transform.BindTarget(TARGET)(module))
    return found["SplitHostDevice"]


def stages(module):
    """As it is scheduled; as a kernel whose warps hold the fragments; and once its threads do."""
    # The pass lowers one buffer of a sequence at a time, and doesn't see through a binding.
    lowered = split_off(module, shares_subexpressions=False)
    for _ in "ABC":
        lowered = tvm.tirx.transform.LowerWarpMemory()(lowered)
    return [module, split_off(module, shares_subexpressions=True), lowered]


@pytest.mark.parametrize(
    ("factors", "total", "transposed"),
    [
        ("float16", "float32", False),
        ("float16", "float16", True),
        ("int8", "int32", False),
        ("float8_e4m3fn", "float32", True),
    ],
)
def test_ldmatrix_and_mma(cuda, factors, total, transposed):
    step = 16 if factors == "float16" else 32
    random = numpy.random.default_rng(0)
    # Small integers keep every sum exact, in any order.
    a, b = random.integers(-3, 4, (64, 4 * step)), random.integers(-3, 4, (4 * step, 64))
    right = numpy.ascontiguousarray(b.T if transposed else b)
    modules = stages(tensorised(cuda, step, factors, total, transposed))
    assert ['"warp"' in module.script() for module in modules] == [True, True, False]
    for module in modules:
        report = tirlint.check(module)
        assert (report.findings, report.unknown) == ([], 0)
        c = numpy.full((64, 64), 99, total)
        tirlint.run(module, a.astype(factors), right.astype(factors), c)
        assert numpy.array_equal(c, a @ b)


@pytest.mark.parametrize("stage", ["blocks", "lowered", "async"])
def test_wmma(stage):
    random = numpy.random.default_rng(0)
    a, b = random.integers(-3, 4, (64, 48)), random.integers(-3, 4, (48, 32))
    c = numpy.full((64, 32), 99, "float32")
    tirlint.run(FIXTURES / f"{stage}.ok.json", a.astype("float16"), b.astype("float16"), c)
    assert numpy.array_equal(c, a @ b)
