"""Builds the body of one function: located ops, shared constants, and `cf` blocks in SSA form.

A local or a stack entry is the SSA value last put there. Where edges meet, it becomes a block
argument only if they disagree. A branch is therefore made last, once its targets are known.
"""

import struct
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import arith, cf, ub
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    FloatAttr,
    IndexType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    VectorType,
    i1,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj

from .. import descriptors


class Value(NamedTuple):
    """An SSA value with its type on Java's stack, which tells a number's kind."""

    ssa: SSAValue
    descriptor: str


class Fact(NamedTuple):
    """Something that has been checked: `("not null", value)`, `("initialised", Foo)` or such."""

    claim: str
    subject: Hashable


@dataclass
class Frame:
    """What a point in the method has in its locals and on its stack, and what it knows."""

    locals: dict[int, Value] = field(default_factory=dict[int, Value])
    stack: list[Value] = field(default_factory=list[Value])
    facts: frozenset[Fact] = frozenset()

    def copy(self) -> "Frame":
        return Frame(dict(self.locals), list(self.stack), self.facts)


@dataclass(eq=False)
class Edge:
    """A way out of a block, whose target is settled later."""

    frame: Frame
    jumps_from: Block | None = None
    """The block that the edge leaves, if it is the only way out of that."""
    target: Block | None = None
    arguments: Sequence[SSAValue] = ()

    @property
    def successor(self) -> tuple[Block, Sequence[SSAValue]]:
        assert self.target is not None
        return self.target, self.arguments


class Join(NamedTuple):
    """A block, with the locals and the places on the stack that are its arguments."""

    block: Block
    slots: list[int]
    depths: list[int]

    def connect(self, edge: Edge) -> None:
        frame = edge.frame
        passed = [*(frame.locals[s] for s in self.slots), *(frame.stack[d] for d in self.depths)]
        edge.target, edge.arguments = self.block, [each.ssa for each in passed]


def number_attribute(value: float, type: Attribute) -> IntegerAttr | FloatAttr:
    if isinstance(type, AnyFloat):
        return FloatAttr(float(value), type)
    assert isa(type, IntegerType | IndexType)
    return IntegerAttr(int(value), type, truncate_bits=True)


class Builder:
    def __init__(self, file: str, inputs: Sequence[Attribute]):
        self.region = Region(Block(arg_types=inputs))
        self.block: Block | None = self.region.block
        """The block that ops are added to, or None after a terminator."""
        self.frame = Frame()
        self.numbers: dict[SSAValue, float] = {}
        """The values of the numeric constants."""
        self.never_null: set[SSAValue] = set()
        self._file = StringAttr(file)
        self.location = FileLineColLoc(self._file, IntAttr(1), IntAttr(1))
        self._position: tuple[int, int] | None = None
        self._shared: dict[Hashable, Operation] = {}
        self._only_edges: dict[Block, Edge] = {}
        self._branches: dict[Block, tuple[Callable[[], Operation], FileLineColLoc]] = {}

    def locate(self, line: int, column: int) -> None:
        if self._position != (line, column):
            self._position = line, column
            self.location = FileLineColLoc(self._file, IntAttr(line), IntAttr(column))

    def add(self, op: Operation) -> Sequence[SSAValue]:
        assert self.block is not None
        op.location = self.location
        self.block.add_op(op)
        return op.results

    def __call__(self, op: Operation) -> SSAValue:
        (result,) = self.add(op)
        return result

    def shared(self, key: Hashable, make: Callable[[], Operation]) -> SSAValue:
        """Returns the result of an op that the function has once, at its start."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key].results[0]

    def number(self, value: float, type: Attribute) -> SSAValue:
        # Floats are told apart by their bits, since 0.0 equals -0.0 and NaN does not equal itself.
        key = struct.pack("d", value) if isinstance(type, AnyFloat) else value
        result = self.shared((key, type), lambda: arith.ConstantOp(number_attribute(value, type)))
        self.numbers[result] = value
        return result

    def null(self) -> SSAValue:
        return self.shared(None, obj.NullOp)

    def compare(self, left: SSAValue, predicate: str, right: SSAValue | float) -> SSAValue:
        right = right if isinstance(right, SSAValue) else self.number(right, left.type)
        compare = arith.CmpfOp if isinstance(left.type, AnyFloat) else arith.CmpiOp
        return self(compare(left, right, predicate))

    def is_null(self, reference: SSAValue) -> SSAValue:
        if self.is_not_null(reference):
            return self.number(0, i1)
        return self(obj.SameOp(reference, self.null()))

    def negate(self, condition: SSAValue) -> SSAValue:
        if condition in self.numbers:
            return self.number(not self.numbers[condition], i1)
        return self(arith.XOrIOp(condition, self.number(1, i1)))

    def push(self, ssa: SSAValue, descriptor: str) -> None:
        self.frame.stack.append(Value(ssa, descriptors.on_stack(descriptor)))

    def push_new(self, op: Operation, descriptor: str) -> None:
        self.never_null.add(made := self(op))
        self.push(made, descriptor)

    def pop(self, count: int) -> list[Value]:
        return [self.frame.stack.pop() for _ in range(count)][::-1]

    def learn(self, claim: str, subject: Hashable) -> None:
        self.frame.facts |= {Fact(claim, subject)}

    def knows(self, claim: str, subject: Hashable) -> bool:
        return Fact(claim, subject) in self.frame.facts

    def is_not_null(self, reference: SSAValue, frame: Frame | None = None) -> bool:
        facts = (frame or self.frame).facts
        return reference in self.never_null or Fact("not null", reference) in facts

    def end(self, terminator: Operation) -> None:
        self.add(terminator)
        self.block = None

    def stop(self, reason: str) -> None:
        self.add(obj.RequireOp(self.number(0, i1), reason))
        self.end(ub.UnreachableOp())

    def leave(self) -> Edge:
        """Ends the block, and returns its one edge."""
        assert self.block is not None
        if self.block.is_empty and (only := self._only_edges.get(self.block)) is not None:
            # Nothing has happened since a branch, which can as well lead straight on.
            self.region.detach_block(self.block)
            self.block, only.frame = None, self.frame
            return only
        edge = Edge(self.frame, jumps_from=self.block)
        self._branch(lambda: cf.BranchOp(edge.successor[0], *edge.successor[1]))
        return edge

    def fork(self, condition: SSAValue) -> tuple[Edge, Edge]:
        """Ends the block, and returns the edges for true and for false."""
        yes, no = Edge(self.frame.copy()), Edge(self.frame)
        self._branch(lambda: cf.ConditionalBranchOp(condition, *yes.successor, *no.successor))
        return yes, no

    def switch(self, key: SSAValue, cases: Sequence[int]) -> tuple[Edge, list[Edge]]:
        """Ends the block, and returns the default edge and one for each case."""
        default, edges = Edge(self.frame), [Edge(self.frame.copy()) for _ in cases]

        def make() -> Operation:
            values = DenseIntOrFPElementsAttr.from_list(VectorType(i32, [len(cases)]), cases)
            blocks, arguments = zip(*(edge.successor for edge in edges), strict=True)
            return cf.SwitchOp(key, *default.successor, values, blocks, arguments)

        self._branch(make)
        return default, edges

    def _branch(self, make: Callable[[], Operation]) -> None:
        assert self.block is not None
        self._branches[self.block] = make, self.location
        self.block = None

    def enter(
        self,
        edges: Sequence[Edge],
        live: Collection[int] | None = None,
        carried: Collection[int] | None = None,
    ) -> Join:
        """Goes on from where the edges meet, with only the `live` locals if they are given.

        If more edges are to come, `carried` has the locals in which those may differ.
        """
        first, *others = (edge.frame for edge in edges)
        if not others and carried is None and (origin := edges[0].jumps_from) is not None:
            del self._branches[origin]
            self.block, self.frame = origin, first
            return Join(origin, [], [])
        self.block = Block()
        self.region.add_block(self.block)
        if not others and carried is None:
            self._only_edges[self.block] = edges[0]
        join = Join(self.block, [], [])
        self.frame = Frame(facts=first.facts.intersection(*(each.facts for each in others)))
        for slot in sorted(first.locals if live is None else live):
            is_open = carried is not None and slot in carried
            values = [edge.frame.locals[slot] for edge in edges]
            self.frame.locals[slot] = self._merge(edges, values, is_open, join.slots, slot)
        for depth in range(len(first.stack)):
            values = [edge.frame.stack[depth] for edge in edges]
            self.frame.stack.append(
                self._merge(edges, values, carried is not None, join.depths, depth)
            )
        for edge in edges:
            join.connect(edge)
        return join

    def _merge(
        self, edges: Sequence[Edge], values: list[Value], is_open: bool, passed: list[int], at: int
    ) -> Value:
        """Returns the value of one place after a join, and lists it if it needs an argument."""
        assert self.block is not None
        merged = values[0]
        if is_open or any(each.ssa is not merged.ssa for each in values):
            passed.append(at)
            merged = merged._replace(
                ssa=self.block.insert_arg(merged.ssa.type, len(self.block.args))
            )
            pairs = zip(values, edges, strict=True)
            if not is_open and all(
                self.is_not_null(value.ssa, edge.frame) for value, edge in pairs
            ):
                self.never_null.add(merged.ssa)
        return merged

    def finish(self) -> Region:
        """Makes the branches, drops the ops that only compute an unused value, and returns all."""
        for block, (make, location) in self._branches.items():
            self.block, self.location = block, location
            self.end(make())
        entry = self.region.blocks[0]
        assert entry.first_op is not None
        entry.insert_ops_before(list(self._shared.values()), entry.first_op)
        shared = set(self._shared.values())
        for op in list(self.region.walk(reverse=True)):
            is_unused = all(result.first_use is None for result in op.results)
            if is_unused and (op in shared or isinstance(op, _ONLY_COMPUTE)):
                op.detach()
                op.erase()
        return self.region


_ONLY_COMPUTE = (
    *(arith.CmpiOp, arith.CmpfOp, arith.SelectOp, arith.XOrIOp, arith.IndexCastOp),
    *(arith.ExtUIOp, arith.ExtSIOp, arith.TruncIOp, obj.SameOp, obj.InstanceOfOp, obj.IsArrayOp),
    obj.GetConstantOp,
)
