"""Adds code to a function that needs variables, such as a flag that is set on some paths.

A pass reads and assigns a `Local` freely. It is a `memref.alloca` until `finish` has the SSA
updater turn it into values, for `cf` and `scf` alike.
"""

from contextlib import AbstractContextManager
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import LocationAttr, MemRefType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph
from xdsl_escape.rewrite.builder import Builder, Constants, inserting, name
from xdsl_escape.rewrite.editing import erase_unreachable_blocks
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.rewrite.ssa import SSAUpdater, Variable


class Local(Variable):
    def __init__(self, cell: SSAValue):
        """`cell` is a memref of rank zero."""
        super().__init__(cast(MemRefType, cell.type).element_type, cell.name_hint)
        self.cell = cell

    def get(self, builder: Builder) -> SSAValue:
        return builder.insert(memref.LoadOp.get(self.cell, [])).res

    def set(self, builder: Builder, value: SSAValue) -> None:
        builder.insert(memref.StoreOp.get(value, self.cell, []))

    def clear(self, builder: Builder) -> None:
        """Makes it zero, null or, for a type that has neither, undefined."""
        self.set(builder, builder.blank(self.type, zeroed=True))


class FunctionEditor:
    """Edits one root region, which is valid again after `finish`."""

    def __init__(self, root: Region):
        assert root.first_block is not None
        assert root.parent is not None
        self._root, self._entry = root, root.first_block
        self.prologue = Builder(Constants(), root.parent.location)
        """The builder for code at the start of the function."""
        self._locals: list[Local] = []

    def at(self, point: InsertPoint, location: LocationAttr) -> AbstractContextManager[Builder]:
        return inserting(point, location, self.prologue.constants)

    def before(self, where: Operation | Edge) -> AbstractContextManager[Builder]:
        """Gives a builder for code just before an op, or on an edge and no other."""
        if isinstance(where, Edge):
            return self.at(where.sender.open(), where.sender.op.location)
        return self.at(InsertPoint.before(where), where.location)

    def after(self, op: Operation) -> AbstractContextManager[Builder]:
        return self.at(InsertPoint.after(op), op.location)

    def at_entry(self, op: Operation) -> SSAValue:
        """Puts the op at the start of the function, with its own location. Returns its result."""
        self.prologue.ops.append(op)
        return op.results[0]

    def local(self, type: Attribute, hint: str | None) -> Local:
        """Returns a new variable, which starts cleared."""
        cell = self.prologue.insert(memref.AllocaOp.get(type, shape=[])).memref
        name(cell, hint)
        self._locals.append(local := Local(cell))
        local.clear(self.prologue)
        return local

    def finish(self) -> None:
        prologue, locals = self.prologue, self._locals
        Rewriter.insert_op(prologue.ops, InsertPoint.at_start(self._entry))
        prologue.ops, self._locals = [], []
        if locals:
            _promote(locals, FlowGraph(self._root), prologue.constants)
        prologue.constants.place(InsertPoint.at_start(self._entry), prologue.location)
        if locals:
            simplify(self._root)


def _promote(locals: list[Local], graph: FlowGraph, constants: Constants) -> None:
    """Replaces each load and store of the locals. Simplifying removes their cells."""
    # They may branch to a junction that is about to carry more.
    erase_unreachable_blocks(graph)
    updater = SSAUpdater(graph, constants)
    accesses = {use.operation: local for local in locals for use in local.cell.uses}
    for op in filter(accesses.__contains__, graph.meanings):
        local, segment = accesses[op], graph.segment_of[op]
        assigned = updater.assigned[segment]
        if isinstance(op, memref.StoreOp):
            assigned[local] = op.value
        else:
            current = assigned.get(local) or updater.at_start(segment, local)
            op.results[0].replace_all_uses_with(current)
        Rewriter.erase_op(op)
    updater.resolve()
