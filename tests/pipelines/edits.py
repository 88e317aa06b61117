"""Turns a marked kernel into a script, as it is or with one edit.

A mark is a call such as `slot(k, 3)`, which stands for an expression that a mutant may get wrong.
"""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

# The right expression, then the wrong ones.
MARKS = {
    "slot": ["{0} % {1}", "({0} + 1) % {1}", "({0} - 1) % {1}", "0", "{0} % ({1} + 1)"],
    "parity": ["{0} % 2", "({0} + 1) % 2", "0", "1", "{0} // 2 % 2"],
    "pending": ["{0}", "{0} + 1", "{0} + 2", "0"],
    "count": ["{0}", "{0} + 1", "{0} - 1", "{0} * 2"],
    "warps": ["{0}", "{0} + 32", "{0} - 32"],
    "size": ["{0}", "{0} + 16", "{0} - 16", "{0} * 2"],
    "name": ["{0}", "{0} + 1", "7"],
    "offset": ["{0}", "{0} + 1", "{0} + 4"],
    "guard": ["{0}", "{0} + 1", "{0} - 1"],
    "trips": ["{0}", "{0} + 1", "{0} - 1"],
    "reads": ["{0}", "True"],
}

Edit = Callable[[], object]


def is_mark(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in MARKS


class Unmark(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not is_mark(node):
            return node
        form = MARKS[node.func.id][getattr(node, "form", 0)]
        return ast.parse(form.format(*(f"({ast.unparse(a)})" for a in node.args))).body[0].value

    def visit_If(self, node: ast.If | ast.For | ast.With) -> ast.AST:
        node.body = node.body or [ast.Pass()]
        return self.generic_visit(node)

    visit_For = visit_With = visit_If


def changes(tree: ast.AST) -> Iterator[Edit]:
    for node in filter(is_mark, ast.walk(tree)):
        for form in range(1, len(MARKS[node.func.id])):
            yield partial(setattr, node, "form", form)


def move(source: list[ast.stmt], index: int, target: list[ast.stmt], place: int) -> None:
    target.insert(place, source.pop(index))


def uses_counter(statement: ast.stmt, loop: ast.stmt) -> bool:
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return isinstance(loop, ast.For) and loop.target.id in names


def is_call(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and "func_attr" not in ast.unparse(statement)


def is_declaration(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)


def moves_of(body: list[ast.stmt], index: int) -> Iterator[Edit]:
    """Past a neighbour, or into it."""
    for other in index - 1, index + 1:
        if 0 <= other < len(body) and not is_declaration(body[other]):
            yield partial(move, body, index, body, other)
            if isinstance(body[other], ast.If | ast.For):
                inner = body[other].body
                yield partial(move, body, index, inner, len(inner) if other < index else 0)


def rearrangements(body: list[ast.stmt]) -> Iterator[Edit]:
    for index, statement in enumerate(body):
        if is_call(statement):
            yield partial(body.pop, index)
            yield from moves_of(body, index)
        inner = getattr(statement, "body", [])
        if isinstance(statement, ast.With) and "queue_scope" in ast.unparse(statement.items[0]):
            if "wait" in ast.unparse(statement.items[0]):
                yield partial(body.__setitem__, slice(index, index + 1), inner[0].body)
            yield from moves_of(body, index)
        if isinstance(statement, ast.If) and "guard" in ast.unparse(statement.test):
            yield partial(body.__setitem__, slice(index, index + 1), inner)
        if isinstance(statement, ast.If | ast.For):
            for end, place in (0, index), (-1, index + 1):
                if is_call(inner[end]) and not uses_counter(inner[end], statement):
                    yield partial(move, inner, end, body, place)
        yield from rearrangements(inner)
        yield from rearrangements(getattr(statement, "orelse", []))


def script_of(marked: str) -> str:
    return ast.unparse(Unmark().visit(ast.parse(marked))) + "\n"


def mutant_of(marked: str, draw: Random) -> str:
    """Half are changes, and half drops and moves."""
    tree = ast.parse(marked)
    edits = changes(tree) if draw.random() < 0.5 else rearrangements(tree.body[-1].body)
    draw.choice(list(edits))()
    return ast.unparse(Unmark().visit(tree)) + "\n"
