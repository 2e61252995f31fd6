"""Answers where a value of any type may go in a whole module: along edges, and through memory."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import is_defined
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.escape._sites import Sites
from xdsl_escape.analysis.escape.lowered import LoweredCopy
from xdsl_escape.analysis.throws import has_exceptions
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.support.graphs import post_order

_Site: TypeAlias = Operation | None
_Cell: TypeAlias = tuple[_Site, Hashable]
"""The cells of one alias class, in the objects of one site. A global's are of no site."""


class _Global(NamedTuple):
    name: Hashable


class ValueFlow:
    """The flow of values in a valid module, as it is now. Make another after an edit."""

    def __init__(self, module: ModuleOp):
        # The manager imports this package.
        from xdsl_escape.analysis.manager import Analyses

        analyses = Analyses(module)
        self._calls = analyses.program.calls
        self._copy = LoweredCopy(module) if has_exceptions(module) else None
        self._sites = Sites(analyses if self._copy is None else Analyses(self._copy.module))
        self._callees: dict[Operation, Sequence[FuncOp]] = {}
        self._copies = defaultdict[Hashable, list[Hashable]](list)
        """Where each value goes next. A function's results and exceptions are steps in between."""
        self._stores = defaultdict[SSAValue, list[_Cell]](list)
        self._loads = defaultdict[_Cell, list[Operation]](list)
        self._moves = defaultdict[_Cell, list[_Cell]](list)
        self._clones = defaultdict[_Site, list[_Site]](list)
        self._handed = defaultdict[_Site, list[Operation]](list)
        """The ops of unknown code that are given each site's objects."""
        for root in reversed(analyses.roots):
            graph = FlowGraph(root)
            for junction in graph.junctions:
                for sent, received in junction.transfers():
                    self._copies[sent].append(received)
            for op, meaning in graph.meanings.items():
                self._add_edges(op, meaning, root.parent)
                self._add_accesses(op, meaning, graph)
        self._holders = defaultdict[_Site, dict[_Site, None]](dict)
        for value in filter(lambda value: is_reference(value.type), list(self._stores)):
            holders = dict.fromkeys(_objects_among(self._cells_with(value)))
            for site in self.sites(value):
                self._holders[site] |= holders

    def callees(self, op: Operation) -> Sequence[FuncOp]:
        """Returns the functions that a call or an invoke may reach, declarations included."""
        return self._callees.get(op, ())

    def sites(self, reference: SSAValue) -> Sequence[Operation | None]:
        """Returns the ops that may have made the object. None is a constant, or unknown code."""
        if not is_reference(reference.type):
            raise ValueError(f"a value of type {reference.type} is not a reference")
        if (copy := self._copy) is None:
            return self._sites.of(reference)
        return [site and copy.original(site) for site in self._sites.of(copy.value(reference))]

    def copies(self, value: SSAValue) -> Sequence[SSAValue]:
        """Returns the values that a branch, a call, a return or a throw may hand it to."""

        def onward(step: Hashable) -> Sequence[Hashable]:
            return () if isinstance(step, SSAValue) else self._copies.get(step, ())

        reached = post_order(self._copies.get(value, ()), onward)
        return [cast(SSAValue, step) for step in reached if isinstance(step, SSAValue)]

    def readers(self, value: SSAValue) -> Sequence[Operation]:
        """Returns the ops that may find the value in memory, once it has been stored.

        They are loads, kernels, and unknown code that is given an object which holds it.
        """
        loads = [op for cell in self._cells_with(value) for op in self._loads.get(cell, ())]
        handed = [op for site in self.holders(value) for op in self._handed.get(site, ())]
        return list(dict.fromkeys([*loads, *handed]))

    def holders(self, value: SSAValue) -> Sequence[Operation | None]:
        """Returns the sites of the objects that may hold the value, at any depth."""
        nearest = _objects_among(self._cells_with(value))
        return post_order(nearest, lambda site: self._holders.get(site, ()))

    def _cells_with(self, value: SSAValue) -> list[_Cell]:
        def copied_to(cell: _Cell) -> Iterator[_Cell]:
            yield from self._moves.get(cell, ())
            if not isinstance(cell[1], _Global):
                yield from ((site, cell[1]) for site in self._clones.get(cell[0], ()))

        return post_order(self._stores.get(value, ()), copied_to)

    def _add_edges(self, op: Operation, meaning: v.Meaning | None, owner: Operation | None) -> None:
        if (callee := self._calls.callee(op, meaning)) is not None:
            self._callees[op] = callee.functions if isinstance(callee, Targets) else [callee]
        for function in filter(is_defined, self.callees(op)):
            for operand, parameter in zip(op.operands, function.args, strict=True):
                self._copies[operand].append(parameter)
            for result in op.results:
                self._copies[function, result.index].append(result)
            self._copies[function].append(_catcher(op))
        if isinstance(meaning, v.Returns):
            for position, operand in enumerate(op.operands):
                self._copies[operand].append((owner, position))
        elif isinstance(meaning, v.Throws):
            self._copies[meaning.reference].append(_catcher(op))

    def _add_accesses(self, op: Operation, meaning: v.Meaning | None, graph: FlowGraph) -> None:
        match meaning:
            case v.Reads(reference, alias_class=alias_class):
                for site in self.sites(reference):
                    self._loads[site, alias_class].append(op)
            case v.Writes(reference, value=value, alias_class=alias_class):
                self._stores[value] += ((site, alias_class) for site in self.sites(reference))
            case v.ReadsGlobal(name):
                self._loads[None, _Global(name)].append(op)
            case v.WritesGlobal(name, value):
                self._stores[value].append((None, _Global(name)))
            case v.Allocates(shape, contents=contents) if shape is not None and contents:
                for place, value in zip(shape.positions, contents, strict=True):
                    self._stores[value].append((op, shape.alias_class(place)))
            case v.Clones(reference):
                for site in self.sites(reference):
                    self._clones[site].append(op)
            case v.CopiesCells(source, target, alias_class=alias_class):
                self._move([source], [target], alias_class)
            case v.Touches(read, written, alias_class=alias_class):
                self._move(read, written, alias_class)
                self._add_kernel(op, meaning)
            case _:
                if meaning is None or not all(map(is_defined, self.callees(op))):
                    references = (value for value in graph.uses(op) if is_reference(value.type))
                    for site in (site for value in references for site in self.sites(value)):
                        self._handed[site].append(op)

    def _add_kernel(self, op: Operation, meaning: v.Touches) -> None:
        """Follows numbers to and from the buffers among its operands. A body has its own loads."""

        def cells_of(buffers: Sequence[SSAValue]) -> list[_Cell]:
            taken = (buffer for buffer in buffers if buffer in op.operands)
            return [(site, meaning.alias_class) for one in taken for site in self.sites(one)]

        for cell in cells_of(meaning.read):
            self._loads[cell].append(op)
        ends = (block.last_op for region in op.regions for block in region.blocks)
        for value in (value for giver in (op, *ends) if giver for value in giver.operands):
            if not is_reference(value.type):
                self._stores[value] += cells_of(meaning.written)

    def _move(
        self, sources: Sequence[SSAValue], targets: Sequence[SSAValue], alias_class: Hashable
    ) -> None:
        cells = [(site, alias_class) for target in targets for site in self.sites(target)]
        for site in (site for source in sources for site in self.sites(source)):
            self._moves[site, alias_class] += cells


def _objects_among(cells: Sequence[_Cell]) -> Iterator[_Site]:
    return (site for site, alias_class in cells if not isinstance(alias_class, _Global))


def _catcher(op: Operation) -> Hashable:
    """Returns the result of the catch that an exception at the op goes to, or else its function."""
    destination = obj.ThrowOp.destination(op)
    return destination.exception if isinstance(destination, obj.CatchOp) else destination
