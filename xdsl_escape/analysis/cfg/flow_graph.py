"""One flow graph for blocks and regions, so that nothing is written for `cf` and again for `scf`.

A *segment* is straight code: a block, cut after each op that runs regions. A *junction* is where
edges meet and values get new names: a block's arguments, or a gate of a region op.

    %a = ...                       segment 0 --+--> segment 1 --edge(%a)--+
    %r = scf.if %c {                           |                          v
      scf.yield %a                             +--> segment 2 --edge(%b)--> junction
    } else { scf.yield %b }                                                  |
    use(%r)                                                     segment 3(%r)

A graph covers one *root* region: that of a function, or of any op with no model. Such an op
counts as one opaque user of all that it takes from outside.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import TypeVar, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_escape.analysis.cfg.loops import LoopForest
from xdsl_escape.analysis.worklist import until_stable
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import describe, known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import (
    Branches,
    Exits,
    OpaqueSuccessor,
    Receiver,
    RunsRegions,
    Sender,
    Yields,
)
from xdsl_escape.support.graphs import (
    Dominators,
    block_successors,
    children,
    nested_ops,
    ops_of,
    post_order,
)

_MaskT = TypeVar("_MaskT", bound=int)


@dataclass(eq=False, repr=False)
class Segment:
    index: int
    block: Block
    in_exit: bool
    """The segment lies within a guard's region."""
    origin: Junction | Segment | None = None
    """The junction or the one segment that control comes from, or None at the entry."""
    receiver: Receiver | None = None
    ops: list[Operation] = field(default_factory=list[Operation])
    followers: list[Segment] = field(default_factory=list["Segment"])
    edges: list[Edge] = field(default_factory=list["Edge"])
    cold: bool = False

    @property
    def parameters(self) -> Sequence[SSAValue]:
        """The segment's names for the values that its junction carries."""
        return () if self.receiver is None else self.receiver.values

    def defines_on_entry(self, value: SSAValue) -> bool:
        """Returns whether the value is a parameter, or a block argument that no edge sends."""
        if self.receiver is not None and value.owner is self.receiver.owner:
            return True
        return bool(self.ops) and self.ops[0] is self.block.first_op and value.owner is self.block

    def successors(self) -> list[Segment]:
        return self.followers + [to for edge in self.edges for to in edge.target.segments]

    def predecessors(self) -> list[Segment]:
        if isinstance(self.origin, Junction):
            return [edge.source for edge in self.origin.edges]
        return [] if self.origin is None else [self.origin]


@dataclass(eq=False, repr=False)
class Edge:
    source: Segment
    target: Junction
    sender: Sender


@dataclass(eq=False, repr=False)
class Junction:
    receivers: Sequence[Receiver]
    owner: Operation | None = None
    """The region op whose gate this is, or None for a block."""
    before: Segment | None = None
    """The segment that ends with the owner."""
    edges: list[Edge] = field(default_factory=list[Edge])
    segments: list[Segment] = field(default_factory=list[Segment])
    opaque: bool = False
    """An op with no model branches here, so the present parameters must stay as they are."""

    @property
    def parameters(self) -> Sequence[SSAValue]:
        return self.receivers[0].values

    def transfers(self) -> Iterator[tuple[SSAValue, SSAValue]]:
        """Yields each value that is sent, with each parameter that receives it."""
        for receiver, edge in product(self.receivers, self.edges):
            yield from zip(edge.sender.values, receiver.values, strict=False)

    def is_back_edge(self, edge: Edge) -> bool:
        return edge.source.index >= self.segments[0].index

    @cached_property
    def is_loop_header(self) -> bool:
        """The junction has a back edge. Every cycle has such a junction, irreducible or not."""
        return any(map(self.is_back_edge, self.edges))


class FlowGraph:
    """The segments of one root, in reverse post-order and without unreachable blocks."""

    def __init__(self, root: Region):
        self.root = root
        self.segments: list[Segment] = []
        self.junctions: list[Junction] = []
        self.meanings: dict[Operation, v.Meaning | None] = {}
        self.unreachable: list[Block] = []
        self._origins: dict[Block | Operation, tuple[Junction | Segment, Receiver | None]] = {}
        self._gates: dict[Region, Junction] = {}
        self._forwarded: dict[Operation, set[int]] = {}

        walks = [self._walk(root, in_exit=False)]
        while walks:
            if (inner := next(walks[-1], None)) is None:
                walks.pop()
            else:
                walks.append(self._walk(*inner))
        self._mark_cold()

    def uses(self, op: Operation) -> Sequence[SSAValue]:
        """Returns the values that the op uses or captures, without those that it forwards."""
        if (forwarded := self._forwarded.get(op)) is not None:
            return [value for i, value in enumerate(op.operands) if i not in forwarded]
        if op.regions and not isinstance(self.meanings[op], RunsRegions):
            return [*op.operands, *_captures(op)]
        return op.operands

    @cached_property
    def dominators(self) -> Dominators[Segment]:
        return Dominators(self.segments[0], Segment.successors)

    @cached_property
    def loop_forest(self) -> LoopForest[Segment]:
        """The loops, each headed by the first segment of a junction that has a back edge."""
        has_loops = any(junction.is_loop_header for junction in self.junctions)
        return LoopForest(self.segments if has_loops else (), Segment.predecessors)

    @cached_property
    def calls(self) -> dict[Operation, Segment]:
        found = (op for op, m in self.meanings.items() if isinstance(m, v.Calls | v.Dispatches))
        return {op: self.segment_of[op] for op in found}

    @cached_property
    def segment_of(self) -> dict[Operation, Segment]:
        return {op: segment for segment in self.segments for op in segment.ops}

    def forward(
        self, initial: _MaskT, transfer: Callable[[Segment, _MaskT], _MaskT]
    ) -> dict[Segment, _MaskT]:
        """Solves a dataflow over growing bit masks. Returns the mask on entry to each segment."""
        tops = dict.fromkeys(self.segments, initial)

        def visit(segment: Segment) -> Iterator[Segment]:
            bottom = transfer(segment, tops[segment])
            for successor in segment.successors():
                if bottom & ~tops[successor]:
                    tops[successor] = cast(_MaskT, tops[successor] | bottom)
                    yield successor

        until_stable(self.segments, visit)
        return tops

    def _walk(self, region: Region, in_exit: bool) -> Iterator[tuple[Region, bool]]:
        """Adds a region, pausing to have each inner one added in its place."""
        if region.first_block is None:
            return
        blocks = [region.first_block]
        if region.first_block is not region.last_block:
            blocks = post_order(blocks, block_successors)[::-1]
            reachable = set(blocks)
            self.unreachable += (block for block in region.blocks if block not in reachable)
        for block in blocks[1:]:
            self._add_junction(Junction([Receiver(block)]))

        for block in blocks:
            segment = self._add_segment(block, block, in_exit)
            for op in ops_of(block):
                meaning = self.meanings[op] = describe(op)
                segment.ops.append(op)
                if isinstance(meaning, RunsRegions):
                    self._enter(op, meaning, segment)
                    for inner in op.regions:
                        yield inner, in_exit or meaning.side_exit
                    self._bypass_if_never_left(op, segment)
                    segment = self._add_segment(block, op, in_exit)
            if block.last_op is not None:
                self._leave(block.last_op, region, segment)

    def _enter(self, op: Operation, meaning: RunsRegions, segment: Segment) -> None:
        for region in meaning.enters:
            if region.first_block is not None:
                self._origins[region.first_block] = segment, None
        if meaning.side_exit:
            self._origins[op] = segment, None
        for gate in meaning.gates:
            junction = self._add_junction(Junction(gate.receivers, op, segment))
            self._gates.update(dict.fromkeys(gate.yielded_by, junction))
            if gate.entry is not None:
                self._add_edge(segment, junction, gate.entry)

    def _bypass_if_never_left(self, op: Operation, before: Segment) -> None:
        """Adds a path round an op that never ends, as the code after it uses earlier values."""
        gate, _ = self._origins.get(op, (None, None))
        if gate is None or (isinstance(gate, Junction) and not gate.edges):
            self._origins[op] = before, None
            self.junctions = [junction for junction in self.junctions if junction is not gate]

    def _leave(self, op: Operation, region: Region, segment: Segment) -> None:
        match self.meanings[op]:
            case Yields(sender) if region in self._gates:
                self._add_edge(segment, self._gates[region], sender)
            case Exits(sender, target) if target in self._origins:
                self._add_edge(segment, self._junction_at(target), sender)
            case Branches(senders):
                for sender, block in zip(senders, op.successors, strict=True):
                    self._add_edge(segment, self._junction_at(block), sender)
            case _:
                for index, block in enumerate(op.successors):
                    junction = self._junction_at(block)
                    junction.opaque = True
                    self._add_edge(segment, junction, OpaqueSuccessor(op, index))

    def _junction_at(self, owner: Block | Operation) -> Junction:
        junction, _ = self._origins[owner]
        assert isinstance(junction, Junction)
        return junction

    def _add_segment(self, block: Block, start: Block | Operation, in_exit: bool) -> Segment:
        origin, receiver = self._origins.get(start, (None, None))
        segment = Segment(len(self.segments), block, in_exit, origin, receiver)
        self.segments.append(segment)
        if origin is not None:
            (origin.segments if isinstance(origin, Junction) else origin.followers).append(segment)
        return segment

    def _add_junction(self, junction: Junction) -> Junction:
        self.junctions.append(junction)
        for receiver in junction.receivers:
            self._origins[receiver.owner] = junction, receiver
        return junction

    def _add_edge(self, source: Segment, target: Junction, sender: Sender) -> None:
        edge = Edge(source, target, sender)
        source.edges.append(edge)
        target.edges.append(edge)
        self._forwarded.setdefault(sender.op, set()).update(sender.span())

    def _mark_cold(self) -> None:
        marked = {op.parent for op, m in self.meanings.items() if isinstance(m, v.MarksCold)}
        failing = self._failing()
        said = {s for s in self.segments if s.in_exit or s.block in marked or s in failing}
        self._spread_cold(said, ())
        if any(s.cold and s not in said for s in self.segments) and (ways := self._only_ways_out()):
            self._spread_cold(said, ways)

    def _spread_cold(self, said: Collection[Segment], sure: Collection[Segment]) -> None:
        """Marks what is said to be cold, and what only that leads to, unless it is sure to run."""
        passing_on, after_a_loop = set[Segment](), set[Segment]()
        for segment in self.segments:
            earlier = [p for p in segment.predecessors() if p.index < segment.index]
            inherits = bool(earlier) and passing_on.issuperset(earlier)
            segment.cold = inherits or segment in said
            if segment.cold and (segment in sure or not after_a_loop.isdisjoint(earlier)):
                after_a_loop.add(segment)
            elif segment.cold:
                passing_on.add(segment)

    def _only_ways_out(self) -> set[Segment]:
        """Returns the exits of each warm loop that has no warm one, as when a throw ends it."""
        ways = set[Segment]()
        for loop in (loop for loop in self.loop_forest.loops if not loop.header.cold):
            inside = set(loop.nodes)
            exits = [to for segment in inside for to in segment.successors() if to not in inside]
            ways.update(exits if all(segment.cold for segment in exits) else ())
        return ways

    def _failing(self) -> set[Segment]:
        """Returns the segments from which every path fails without going round a loop."""
        errors = {op for op, meaning in self.meanings.items() if always_fails(meaning)}
        failing: set[Segment] = set()
        for segment in reversed(self.segments) if errors else ():
            onward = [to for to in segment.successors() if to.in_exit == segment.in_exit]
            if not errors.isdisjoint(segment.ops) or (onward and failing.issuperset(onward)):
                failing.add(segment)
        # A function that ends in `exit(); unreachable` has no warmer path to prefer.
        return set() if self.segments and self.segments[0] in failing else failing


def always_fails(meaning: v.Meaning | None) -> bool:
    if isinstance(meaning, v.Asserts):
        return known_integer(meaning.condition, 0) == 0
    return isinstance(meaning, v.Unreachable)


def _captures(op: Operation) -> list[SSAValue]:
    if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
        return []
    inner = list(nested_ops(op))[1:]
    owners = {*inner, *(user.parent for user in inner)}
    used = (value for user in inner for value in user.operands)
    return list(dict.fromkeys(value for value in used if value.owner not in owners))


def root_of(node: Operation | Block) -> Region | None:
    """Returns the region whose flow graph covers the op or block."""
    region = node.parent_region()
    while region is not None and (op := region.parent) is not None:
        if not isinstance(describe(op), RunsRegions):
            break
        region = op.parent_region()
    return region


def root_regions(top: Operation) -> list[Region]:
    """Returns the regions that each get a graph of their own, inner ones first."""
    return roots_among(nested_ops(top))[::-1]


def roots_among(ops: Iterable[Operation]) -> list[Region]:
    holders = (op for op in ops if op.regions and not isinstance(describe(op), RunsRegions))
    return [region for op in holders for region in op.regions if region.first_block is not None]


def holds_only_symbols(root: Region) -> bool:
    """Returns True of a class, and of a module that has no code outside its functions."""
    if isinstance(root.parent, ModuleOp):
        return all(op.get_attr_or_prop("sym_name") is not None for op in children(root.parent))
    return isinstance(root.parent, obj.ClassOp)
