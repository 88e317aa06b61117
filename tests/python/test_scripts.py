"""The script reader against the real thing: TVM for the kernels, and Python for the code around."""

import os
import random
import re
import runpy
import subprocess
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

IDIOMS = Path(__file__).parents[2] / "fixtures" / "python" / "idioms.py"
PROGRAMS = 300 * int(os.environ.get("TIRLINT_ROUNDS", "1"))


def listing(path):
    return subprocess.run(
        ["tirlint", "print", path], capture_output=True, check=True
    ).stdout.decode()


def without_names(listed):
    """The functions, apart from their attributes and what they and their variables are called."""
    functions = []
    for function in re.findall(r"^def [^(\[]+(?:\[.*?\])?(\(.*\n(?:.+\n)*)", listed, re.MULTILINE):
        names = {}
        function = re.sub(r".*(T\.func_attr|device_entry).*\n", "", function)
        pattern = r'"[^"]*"|Tx?\.[\w.]+|([A-Za-z_]\w*)'
        number = lambda m, names=names: f"v{names.setdefault(m[1], len(names))}" if m[1] else m[0]  # noqa: E731
        functions.append(re.sub(pattern, number, function))
    return sorted(functions)


def test_it_reads_what_tvm_builds(tmp_path):
    tvm = pytest.importorskip("tvm", reason="TVM is not installed")
    kernels = runpy.run_path(str(IDIOMS))["KERNELS"]
    dumps = ""
    for kernel in kernels:
        (tmp_path / "kernel.json").write_text(tvm.ir.save_json(kernel))
        dumps += listing(tmp_path / "kernel.json") + "\n"
    assert len(without_names(dumps)) == len(kernels)
    assert without_names(listing(IDIOMS)) == without_names(dumps)


class Author:
    """Writes a program whose kernels each store one number. `other` is a module that nobody sees."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kernels = 0
        self.callable = []

    def pick(self, *forms):
        form = self.random.choice(forms)
        parts = {"N": self.number, "L": self.list, "C": self.condition, "F": self.function}
        parts |= {name: lambda names=names: self.random.choice(names) for name, names in NAMES}
        return re.sub(r"\$(.)", lambda match: parts[match[1]](), form)

    def function(self):
        return self.random.choice([*self.callable, "(lambda a, p: a)"])

    def number(self):
        constant = str(self.random.randrange(9))
        simple = [constant, constant, "$n", "$n", "$l[0]", "$l[-1]", "len($l)", "box[0][0]"]
        return self.pick(*simple, *simple, "($N + $N)", "$F($N, $L)", "($N if $C else $N)")

    def list(self):
        simple = ["$l", "$l", "[$N]", "[$N, $N]", "list($l)", "box[0]"]
        return self.pick(
            *simple, *simple, "($L + $L)", "($L if $C else $L)", "$l[::-1]", "box[other.flag() - 1]"
        )

    def condition(self):
        return self.pick("other.flag()", "$N < $N", "$N < $N", "$N in $L")

    def block(self, header, jumps):
        body = "".join(self.statement(jumps) for _ in range(self.random.randint(1, 3)))
        return f"{header}:\n{textwrap.indent(body, ' ')}"

    def statement(self, jumps):
        kind = self.random.randrange(24)
        if kind < 5:
            self.kernels += 1
            value = self.pick("$n", "$l[0]", "$l[-1]", "len($l)", "box[0][0]")
            return f"@T.prim_func\ndef k{self.kernels}(A: T.Buffer(1, 'int32')): A[0] = {value}\n"
        if kind < 7:
            return self.block(self.pick("if $C"), jumps) + self.pick("", "else: $n = $N\n")
        if kind == 7:
            loop = self.pick("for $n in (1, 2)", "for $n in list($L)[:2]", "for _ in other.some()")
            return self.block(loop, [*jumps, "break", "continue"])
        if kind == 8:
            return self.block("try", [*jumps, "raise KeyError"]) + self.pick(
                "except KeyError: $n = $N\n"
            )
        if kind == 10:
            name = f"h{self.random.getrandbits(32)}"
            inner = self.block(f"def {name}()", [])
            return inner + self.statement(jumps) + self.pick(f"{name}()\n", f"other.run({name})\n")
        if kind == 9 and jumps:
            return self.pick(f"if $C: {self.random.choice(jumps)}\n")
        changes = ["$n = $N", "$n += 1", "$l = $L", "$l.append($N)", "$l[0] = $N", "$l.reverse()"]
        others = ["other.change($L)", "other.call($F)", "$l += [$N]", "box = [$L]", "box[0] = $L"]
        return self.pick(*changes, *changes, *others, "$F($N, $L)", "$F($N, $L)") + "\n"

    def program(self):
        text = "a, b, p, q = 1, 2, [3], [4, 5]\nbox = [[6]]\n"
        for name in "f", "g":
            text += self.statement([])
            text += self.block(f"def {name}(a, p)", ["return $N"])
            text += self.pick(" return $N\n")
            self.callable.append(name)
        return text + "".join(self.statement([]) for _ in range(6))


NAMES = ("n", "ab"), ("l", "pq")


def built_by_python(program, seed):
    """Each kernel's name and number, in one of the ways that `other` may behave."""
    dice, built = random.Random(seed), set()

    def prim_func(kernel):
        kernel(cell := [None])
        built.add((kernel.__name__, cell[0]))

    other = SimpleNamespace(
        flag=lambda: dice.random() < 0.5,
        some=lambda: range(dice.randrange(3)),
        change=lambda items: items.insert(0, 77),
        run=lambda function: function(),
        call=lambda function: function(88, [99]),
    )
    try:
        exec(
            program,
            {"T": SimpleNamespace(prim_func=prim_func, Buffer=lambda *_: 0), "other": other},
        )
    except NameError:
        pass  # a local variable that was read too soon
    return built


def test_each_kernel_that_python_builds_is_read_or_unknown(tmp_path):
    read = unknown = 0
    for seed in range(PROGRAMS):
        program = (
            Author(seed).program() + "@T.prim_func\ndef last(A: T.Buffer(1, 'int32')): A[0] = a\n"
        )
        (tmp_path / "k.py").write_text(f"import other\n{program}")
        pattern = r"^def (\w+).*\n(?:.*func_attr.*\n)? *(?:A\[0\] = (\d+)|T\.unknown)"
        found = set(re.findall(pattern, listing(tmp_path / "k.py"), re.MULTILINE))
        for name, value in set().union(*(built_by_python(program, way) for way in range(8))):
            read += (name, str(value)) in found
            unknown += (name, "") in found
            assert {(name, str(value)), (name, "")} & found, f"{seed}: {name}, {value}\n{program}"
    assert read > unknown / 2 > PROGRAMS / 4
