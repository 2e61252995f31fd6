"""Finds which buffers a free can be of, given the ownership flags that it is under.

    %b, %owned = scf.if %c { scf.yield %new, %true } else { scf.yield %argument, %false }
    scf.if %owned { memref.dealloc %b }                    frees %new, and never %argument

The search goes back from the free, with the truth of each flag on the way. A flag that arrives
beside the buffer is traced to what each edge sends. Nothing else is carried round a loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.conditions import condition_for

_Truth = tuple[SSAValue, bool]
_Truths = frozenset[_Truth]

_MOST_STEPS = 64


class Ownership:
    def __init__(self, graph: FlowGraph):
        self._graph = graph

    def freed_by(self, free: Operation, buffer: SSAValue) -> Sequence[SSAValue]:
        """Returns values, one of which names the freed buffer whenever the op runs."""
        if not (truths := _implied(self._known_at(free))):
            return [buffer]
        origins, steps = dict[SSAValue, None](), [(buffer, truths)]
        for value, truths in steps:
            if len(steps) > _MOST_STEPS:
                return [buffer]
            if (sources := self._sources(value, truths)) is None:
                origins[value] = None
            for source, known in sources or ():
                if (closed := _implied(known)) is not None and (source, closed) not in steps:
                    steps.append((source, closed))
        return list(origins) or [buffer]

    def _sources(
        self, value: SSAValue, truths: _Truths
    ) -> list[tuple[SSAValue, Iterable[_Truth]]] | None:
        """Returns the values that this may have been, each with what was true then."""
        if value in self._carried:
            junction, parameters = self._carried[value]
            sources: list[tuple[SSAValue, Iterable[_Truth]]] = []
            for edge in junction.edges:
                sent = dict(zip(parameters, edge.sender.values, strict=True))
                kept = (one for one in truths if one[0] in sent or not junction.is_loop_header)
                known = [(sent.get(flag, flag), holds) for flag, holds in kept]
                sources.append((sent[value], [*known, *self._known_at(edge.sender.op)]))
            return sources
        match self._graph.meanings.get(value.owner) if isinstance(value.owner, Operation) else None:
            case v.Aliases(reference) | v.Views(reference):
                return [(reference, truths)]
            case v.Selects(condition, if_true, if_false):
                return [
                    (if_true, [*truths, (condition, True)]),
                    (if_false, [*truths, (condition, False)]),
                ]
            case _:
                return None

    def _known_at(self, op: Operation) -> Iterator[_Truth]:
        """Yields the condition of each branch that is the only way into a block around the op."""
        while op in self._graph.meanings:
            block, owner = op.parent, op.parent_op()
            assert block is not None
            assert owner is not None
            if (way_in := _only_way_into(block, owner)) and (truth := condition_for(way_in, block)):
                yield truth
            op = owner

    @cached_property
    def _carried(self) -> dict[SSAValue, tuple[Junction, Sequence[SSAValue]]]:
        junctions = (junction for junction in self._graph.junctions if not junction.opaque)
        return {
            value: (junction, receiver.values)
            for junction in junctions
            for receiver in junction.receivers
            for value in receiver.values
        }


def _only_way_into(block: Block, owner: Operation) -> Operation | None:
    if block.prev_block is None:
        return owner
    branches = [use.operation for use in block.uses]
    return branches[0] if len(branches) == 1 else None


def _implied(truths: Iterable[_Truth]) -> _Truths | None:
    """Returns these and what follows for their operands, or None if they cannot all hold."""
    known, pending = dict[SSAValue, bool](), list(truths)
    for flag, holds in pending:
        if (settled := known.get(flag, known_integer(flag, 0))) is not None:
            if holds != bool(settled):
                return None
            continue
        known[flag] = holds
        match op := flag.owner:
            case arith.AndIOp() | arith.OrIOp() if holds == isinstance(op, arith.AndIOp):
                pending += ((operand, holds) for operand in op.operands)
            case arith.XOrIOp() if known_integer(op.rhs, 0) == -1:
                pending.append((op.lhs, not holds))
            case _:
                pass
    return frozenset(known.items())
