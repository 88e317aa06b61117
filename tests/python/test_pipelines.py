"""The explorer of tests/pipelines finds known faults, and tirlint agrees with it on a few seeds."""

import json
import shutil
import subprocess
from pathlib import Path

import oracle
import pytest
from explorer import faults
from kinds import kernel, shared

CHECK = "tirlint", "--no-db", "--format=json"

RING = """
for p in range(2):
    if p < n:
        T.ptx.cp_async("float32", S.data, p * 8 + tx * 4, A.data, p * 8 + tx * 4, 16)
    T.ptx.cp_async.commit_group()
for k in range(n):
    T.ptx.cp_async.wait_group(1)
    T.tvm_storage_sync("shared")
    if k + 2 < n:
        T.ptx.cp_async("float32", S.data, (k + 2) % 3 * 8 + tx * 4, A.data, k * 8 + 16, 16)
    T.ptx.cp_async.commit_group()  # tail
    B[k, tx] = S[k % 3, 7 - tx * 4]
"""
QUEUE = """
with T.attr(0, "async_commit_queue_scope", 0):
    with T.attr(0, "async_scope", 1):
        S[0, tx] = A[0, tx]
with T.attr(0, "async_wait_queue_scope", 0):
    with T.attr(0, "async_wait_inflight_count", 0):
        B[0, tx] = S[0, tx]
"""
EQUAL = """
S[0, 0] = A[0, 0]
"""
ROLES = """
if tx == 0:
    for s in range(2):
        T.ptx.mbarrier.init(T.address_of(full[s]), 1)
        T.ptx.mbarrier.init(T.address_of(empty[s]), 2)
T.tvm_storage_sync("shared")
if tx == 0:
    for k in range(n):
        T.ptx.mbarrier.try_wait(T.address_of(empty[k % 2]), (k // 2 + 1) % 2)
        to, bar = T.address_of(S[k % 2, 0]), T.address_of(full[k % 2])
        FILL
else:
    for j in range(n):
        T.ptx.mbarrier.try_wait(T.address_of(full[j % 2]), j // 2 % 2)
        B[j, tx] = S[j % 2, tx]
        T.ptx.mbarrier.arrive(T.address_of(empty[j % 2]))
"""
BULK_LOAD = ROLES.replace(
    "FILL",
    "T.ptx.mbarrier.arrive.expect_tx(bar, 16); T.ptx.cp_async_bulk_g2s_cta(to, A[k, 0], 16, bar)",
)
TRACKED = ROLES.replace(
    "FILL", "T.ptx.cp_async(to, A[k, 0], 16); T.ptx.cp_async.mbarrier.arrive.noinc(bar)"
)
BULK_STORE = """
for k in range(n):
    for i in range(4):
        S[0, tx * 4 + i] = A[k, tx * 4 + i]
    T.ptx.fence.proxy_async("shared::cta")
    T.tvm_storage_sync("shared")
    if tx == 0:
        pass
        T.ptx.cp_async_bulk_s2g(T.address_of(B[k, 0]), T.address_of(S[0, 0]), 32)
        T.ptx.cp_async.bulk.commit_group()
        T.ptx.cp_async.bulk.wait_group(0, False)
    T.tvm_storage_sync("shared")
A[0, tx] = B[0, tx]
"""
FENCE = 'T.ptx.fence.proxy_async("shared::cta")'
ISSUER_FENCES = BULK_STORE.replace(FENCE, "").replace("pass", FENCE)
NAMED = """
for k in range(n):
    if tx < 32:
        S[0, tx % 8] = A[k, tx % 8]
        T.ptx.bar.arrive(1, 64)
        T.ptx.bar.sync(2, 64)
    else:
        T.ptx.bar.sync(1, 64)
        if tx == 40:
            B[k, 1] = S[0, 3]
        T.ptx.bar.arrive(2, 64)
"""
THREADS = {BULK_LOAD: 3, TRACKED: 3, NAMED: 64}


def script(body: str, old: str = "", new: str = "") -> str:
    assert old in body
    buffers = [shared("S", 3, 8), *(shared(name, 2, dtype="uint64") for name in ("full", "empty"))]
    lines = body.replace(old, new).splitlines()
    return kernel(dict.fromkeys("AB", "n, 8"), buffers, THREADS.get(body, 2), lines)


@pytest.mark.parametrize(
    "body", [RING, QUEUE, EQUAL, BULK_LOAD, TRACKED, BULK_STORE, ISSUER_FENCES, NAMED]
)
def test_a_correct_pipeline_is_clean(body: str) -> None:
    assert list(faults(script(body), 6)) == []


@pytest.mark.parametrize(
    ("body", "old", "new", "expected"),
    [
        (RING, "wait_group(1)", "wait_group(2)", "hazard, unwritten"),
        (
            RING,
            "T.ptx.cp_async.commit_group()  #",
            "    T.ptx.cp_async.commit_group()  #",
            "hazard",
        ),
        (RING, "(k + 2) % 3", "k % 3", "hazard, unwritten"),
        (RING, 'T.tvm_storage_sync("shared")', "", "hazard, unwritten"),
        (RING, "T.tvm_storage", "if tx == 0: T.tvm_storage", "divergence"),
        (RING, "k + 2 < n", "k + 1 < n", "out of bounds"),
        (RING, "k * 8 + 16", "k * 8 + 15", "misaligned"),
        (QUEUE, 'count", 0', 'count", 1', "hazard, unwritten"),
        (EQUAL, "A[0, 0]", "A[0, tx]", "race"),
        (BULK_LOAD, "(k // 2 + 1) % 2", "k // 2 % 2", "deadlock"),
        (BULK_LOAD, "k in range(n)", "k in range(n - 1)", "deadlock"),
        (BULK_LOAD, "expect_tx(bar, 16)", "expect_tx(bar, 32)", "deadlock"),
        (BULK_LOAD, "j // 2 % 2", "0", "deadlock, hazard, misuse"),
        (BULK_LOAD, "empty[s]), 2", "empty[s]), 1", "deadlock, hazard, misuse"),
        (BULK_LOAD, 'T.tvm_storage_sync("shared")', "", "misuse"),
        (TRACKED, "cp_async.mbarrier.arrive.noinc", "mbarrier.arrive", "hazard, unwritten"),
        (TRACKED, ".noinc", "", "deadlock"),
        (BULK_STORE, FENCE, "", "no fence"),
        (BULK_STORE, "wait_group(0, False)", "wait_group(1, False)", "hazard"),
        (BULK_STORE, "wait_group(0, False)", "wait_group(0)", "hazard"),
        (NAMED, "sync(1, 64)", "sync(3, 64)", "deadlock"),
        (NAMED, "sync(2, 64)", "arrive(2, 64)", "misuse, race"),
        (NAMED, "S[0, tx % 8] = A[k, tx % 8]", "S[0, tx % 8] = A[k, tx // 8]", "race"),
    ],
)
def test_one_edit_gives_a_fault(body: str, old: str, new: str, expected: str) -> None:
    assert ", ".join(sorted(set(faults(script(body, old, new), 6)))) == expected


@pytest.mark.parametrize(
    ("pending", "rule", "outcome"),
    [
        (1, None, "proved"),
        (2, None, "false proof"),
        (2, "async-hazard", "error"),
        (1, "async-hazard", "false error"),
        (2, "deadlock", "false error"),
    ],
)
def test_a_wrong_verdict_is_noticed(pending: int, rule: str | None, outcome: str) -> None:
    pipeline = oracle.Pipeline("", "", script(RING, "wait_group(1)", f"wait_group({pending})"))
    findings = [{"rule": rule, "severity": "error", "witness": {"n": 2}}] if rule else []
    report = {"functions": [{"refuted": len(findings), "unknown": 0}], "findings": findings}
    assert oracle.judge(pipeline, report)[0] == outcome


def test_tirlint_agrees_with_the_explorer(tmp_path: Path) -> None:
    pipelines = oracle.run(Path(shutil.which("tirlint")), tmp_path, range(18), jobs=2)
    assert [(p.name, p.outcome, p.detail) for p in pipelines if p.outcome in oracle.FAILURES] == []
    assert oracle.decided(pipelines) >= 0.9


def test_two_consumers_cost_the_same_for_any_rounds() -> None:
    def operations(rounds: int) -> int:
        loop = f"    for k in range({rounds}):"
        body = ["if tx < 1:", loop, "        B[k, tx] = A[k, 0]"]
        body += ["else:", loop, "        B[k, tx] = A[k, 1]"]
        text = kernel(dict.fromkeys("AB", f"{rounds}, 2"), [], 2, body)
        done = subprocess.run([*CHECK, "-"], input=text, capture_output=True, text=True, check=True)
        return json.loads(done.stdout)["files"][0]["functions"][0]["solver_operations"]

    assert operations(8000) <= 2 * operations(8)
