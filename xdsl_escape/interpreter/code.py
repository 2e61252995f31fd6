"""The form in which a function runs: segments of steps over a list of registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.dialects import func
from xdsl.ir import Operation

from xdsl_escape.interpreter.behaviour import Reader, Registers, Step

Leave: TypeAlias = Callable[[Registers], "BasicBlock | Call | Return | Throw"]


@dataclass(slots=True, eq=False)
class BasicBlock:
    """A run of steps without control flow. Blocks are cut at each call and each op with regions."""

    steps: list[Step] = field(default_factory=list[Step])
    ops: list[Operation] = field(default_factory=list[Operation])
    """The op of each step and, last, that of `leave`."""
    leave: Leave = field(init=False)


@dataclass(frozen=True, slots=True)
class Call:
    callee: Callable[[Registers], func.FuncOp]
    arguments: Reader
    results: slice
    resume: BasicBlock
    unwind: BasicBlock
    """Where the caller goes on if the callee throws."""


@dataclass(frozen=True, slots=True)
class Return:
    results: Reader


@dataclass(frozen=True, slots=True)
class Throw:
    """The end of a call by the machine's exception."""


@dataclass(frozen=True, slots=True)
class Code:
    entry: BasicBlock
    locals: Registers
    """The registers of a fresh frame that follow the arguments, with constants in place."""
    frame_life: int | None
    """The register for the lifetime of the frame's `memref.alloca` buffers, if it has any."""
    stack_objects: Sequence[int]
    """The registers that ops with a stack placement write."""
