"""Loads a dump and runs TVM's own checkers on it. Prints the times and the number of alarms."""

import json
import sys
import time
from pathlib import Path

import tvm
from tvm.s_tir.analysis import OOBChecker
from tvm.tirx.analysis import verify_well_formed


def alarms(name, function):
    count = not verify_well_formed(function, assert_mode=False)
    try:
        OOBChecker()(tvm.IRModule({name: function}))
    except RuntimeError:
        count += 1
    return count


def check(path):
    """Function by function, since each checker stops at its first alarm."""
    wall, cpu = time.perf_counter(), time.process_time()
    module = tvm.ir.load_json(path.read_text())
    count = sum(alarms(name, function) for name, function in module.functions.items())
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "alarms": count}


if __name__ == "__main__":
    path, repeats = Path(sys.argv[1]), int(sys.argv[2])
    print(json.dumps([check(path) for _ in range(repeats)]))
