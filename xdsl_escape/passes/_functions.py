"""Edits to a module's list of functions."""

from collections.abc import Collection, Iterable
from itertools import count

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.call_graph import is_public, symbols_named_by
from xdsl_escape.analysis.graphs import nested_ops, post_order
from xdsl_escape.dialects.obj._symbols import remember


def size_of(op: Operation) -> int:
    return sum(1 for _ in nested_ops(op))


def clone(op: Operation) -> tuple[Operation, dict[Operation, Operation]]:
    """With the copy of each op within it. Unlike xDSL's own, it keeps the names of blocks."""
    copy = op.clone()
    copies = dict(zip(nested_ops(op), nested_ops(copy), strict=True))
    for old, new in copies.items():
        if old is not op and old.parent is not None and new.parent is not None:
            new.parent.name_hint = old.parent.name_hint
    return copy, copies


class Cloner:
    """Makes private copies of functions, each beside its original and under a new name."""

    def __init__(self, module: ModuleOp):
        names = (op.get_attr_or_prop("sym_name") for op in nested_ops(module))
        self._taken = {name.data for name in names if isinstance(name, StringAttr)}

    def new_name(self, stem: str) -> str:
        names = (f"{stem}.{number}" if number else stem for number in count())
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def copy(self, function: FuncOp, suffix: str) -> tuple[FuncOp, dict[Operation, Operation]]:
        name = self.new_name(f"{function.sym_name.data}.{suffix}")
        copy, copies = clone(function)
        assert isinstance(copy, FuncOp)
        copy.sym_name, copy.sym_visibility = StringAttr(name), StringAttr("private")
        Rewriter.insert_op(copy, InsertPoint.after(function))
        remember(copy)
        return copy, copies


def drop_unused(module: ModuleOp, candidates: Iterable[FuncOp]) -> Collection[FuncOp]:
    """Erase the private ones among these that nothing else leads to. Gives those erased."""
    unproven: dict[str, list[FuncOp]] = {}
    for function in candidates:
        if not is_public(function):
            unproven.setdefault(function.sym_name.data, []).append(function)
    suspects = {function for functions in unproven.values() for function in functions}

    def needs(op: Operation) -> Iterable[Operation]:
        for region in op.regions:
            for block in region.blocks:
                yield from (inner for inner in block.ops if inner not in suspects)
        for name in symbols_named_by(op):
            yield from unproven.get(name, ())

    unused = suspects.difference(post_order([module], needs)) if suspects else suspects
    for function in unused:
        function.detach()
        function.drop_all_references()
    return unused
