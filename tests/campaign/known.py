"""Findings in TVM's own output that are true. tvm_faults.py reproduces most without tirlint."""

import json

from judge import FALSE_ERROR, FAULTY_ORIGINAL


def mixes_types(path):
    """Whether the dump has an operator whose operands differ in type."""
    nodes = [node.get("data") for node in json.loads(path.read_text())["nodes"]]
    operators = [n for n in nodes if isinstance(n, dict) and "a" in n and "b" in n]
    return any(
        nodes[nodes[n["a"]]["ty"]]["dtype"] != nodes[nodes[n["b"]]["ty"]]["dtype"]
        for n in operators
    )


def known_fault(folder, case, kernel, kind, detail):
    """What TVM did wrong, or None if this problem has no explanation yet."""
    rule, name = detail.split(":")[0], kernel["name"]
    if "edit" in kernel or kind not in (FALSE_ERROR, FAULTY_ORIGINAL):
        return None
    if rule == "type-mismatch" and mixes_types(folder / f"{name}.json"):
        return "a pass leaves an operator on two integer types"
    if case["miscompiled"] and (kind == FAULTY_ORIGINAL or rule.startswith("block-")):
        return "its builds of the schedule and of the plain operator disagree"
    if kind != FAULTY_ORIGINAL:
        return None
    trace = (folder / "schedule.txt").read_text()
    if rule == "uninitialized-read" and "reverse_compute_at" in trace and "pad" in detail:
        return "reverse_compute_at drops the border of a padding"
    if rule == "out-of-bounds" and case["schedule"] == "default_rules" and name != "blocks":
        return "a cross-thread reduction loses its guard" if " writes " in detail else None
    if rule == "thread-race" and case["operator"] == "cumsum":
        return "the scan's local scalars stay on the host"
    if rule == "thread-race" and case["operator"] == "hierarchical_cumsum":
        return "the hierarchical scan relies on a warp running in lock step"
    return None
