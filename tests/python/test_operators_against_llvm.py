"""Every scalar operator on every type: the executor against TVM's LLVM build."""

import itertools
import math
import re
from collections import namedtuple
from fractions import Fraction

import pytest

import tirlint

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
numpy = pytest.importorskip("numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on casts of extremes

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (1, 4, 8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
# TVM emulates these with shifts that are right for normal numbers only: a float8 zero comes out as
# a small number, and a NaN as a finite one.
FLOAT8 = ["float8_e3m4", "float8_e4m3", "float8_e4m3fn", "float8_e5m2"]
TYPES = ["bool", *INTEGERS, *FLOATS, *FLOAT8]
# For these its emulation has the wrong bias or is missing, so ml_dtypes stands in.
OTHER_FORMATS = ["float8_e4m3b11fnuz", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]
OTHER_FORMATS += ["float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]

EXACT = "abs floor ceil trunc round nearbyint sqrt".split()
APPROXIMATE = """exp exp2 exp10 log log2 log10 log1p rsqrt sigmoid erf sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh""".split()
APPROXIMATE_OF_TWO = ["pow", "atan2", "hypot"]
COMPARISONS = ["EQ", "NE", "LT", "LE", "GT", "GE"]

# What TVM refuses to build for LLVM. It refuses fmod on every type.
REFUSED_IF_EMULATED = "Mod pow isnan isinf isfinite".split()
REFUSED = {
    "int1": ["Div", "FloorDiv"],
    "float16": """log1p erf asin acos atan sinh cosh asinh acosh atan2 hypot copysign nextafter
        ldexp""".split(),
    "bfloat16": REFUSED_IF_EMULATED,
    **{dtype: ["abs", *REFUSED_IF_EMULATED] for dtype in FLOAT8},
}

# `text` is TVMScript over a, b and c, and `defined` says whether such operands have a result.
Operator = namedtuple("Operator", "name text result defined", defaults=[None, lambda *_: True])
OPERAND = re.compile(r"\b[abc]\b")


def call(name, operands, **fields):
    return Operator(name, f"T.{name}({operands})", **fields)


def bits_of(dtype):
    return tvm.DataType(dtype).bits


def range_of(dtype):
    count = 2 if dtype == "bool" else 1 << bits_of(dtype)
    return range(-count // 2, count // 2) if dtype.startswith("int") else range(count)


def in_memory(dtype):
    """NumPy has no integers of less than a byte."""
    return "int8" if dtype in INTEGERS and bits_of(dtype) < 8 else dtype


def is_normal(values, dtype):
    info = ml_dtypes.finfo(dtype)
    return (abs(values) > float(info.smallest_normal)) & (abs(values) <= float(info.max))


def awkward_integers(dtype):
    whole = range_of(dtype)
    values = [0, 1, 2, 3, 7, 8, 15, 31, 63, 100, 255, 256, 257, 2049, 2051, 65519, 65520]
    values += [2**24 + 1, 2**24 + 3, 2**53 + 1, 2**62 + 2**38 + 1]  # ties and near ties of casts
    values += [-value for value in values]
    values += [whole.start, whole.start + 1, whole.stop - 2, whole.stop - 1]
    return sorted({value for value in values if value in whole})


def awkward_floats(dtype):
    info = ml_dtypes.finfo(dtype)
    values = [0, 0.1, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 7, 10, 127.5, 255.5, 65519, 65520, 2**31, 2**63]
    values += [1 + odd * 2.0**-bit for bit in (3, 4, 8, 11, 24) for odd in (1, 3)]  # ties of casts
    values += [info.eps, info.smallest_subnormal, info.smallest_normal, info.max, math.inf]
    values = [sign * float(value) for sign in (1, -1) for value in values] + [math.nan]
    typed = numpy.array(values).astype(dtype).astype("float64")
    typed = typed[is_normal(typed, dtype)] if dtype in FLOAT8 else typed
    return list({repr(value): value for value in typed.tolist()}.values())


def bit_operators():
    yield from (call(f"bitwise_{name}", "a, b") for name in ("and", "or", "xor"))
    yield from (call(name, "a") for name in ("bitwise_not", "popcount"))


def bool_operators(_):
    yield from bit_operators()
    yield from (call("And", "a, b"), call("Or", "a, b"), call("Not", "a"))
    yield call("Select", "a, b, c")


def number_operators():
    yield from (call(name, "a, b") for name in ("Min", "Max"))
    yield from (call(name, "a, b", result="bool") for name in COMPARISONS)
    yield call("Select", "T.LT(a, b), c, a")


def integer_operators(dtype):
    whole, bits = range_of(dtype), bits_of(dtype)

    def fits(value):  # LLVM is told that arithmetic of 32 bits or more never wraps
        return bits < 32 or value in whole

    yield from bit_operators()
    yield from number_operators()
    yield call("Add", "a, b", defined=lambda a, b: fits(a + b))
    yield call("Sub", "a, b", defined=lambda a, b: fits(a - b))
    yield call("Mul", "a, b", defined=lambda a, b: fits(a * b))
    yield call("abs", "a", defined=lambda a: fits(abs(a)))
    for name in "Div", "Mod", "FloorDiv", "FloorMod":
        yield call(name, "a, b", defined=lambda a, b: b != 0 and (b != -1 or -a in whole))
    for name in "shift_left", "shift_right":
        yield call(name, "a, b", defined=lambda _, b: 0 <= b < bits)
    if bits >= 32:
        yield call("clz", "a", result="int32", defined=lambda a: a != 0)


def float_operators(dtype):
    def product_is_exact(a, b):  # LLVM may fuse an fma or not
        product = float(numpy.float64(a * b).astype(dtype))
        finite = math.isfinite(a) and math.isfinite(b)
        return not finite or math.isfinite(product) and product == Fraction(a) * Fraction(b)

    yield from number_operators()
    yield from (call(name, "a") for name in EXACT + APPROXIMATE)
    for name in "Add", "Sub", "Mul", "Div", "Mod", "copysign", "nextafter", *APPROXIMATE_OF_TWO:
        yield call(name, "a, b")
    yield from (call(name, "a", result="bool") for name in ("isnan", "isinf", "isfinite"))
    yield call("ldexp", 'a, T.Cast("int32", b)', defined=lambda _, b: abs(b) < 2**31)
    yield Operator("fma", f'T.call_intrin("{dtype}", "tirx.fma", a, b, c)', None, product_is_exact)
    unsigned = f"uint{bits_of(dtype)}"
    yield call("reinterpret", f'"{unsigned}", a', result=unsigned)


def cast(dtype, to):
    operator = Operator(f"cast to {to}", f'T.Cast("{to}", a)', to)
    if "float" in dtype and to in INTEGERS:
        return operator._replace(defined=lambda a: math.isfinite(a) and int(a) in range_of(to))
    return operator


def operators(dtype):
    family = float_operators if "float" in dtype else integer_operators
    own = (bool_operators if dtype == "bool" else family)(dtype)
    casts = [cast(dtype, to) for to in TYPES if to != dtype]
    return [operator for operator in own if operator.name not in REFUSED.get(dtype, ())] + casts


def operands(values, operator):
    """Every a and b that have a result, each with some c."""
    count = min(len(set(OPERAND.findall(operator.text))), 2)
    cases = [case for case in itertools.product(values, repeat=count) if operator.defined(*case)]
    return [(case[0], case[-1], values[i * 7 % len(values)]) for i, case in enumerate(cases)]


def from_source(params, body):
    header = f"@T.prim_func(s_tir=True)\ndef main({', '.join(params)}):\n"
    return tvm.script.from_source(header + body, {"T": tvm.script.tirx})


def statement(dtype, row, operator):
    def load(operand):
        cell = f"X[{row}, i, {'abc'.index(operand[0])}]"
        return cell if in_memory(dtype) == dtype else f'T.Cast("{dtype}", {cell})'

    value, result = OPERAND.sub(load, operator.text), operator.result or dtype
    if in_memory(result) != result:
        value = f'T.Cast("{in_memory(result)}", {value})'
    return f"        Y_{in_memory(result)}[{row}, i] = {value}\n"


def run_both(dtype, chosen, cases):
    """One kernel for all: an operator has a row of X, and that row of the Y of its result."""
    rows, width = len(chosen), max(map(len, cases))
    x = [list(itertools.islice(itertools.cycle(row), width)) for row in cases]
    x = numpy.array(x, "float64" if "float" in dtype else in_memory(dtype)).astype(in_memory(dtype))
    results = {in_memory(operator.result or dtype) for operator in chosen}
    ours = {result: numpy.zeros((rows, width), result) for result in sorted(results)}
    params = [f'X: T.Buffer({x.shape}, "{x.dtype}")']
    params += [f'Y_{result}: T.Buffer({y.shape}, "{result}")' for result, y in ours.items()]
    body = "".join(statement(dtype, row, operator) for row, operator in enumerate(chosen))
    kernel = from_source(params, f"    for i in range({width}):\n{body}")
    theirs = {result: tvm.runtime.tensor(y) for result, y in ours.items()}
    tvm.tirx.build(kernel, target="llvm")(tvm.runtime.tensor(x), *theirs.values())
    tirlint.run(kernel, x, *ours.values())
    return ours, {result: tensor.numpy() for result, tensor in theirs.items()}


def identical(a, b):
    a, b = a.astype("float64"), b.astype("float64")
    return (a == b) & (numpy.signbit(a) == numpy.signbit(b)) | numpy.isnan(a) & numpy.isnan(b)


def agreement(name, ours, theirs):
    dtype = ours.dtype.name
    if "float" not in dtype:
        return ours == theirs
    agrees = identical(ours, theirs)
    ours, theirs = ours.astype("float64"), theirs.astype("float64")
    if name in APPROXIMATE + APPROXIMATE_OF_TWO:
        error = (1 if dtype in FLOAT8 else 4) * float(ml_dtypes.finfo(dtype).eps)
        if name == "exp10":  # TVM multiplies by ten digits of log(10)
            error = max(4 * error, 2e-9)
        agrees |= numpy.isclose(ours, theirs, error, error)
    if dtype in FLOAT8:
        normal = is_normal(ours, dtype)
        return agrees | ~normal if normal.any() else agrees
    return agrees


def disagreements(dtype):
    """For each operator that differs from LLVM, the first case."""
    values = (awkward_floats if "float" in dtype else awkward_integers)(dtype)
    chosen = operators(dtype)
    cases = [operands(values, operator) for operator in chosen]
    ours, theirs = run_both(dtype, chosen, cases)
    found = {}
    for row, operator in enumerate(chosen):
        result, count = in_memory(operator.result or dtype), len(cases[row])
        a, b = ours[result][row, :count], theirs[result][row, :count]
        for i in numpy.flatnonzero(~agreement(operator.name, a, b))[:1]:
            found[operator.name] = f"{cases[row][i]} gives {a[i]}, and {b[i]} in LLVM"
    return found


@pytest.mark.parametrize("dtype", TYPES)
def test_operators_agree_with_llvm(dtype):
    assert disagreements(dtype) == {}


@pytest.mark.parametrize("dtype", FLOAT8 + OTHER_FORMATS)
def test_narrow_formats_round_as_ml_dtypes_does(dtype):
    every = numpy.arange(1 << bits_of(dtype), dtype="uint8").view(dtype).astype("float32")
    ordered = numpy.unique(every[numpy.isfinite(every)])
    ties = ordered[:-1] / 2 + ordered[1:] / 2
    beside = [numpy.nextafter(ties, numpy.float32(end)) for end in (-math.inf, math.inf)]
    x = numpy.concatenate([every, ties, *beside, ordered * 1.5, ordered * 4])
    x = x[abs(x) >= 2.0**-126] if dtype == "float8_e8m0fnu" else x
    params = [f'{name}: T.Buffer({x.shape}, "float32")' for name in "XY"]
    body = f'    for i in range({len(x)}): Y[i] = T.Cast("float32", T.Cast("{dtype}", X[i]))\n'
    y = numpy.zeros_like(x)
    tirlint.run(from_source(params, body), x, y)
    assert x[~identical(y, x.astype(dtype))].tolist() == []
