"""What TVM's paged cache passes to its kernels keeps the contracts that tirlint proposes.

The real cache runs with functions in place of its kernels, and Python evaluates each line.
"""

import functools
import lzma
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
Shape = pytest.importorskip("tvm_ffi").Shape

ROOT = Path(__file__).parents[2]
KERNELS = Path(os.environ.get("TIRLINT_CORPUS", ROOT.parent / "shared/corpus")) / "llm"
if not KERNELS.is_dir():
    pytest.skip(f"the corpus has no {KERNELS}", allow_module_level=True)

HEADS, KV_HEADS, WIDTH, PAGE = 16, 4, 64, 16
# The names of each kernel's leading arguments. A size follows the array that has it first.
SIGNATURES = {
    "append": "pages:num_pages k:ntoken v position_map",
    "copy_page": "pages:num_pages src_page_id tgt_page_id copy_length",
    "get_kv": "pages:num_pages position_map:seqlen k v layer_id",
    "compact_cpu": "pages:num_pages copy_length_indptr copy_src_dst_pos batch_size",
    "decode": "Q:B pages:max_num_pages page_table_indptr page_table_values:nnz_pages length_info",
    "prefill": "q:total_len q_indptr pages:max_num_pages page_indptr page_values:nnz_pages "
    "length_info:batch_size",
    "prefill_ragged": "q:qo_len q_indptr k:kv_len v kv_indptr position offsets:batch_size",
    "tree_attention": "q:qo_len q_indptr:batch_size_plus_1 k:kv_len v kv_indptr position "
    "mn_indptr mask:tree_size",
}
SIGNATURES["decode_sliding"] = SIGNATURES["decode"]


@functools.cache
def proposed(kernel):
    dump = lzma.decompress((KERNELS / f"{kernel}.json.xz").read_bytes())
    command = ["tirlint", "contract", "-", "--assume=batch_size_plus_1 >= 2"]
    printed = subprocess.run(command, input=dump, capture_output=True, check=True).stdout
    lines = [line for line in printed.decode().splitlines() if not line.startswith("#")]
    assert 1 <= len(lines) <= 16
    return lines


def names_of(kernel, arguments):
    names = {"page_size": PAGE}
    for word, argument in zip(SIGNATURES[kernel].split(), arguments):
        name, _, size = word.partition(":")
        is_table = getattr(argument, "dtype", None) == "int32"
        names[name] = argument.numpy() if is_table else argument
        names[size] = argument.shape[0] if size else None
    if kernel == "compact_cpu":
        names["total_copy_length"] = names["copy_src_dst_pos"].shape[1]
    return names


class Cache:
    def __init__(self, sliding):
        self.calls, self.broken = Counter(), []
        attention = "prefill_ragged", "prefill", "decode", None, "decode_sliding", None
        self.cache = tvm.get_global_func("vm.builtin.paged_attention_kv_cache_create")(
            Shape([32, 4096, 512, PAGE, sliding]),
            Shape([0, 2]),
            *(HEADS, KV_HEADS, WIDTH, WIDTH, Shape([0, 0]), False),
            *(2 if sliding else 1, 1.0, 1e4, None),  # rotary embedding
            tvm.runtime.empty((), "float16"),
            *(self.stand_in("append"), None),
            *(["tirx", self.stand_in(kernel)] for kernel in (*attention, "tree_attention")),
            *([], [self.stand_in(None)], self.stand_in(None)),
            *map(self.stand_in, ("copy_page", "get_kv", "compact_cpu")),
        )

    def stand_in(self, kernel):
        def check(*arguments):
            if kernel:
                self.calls[kernel] += 1
                names = names_of(kernel, arguments)
                self.broken += [line for line in proposed(kernel) if not eval(line, names)]

        return tvm.runtime.convert(check)

    def call(self, name, *arguments):
        return tvm.get_global_func(f"vm.builtin.{name}")(self.cache, *arguments)

    def forward(self, lengths, parents=None):
        self.call("kv_state_begin_forward", Shape([*lengths]), Shape([*lengths.values()]), parents)
        tokens = sum(lengths.values())
        qkv = tvm.runtime.empty((tokens, HEADS + 2 * KV_HEADS, WIDTH), "float16")
        output = tvm.runtime.empty((tokens, HEADS, WIDTH), "float16")
        self.call("attention_kv_cache_attention_with_fused_qkv", 0, 1.0, qkv, output)
        self.call("kv_state_end_forward")

    def serve(self, sequences, rounds):
        """Prefills and decodes in turn, each for some of the sequences."""
        chance = random.Random(0)
        for turn in range(rounds):
            batch = chance.sample(sequences, chance.randint(1, len(sequences)))
            self.forward({s: 1 if turn % 3 else chance.randint(1, 40) for s in batch})


def test_serving_with_forks_and_token_trees_keeps_them():
    cache = Cache(sliding=False)
    for sequence in range(4):
        cache.call("kv_state_add_sequence", sequence)
    cache.forward({0: 7, 1: 5, 2: 16, 3: 37})
    cache.forward({0: 7, 1: 3}, Shape([-1, 0, 0, 1, 1, 2, 2, -1, 0, 0]))
    cache.call("attention_kv_cache_commit_accepted_token_tree_nodes", Shape([0, 1]), Shape([6, 2]))
    for child, (parent, position) in enumerate([(3, 21), (3, -1), (2, 16), (4, 19)], 4):
        cache.call("kv_state_fork_sequence", parent, child, position)
    cache.serve(range(8), 30)
    k, v = (tvm.runtime.empty((2, 30, KV_HEADS, WIDTH), "float16") for _ in range(2))
    cache.call("attention_kv_cache_debug_get_kv", 3, 0, 30, k, v)
    assert cache.broken == []
    assert set(cache.calls) == set(SIGNATURES) - {"decode_sliding"}


def test_sliding_windows_with_sinks_keep_them():
    cache = Cache(sliding=True)
    for sequence, (window, sink) in enumerate([(20, 6), (25, 4), (30, 17), (35, 0), (40, 32)]):
        cache.call("kv_state_add_sequence", sequence)
        cache.call("attention_kv_cache_enable_sliding_window_for_seq", sequence, window, sink)
    cache.serve(range(5), 90)
    assert cache.broken == []
    assert cache.calls["decode_sliding"] >= 50
