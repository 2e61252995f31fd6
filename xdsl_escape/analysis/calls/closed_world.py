"""Finds where the outside world meets a module, and runs the class flow from there."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.class_flow import ClassFlow
from xdsl_escape.analysis.calls.functions import is_public, symbols_in, symbols_named_by
from xdsl_escape.analysis.calls.targets import Hierarchy
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, holds_only_symbols
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.inventory import Inventory
from xdsl_escape.dialects import obj
from xdsl_escape.support.graphs import children

_OWN_OPS = frozenset({CallOp, *obj.Obj.operations})


def find_class_flow(
    module: ModuleOp, hierarchy: Hierarchy, inventory: Inventory, graphs: SoundGraphs
) -> ClassFlow | None:
    """Returns the class flow, or None if it could tell nothing or some code cannot be followed."""
    members = children(module)
    is_wanted = hierarchy.has_methods or any(map(_may_hold_an_object, members))
    if not is_wanted or not holds_only_symbols(module.body):
        return None
    if any(isinstance(op, ModuleOp) for op in members):
        return None
    code: dict[FuncOp, list[FlowGraph]] = {}
    for function in (op for op in members if isinstance(op, FuncOp)):
        roots = inventory.of(function).roots
        code[function] = list(filter(None, map(graphs.graph_of, roots)))
        if len(code[function]) < len(roots):
            return None

    ops = (module, *(op for part in inventory.parts() for op in part.ops))
    exposed, names = {name for op in ops for name in _exposed_by(op)}, inventory.names()

    def is_entry(function: FuncOp) -> bool:
        # What nothing names is there for somebody's sake, such as a test's.
        name = function.sym_name.data
        return is_public(function) or name in exposed or not names[name]

    constants = [op for op in members if isinstance(op, obj.ConstantOp)]
    return ClassFlow(
        hierarchy,
        code,
        filter(is_entry, code),
        (op for op in members if isinstance(op, obj.ClassOp) and op.sym_name.data in exposed),
        constants,
        has_unknown_code=any(map(_holds_unknown_code, members))
        or any(op.sym_name.data in exposed for op in constants),
    )


def _may_hold_an_object(op: Operation) -> bool:
    return isinstance(op, obj.ConstantOp) or (isinstance(op, obj.GlobalOp) and op.type == obj.ref)


def _exposed_by(op: Operation) -> Iterator[str]:
    """Yields the symbols that the op uses in some way that we cannot follow."""
    return symbols_in(op.attributes.values()) if type(op) in _OWN_OPS else symbols_named_by(op)


def _holds_unknown_code(op: Operation) -> bool:
    return not isinstance(op, FuncOp | obj.ClassOp) and bool(children(op))
