"""Copies and erases the functions of a module."""

from collections.abc import Collection, Container, Iterable
from itertools import count

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.functions import is_public, symbols_named_by
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.support.graphs import children, nested_ops, post_order


def clone(function: FuncOp) -> tuple[FuncOp, dict[Operation, Operation]]:
    """Returns a copy, and the copy of each op. Unlike xDSL's own, it keeps the names of blocks."""
    copy = function.clone()
    copies = dict(zip(nested_ops(function), nested_ops(copy), strict=True))
    for old, new in copies.items():
        if old is not function and old.parent is not None and new.parent is not None:
            new.parent.name_hint = old.parent.name_hint
    return copy, copies


class Cloner:
    """Makes private copies of functions, each beside its original and under a new name."""

    def __init__(self, analyses: Analyses):
        self._analyses = analyses
        self._taken = {name for part in analyses.inventory.parts() for name in part.symbols}

    def new_name(self, stem: str) -> str:
        names = (f"{stem}.{number}" if number else stem for number in count())
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def copy(self, function: FuncOp, suffix: str) -> tuple[FuncOp, dict[Operation, Operation]]:
        name = self.new_name(f"{function.sym_name.data}.{suffix}")
        copy, copies = clone(function)
        copy.sym_name, copy.sym_visibility = StringAttr(name), StringAttr("private")
        Rewriter.insert_op(copy, InsertPoint.after(function))
        remember(copy)
        self._analyses.note_copies(copies)
        return copy, copies


def drop_unused(analyses: Analyses, candidates: Iterable[FuncOp]) -> Collection[FuncOp]:
    """Erases the private candidates that nothing else leads to, and returns them."""
    suspects = dict.fromkeys(function for function in candidates if not is_public(function))
    unproven: dict[str, list[FuncOp]] = {}
    for function in suspects:
        unproven.setdefault(function.sym_name.data, []).append(function)

    def needs(op: Operation) -> Iterable[Operation]:
        is_module = isinstance(op, ModuleOp)
        if is_module:
            yield from (member for member in children(op) if member not in suspects)
        for name in symbols_named_by(op) if is_module else analyses.inventory.of(op).names:
            yield from unproven.get(name, ())

    used = set(post_order([analyses.module], needs) if suspects else ())
    unused = dict.fromkeys(function for function in suspects if function not in used)
    analyses.note_erased(unused)
    for function in unused:
        function.detach()
        function.drop_all_references()
    return unused


def drop_unused_methods(analyses: Analyses, dispatched: Container[FuncOp]) -> bool:
    """Unbinds the methods that no invoke can reach, and erases the functions left unused.

    So the last call to a method can take its body, and no pass works on code that cannot run.
    """
    classes = (op for op in children(analyses.module) if isinstance(op, obj.ClassOp))
    methods = (op for owner in classes for op in children(owner) if isinstance(op, obj.MethodOp))
    unused = {op: op.function() for op in methods if op.function() not in dispatched}
    if not unused:
        return False
    analyses.program.calls.hierarchy_of(analyses.module).note_unbound(set(unused.values()))
    for method in unused:
        body = method.parent_region()
        assert body is not None
        Rewriter.erase_op(method)
        analyses.note_edit(body)
    drop_unused(analyses, analyses.functions)
    return True
