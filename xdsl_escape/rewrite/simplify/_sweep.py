"""Sweeps forwards once and folds as it goes, so that each op sees folded operands."""

from collections.abc import Hashable, Iterable, Sequence

from xdsl.dialects import arith, cf
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Junction, Segment
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.editing import replace
from xdsl_escape.rewrite.simplify._folds import fold
from xdsl_escape.semantics import describe, known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.conditions import condition_for
from xdsl_escape.semantics.constants import integer_op
from xdsl_escape.semantics.control import Branches, RunsRegions, Sender, Trailing
from xdsl_escape.support.graphs import Dominators, block_successors

_REPEATABLE = (v.Computes | v.Nothing | v.Selects | v.Compares | v.Inspects) | (
    v.NamesConstant | v.Hashes
)
_SIMPLIFIABLE = _REPEATABLE | v.Dispatches | v.Asserts | v.Reads | v.Frees | v.TakesAddress


class Sweep:
    def __init__(self, graph: FlowGraph):
        self._graph = graph
        self._changed = False
        self.may_find_more = False
        """Another sweep may pay, as a path was cut or a back edge sends something new."""
        self._reached = {graph.segments[0].block}
        self._taken: set[Edge] = set()
        self._jumps: list[Edge] = []
        self._unfinished: dict[Block, tuple[Operation, Region | Sender]] = {}
        self._outdated: set[Operation] = set()
        """The ops with new operands, which the graph's meanings do not show."""
        self._checks: dict[SSAValue, Operation] = {}
        self._arms: dict[SSAValue, Block] = {}
        """A block for each condition, which is entered only if the condition holds."""
        self._earlier: dict[Hashable, Operation] = {}
        self._dominators: dict[Region, Dominators[Block]] = {}
        self._passed_on = {
            parameter: (junction.edges[0], position)
            for junction in graph.junctions
            if junction.owner is not None and len(junction.edges) == 1
            for receiver in junction.receivers
            for position, parameter in enumerate(receiver.values)
        }

    def run(self) -> bool:
        """Returns whether anything changed, in which case the graph is out of date."""
        for segment in self._graph.segments:
            if self._is_branched_to(segment):
                self._reached.add(segment.block)
            if segment.block in self._reached:
                self._sweep(segment)
        for edge in self._jumps:
            (target,) = edge.target.segments
            replace(edge.sender.op, cf.BranchOp(target.block, *edge.sender.values))
        self.may_find_more |= bool(self._jumps) or any(map(self._has_news, self._graph.junctions))
        return self._changed or bool(self._jumps)

    def _has_news(self, junction: Junction) -> bool:
        """Returns whether a back edge now sends something else, or can no longer be taken."""
        back_edges = filter(junction.is_back_edge, junction.edges)
        return any(e not in self._taken or e.sender.op in self._outdated for e in back_edges)

    def _is_branched_to(self, segment: Segment) -> bool:
        origin, region = segment.origin, segment.block.parent
        if not isinstance(origin, Junction) or origin.owner is not None or region is None:
            return False
        return region.first_block in self._reached and bool(self._open_edges(origin))

    def _open_edges(self, junction: Junction) -> list[Edge]:
        """Returns the edges that may be taken. A back edge is yet to be seen, so it may."""
        return [e for e in junction.edges if e in self._taken or junction.is_back_edge(e)]

    def _sweep(self, segment: Segment) -> None:
        origin = segment.origin
        decided = self._unfinished.pop(segment.block, None)
        if not (decided and self._dissolve(*decided, origin)) and isinstance(origin, Junction):
            self._simplify_parameters(origin, segment)
        for op in segment.ops:
            self._simplify_op(op)
        self._leave(segment)

    def _leave(self, segment: Segment) -> None:
        op = segment.ops[-1] if segment.ops else None
        meaning = None if op is None else self._graph.meanings[op]
        edges = segment.edges
        if isinstance(meaning, Branches) and meaning.only_path is not None:
            if (index := meaning.only_path()) is not None:
                edges = [edges[index]]
                self._jumps += edges
            else:
                for edge in (edge for edge in edges if len(edge.target.edges) == 1):
                    self._note_arm(edge.sender.op, edge.target.segments[0].block)
        elif op is not None and isinstance(meaning, RunsRegions):
            meaning = describe(op)
            assert isinstance(meaning, RunsRegions)
            path = None if meaning.only_path is None else meaning.only_path()
            if path is None and isinstance(op, obj.GuardOp) and self._is_checked(op.condition, op):
                path = Trailing(op, 1)
            if path is not None:
                self._unfinished[segment.block] = op, path
            elif not meaning.side_exit:
                for arm in filter(None, (region.first_block for region in op.regions)):
                    self._note_arm(op, arm)
            if isinstance(path, Region):
                edges = []
            for region in op.regions:
                if region.first_block is not None and (path is None or path is region):
                    self._reached.add(region.first_block)
        self._taken.update(edges)

    def _dissolve(
        self, op: Operation, path: Region | Sender, results: Junction | Segment | None
    ) -> bool:
        """Replaces a region op by the one way through it, if that is straight code."""
        values: Sequence[SSAValue]
        if isinstance(path, Sender):
            values = path.values
        else:
            edges = self._open_edges(results) if isinstance(results, Junction) else []
            block = path.first_block
            if block is None or block is not path.last_block:
                return False
            if [edge.sender.op for edge in edges] != [block.last_op]:
                return False
            values = edges[0].sender.values
            Rewriter.erase_op(edges[0].sender.op)
            for inner in block.ops:
                if isinstance(self._graph.meanings.get(inner), v.MarksCold):
                    Rewriter.erase_op(inner)
            Rewriter.inline_block(block, InsertPoint.before(op))
        self._note_new_values(op.results)
        Rewriter.replace_op(op, [], values)
        return True

    def _simplify_parameters(self, junction: Junction, segment: Segment) -> None:
        """Bypasses the parameters that always get one value, or the same as another does."""
        # With back edges alone, a value would come to define itself.
        if junction.opaque or self._taken.isdisjoint(junction.edges):
            return
        sent = [edge.sender.values for edge in self._open_edges(junction)]
        receivers = [receiver.values for receiver in junction.receivers]
        first_with: dict[tuple[SSAValue | None, ...], SSAValue] = {}
        for position, parameter in enumerate(segment.parameters):
            own = {values[position] for values in receivers}
            arriving = (self._see_through(values[position], own) for values in sent)
            inputs = tuple(None if value in own else value for value in arriving)
            distinct = [value for value in dict.fromkeys(inputs) if value is not None]
            equal = first_with.setdefault(inputs, parameter)
            if len(distinct) == 1 and not _is_inside(distinct[0], junction.owner):
                equal = distinct[0]
            if equal is not parameter and parameter.uses:
                self._note_new_values([parameter])
                parameter.replace_all_uses_with(equal)

    def _see_through(self, value: SSAValue, own: set[SSAValue]) -> SSAValue:
        """Undoes the hand-over of a value to itself through an `scf.while`'s second gate."""
        if value not in own and value in self._passed_on:
            edge, position = self._passed_on[value]
            if edge.sender.values[position] in own:
                return edge.sender.values[position]
        return value

    def _simplify_op(self, op: Operation) -> None:
        meaning = self._graph.meanings[op]
        if not isinstance(meaning, _SIMPLIFIABLE):
            return
        if op in self._outdated:
            meaning = describe(op)
        if isinstance(meaning, v.Asserts):
            if known_integer(meaning.condition, 0) or self._is_checked(meaning.condition, op):
                Rewriter.erase_op(op)
                self._changed = True
            return
        folded = fold(op, meaning)
        if folded is not None:
            self._note_new_values(op.results)
        if isinstance(folded, SSAValue):
            Rewriter.replace_op(op, [], [folded])
        elif isinstance(folded, Operation):
            replace(op, folded)
            if not folded.operands:
                self._reuse_earlier(folded)
        elif folded is not None:
            old, constant = op.results[0], integer_op(folded, op.results[0].type)
            constant.results[0].name_hint = old.name_hint or constant.results[0].name_hint
            replace(op, constant)
            self._reuse_earlier(constant)
        elif isinstance(meaning, _REPEATABLE):
            self._reuse_earlier(op)

    def _reuse_earlier(self, op: Operation) -> None:
        extras = (*op.properties.items(), *op.attributes.items())
        key = (type(op), *op.operands, op.results[0].type, extras)
        earlier = self._earlier.get(key)
        if earlier is None or not (self._dominates(earlier.parent, op) or self._hoist(earlier)):
            self._earlier[key] = op
        else:
            self._note_new_values(op.results)
            Rewriter.replace_op(op, [], earlier.results)

    def _hoist(self, op: Operation) -> bool:
        """Moves the op to the entry if it is a constant, and returns whether it is."""
        if not op.operands:
            op.detach()
            Rewriter.insert_op(op, InsertPoint.at_start(self._graph.segments[0].block))
        return not op.operands

    def _note_arm(self, op: Operation, arm: Block) -> None:
        if (test := condition_for(op, arm)) is not None:
            condition, holds = test
            if (truth := condition if holds else _negated_by(condition)) is not None:
                self._arms[truth] = arm

    def _is_checked(self, condition: SSAValue, op: Operation) -> bool:
        """Returns whether control gets to this assertion or guard only if the condition held."""
        if self._dominates(self._arms.get(condition), op):
            return True
        earlier = self._checks.get(condition)
        if earlier and not earlier.is_ancestor(op) and self._dominates(earlier.parent, op):
            return True
        self._checks[condition] = op
        return False

    def _note_new_values(self, old: Iterable[SSAValue]) -> None:
        self._changed = True
        self._outdated.update(use.operation for value in old for use in value.uses)

    def _dominates(self, above: Block | None, op: Operation) -> bool:
        block = op.parent
        if above is None or (region := above.parent) is None or region.first_block is None:
            return False
        while block is not None and block.parent is not region:
            block = block.parent_block()
        if block is None or block is above:
            return block is above
        if region not in self._dominators:
            self._dominators[region] = Dominators(region.first_block, block_successors)
        return self._dominators[region].dominates(above, block)


def _negated_by(condition: SSAValue) -> SSAValue | None:
    op = condition.owner
    return op.lhs if isinstance(op, arith.XOrIOp) and known_integer(op.rhs, 0) == -1 else None


def _is_inside(value: SSAValue, op: Operation | None) -> bool:
    return op is not None and op.is_ancestor(value.owner)
