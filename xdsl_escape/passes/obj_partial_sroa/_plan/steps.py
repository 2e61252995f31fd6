"""A plan is plain data: a few kinds of step over variables, for each op and each edge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.passes.obj_partial_sroa._plan.variables import Holder, Source, VirtualSlot
from xdsl_escape.rewrite.ssa import Variable
from xdsl_escape.semantics.requirements import ErrorMessage, OfObject
from xdsl_escape.semantics.shape import Place, Shape


@dataclass(frozen=True)
class Assign:
    """Assigns in parallel: all sources are read before any variable is written."""

    values: Mapping[Holder, Source]


@dataclass(frozen=True)
class Create:
    """Marks where the original program makes the slot's object. It takes no code."""

    slot: VirtualSlot
    original: SSAValue
    is_blank: bool


@dataclass(frozen=True)
class Arm:
    condition: Source
    steps: Sequence[Step]
    cold: bool


@dataclass(frozen=True)
class Branch:
    """Runs the first arm whose condition holds, or else the last."""

    arms: Sequence[Arm]


@dataclass(frozen=True)
class Member:
    """One object of a group that is materialised together."""

    shape: Shape
    links: tuple[int | None, ...]
    """The member that each cell refers to, or None if its value is an input."""
    lock_depth: int | None
    """The lock depth, or None if it is an input that follows those for the cells."""


Recipe: TypeAlias = tuple[Member, ...]
"""A group to build. Members come after those that they refer to, except in a cycle."""


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    inputs: Sequence[Source]
    outputs: Sequence[Variable]
    slots: Sequence[VirtualSlot]

    @property
    def sites(self) -> list[Operation]:
        return [slot.site for slot in self.slots]


@dataclass(frozen=True)
class Load:
    """Reads a real object."""

    shape: Shape
    reference: Source
    place: Place
    output: Variable


@dataclass(frozen=True)
class Store:
    """Writes a real object."""

    shape: Shape
    reference: Source
    place: Place
    value: Source


@dataclass(frozen=True)
class CallMethod:
    callee: FuncOp
    arguments: Sequence[Source]
    outputs: Sequence[SSAValue]


@dataclass(frozen=True)
class Require:
    """Fails as the original op would, unless the condition holds."""

    condition: Source
    report: ErrorMessage


@dataclass(frozen=True)
class Check:
    """Tests a real object for what the original op requires of it."""

    need: OfObject
    reference: Source


@dataclass(frozen=True)
class Run:
    """Runs the original op, with real references in place of these operands."""

    op: Operation
    operands: Mapping[SSAValue, Source]


Step: TypeAlias = (
    Assign | Create | Branch | Build | Load | Store | CallMethod | Require | Check | Run
)


@dataclass(frozen=True)
class OpPlan:
    op: Operation
    steps: Sequence[Step]
    bound: Mapping[SSAValue, Source]
    """The replacements of the results that never refer to a slot, if the op goes."""
    identities: Mapping[SSAValue, Source]
    """The object that the original program gets, for each of the other results."""
    sites: Sequence[Operation]

    @property
    def keeps_op(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[-1], Run)


@dataclass(frozen=True)
class SegmentPlan:
    entry: Sequence[Step]
    ops: Sequence[OpPlan]


@dataclass(frozen=True)
class EdgePlan:
    steps: Sequence[Step]
    sent: Mapping[int, Source]
    sites: Sequence[Operation]


@dataclass(frozen=True)
class ReplacementPlan:
    segments: Mapping[Segment, SegmentPlan]
    edges: Mapping[Edge, EdgePlan]
    dropped: Mapping[Junction, Sequence[int]]
    """The positions of the parameters that are dead, or that variables take over."""
