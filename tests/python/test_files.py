"""The package on files, which needs no TVM."""

from pathlib import Path

import numpy
import pytest

import tirlint

DUMPS = Path(__file__).parents[2] / "fixtures" / "dumps"
FAULTY, FIXED = DUMPS / "off_by_one.bad.json", DUMPS / "off_by_one.ok.json"


def test_check_gives_findings_as_objects():
    (error,) = tirlint.check(FAULTY).errors
    assert (error.rule, error.witness) == ("out-of-bounds", {"i": 127})
    assert "when i = 127" in str(error)
    assert tirlint.check(FAULTY, flags=["--ignore=out-of-bounds"]).findings == []


def test_bad_input_is_named():
    with pytest.raises(tirlint.Error, match="absent.json"):
        tirlint.check("absent.json")
    with pytest.raises(TypeError, match="not dict"):
        tirlint.check({})


def test_show_draws_a_faulty_kernel():
    assert "<svg" in tirlint.show(FAULTY).svg


def test_run_takes_scalars_and_read_only_arrays(tmp_path):
    script = tmp_path / "scale.py"
    script.write_text(
        "from tvm.script import tir as T\n"
        "@T.prim_func\n"
        "def main(A: T.Buffer((4,), 'float32'), k: T.float32, B: T.Buffer((4,), 'float32')):\n"
        "    for i in range(4):\n"
        "        B[i] = A[i] * k\n"
    )
    a, b = numpy.arange(4, dtype="float32"), numpy.zeros(4, "float32")
    a.flags.writeable = False
    assert tirlint.run(script, a, 0.5, b) == []
    assert b.tolist() == [0, 0.5, 1, 1.5]


def test_a_fault_leaves_the_arrays_alone():
    b = numpy.zeros(128, "float32")
    with pytest.raises(tirlint.Fault, match="out-of-bounds"):
        tirlint.run(FAULTY, numpy.arange(128, dtype="float32"), b)
    assert not b.any()


def test_a_contract_is_a_list_or_a_text(tmp_path):
    kernel = tmp_path / "gather.py"
    kernel.write_text(
        "from tvm.script import tir as T\n"
        "@T.prim_func\n"
        "def main(A: T.Buffer((8,), 'int32'), I: T.Buffer((4,), 'int32')):\n"
        "    for i in range(4):\n"
        "        A[I[i]] = 0\n"
    )
    line = "all(0 <= I[i] < 8 for i in range(4))"
    for assume in [line], f"# the slots\n{line}  # in range\n":
        report = tirlint.check(kernel, assume=assume)
        assert (report.findings, report.assumes) == ([], [line])
    with pytest.warns(UserWarning, match="'n < 3' applied to no function"):
        assert len(tirlint.check(kernel, assume="n < 3").findings) == 1
    with pytest.raises(tirlint.Error, match="contradicts itself"):
        tirlint.check(kernel, assume=[line, "I[0] == 8"])
