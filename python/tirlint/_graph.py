"""tvm.ir.save_json by reflection: with apache-tvm-ffi 0.1.15 and 0.1.16 it crashes."""

from __future__ import annotations

import base64
import importlib
import json
from collections.abc import Generator, Mapping, Sequence
from typing import Any

# Yields each child, is sent its index, and returns the parent's data. Kernels nest too deeply for
# recursion.
Writing = Generator[Any, int, Any]

# The type indices of None, int, bool, float and DataType. A field of such a type stands in place.
IN_PLACE = {0, 1, 2, 3, 5}


def _sequence(items: Any) -> Writing:
    indices = []
    for item in items:
        indices.append((yield item))
    return indices


class _Graph:
    def __init__(self) -> None:
        self.ffi: Any = importlib.import_module("tvm_ffi")
        self.nodes: list[dict[str, Any]] = []
        # Holds each value too, so that no other takes its address.
        self.known: dict[object, tuple[int, Any]] = {}

    def identity(self, value: Any) -> object:
        is_object = isinstance(value, self.ffi.Object)
        return value.__chandle__() if is_object else (type(value), repr(value))

    def fields(self, value: Any, info: Any) -> Writing:
        data = (yield from self.fields(value, info.parent_type_info)) if info else {}
        for field in info.fields or () if info else ():
            child = field.getter(value)
            in_place = field.field_static_type_index in IN_PLACE
            data[field.name] = child if in_place else (yield child)
        return data

    def object(self, value: Any) -> Writing:
        info = type(value).__tvm_ffi_type_info__
        own_form = self.ffi.core._lookup_type_attr(info.type_index, "__data_to_json__")
        if isinstance(value, Mapping):
            data = yield from _sequence(part for pair in value.items() for part in pair)
        elif isinstance(value, Sequence):
            data = yield from _sequence(value)
        else:
            data = own_form(value) if own_form else (yield from self.fields(value, info))
        return {"type": info.type_key, "data": data}

    def node(self, value: Any) -> Writing:
        if isinstance(value, self.ffi.Object):
            return (yield from self.object(value))
        if value is None:
            return {"type": "None"}
        if isinstance(value, bytes):
            return {"type": "ffi.Bytes", "data": base64.b64encode(value).decode()}
        kinds = {self.ffi.dtype: "DataType", self.ffi.Shape: "ffi.Shape", str: "ffi.String"}
        names = (name for kind, name in kinds.items() if isinstance(value, kind))
        return {"type": next(names, type(value).__name__), "data": value}

    def add(self, root: Any) -> int:
        unfinished = [(root, self.node(root))]
        index: Any = None
        while unfinished:
            value, writing = unfinished[-1]
            try:
                child = writing.send(index)
            except StopIteration as finished:
                unfinished.pop()
                index = len(self.nodes)
                self.nodes.append(finished.value)
                self.known[self.identity(value)] = index, value
                continue
            index, _ = self.known.get(self.identity(child), (None, None))
            if index is None:
                unfinished.append((child, self.node(child)))
        return len(self.nodes) - 1


def graph_json(ir: Any, tvm_version: str) -> str:
    graph = _Graph()
    root = graph.add(ir)
    whole = {"root_index": root, "nodes": graph.nodes, "metadata": {"tvm_version": tvm_version}}
    return json.dumps(whole, separators=(",", ":"))
