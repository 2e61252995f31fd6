"""Surveys what a function's own code says about copying it into another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeGuard

from xdsl.dialects import func, llvm, memref, scf
from xdsl.ir import Block, Operation, Region
from xdsl.traits import SymbolTable

from xdsl_escape.analysis.cfg.loops import LoopForest
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_inline._plan._affine_symbols import AffineSymbols
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Placement, Unreachable
from xdsl_escape.support.graphs import children

# These run a region at most once each time that they run themselves.
_NOT_LOOPS = (scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp, obj.GuardOp, obj.ScopeOp)
# An `obj.copy stack` has room for the largest class. This is a guess at that.
_CELLS_OF_A_COPY = 16

FRAME_OPS = (memref.AllocaOp, llvm.AllocaOp)


@dataclass
class Body:
    affine_symbols: AffineSymbols = field(default_factory=AffineSymbols)
    nesting: int = 0
    frame_cells: int = 0
    """The number of cells in its stack objects and allocas."""
    allocas: list[Operation] = field(default_factory=list[Operation])
    """The allocas that give one buffer of a fixed size per call, which a caller can hoist."""
    obstacle: str | None = None
    """The reason why it cannot be inlined anywhere, if there is one."""


def survey(function: func.FuncOp) -> Body:
    body = Body()
    for block in function.body.blocks:
        last = block.last_op
        if last is None or not (last.successors or _leaves_for_good(last)):
            body.obstacle = "it ends in a terminator that has no model"
    looping: dict[Region, set[Block]] = {}
    pending = [(op, 0) for op in reversed(children(function))]
    while pending:
        op, depth = pending.pop()
        body.nesting = max(body.nesting, depth)
        if op.regions:
            pending += ((inner, depth + 1) for inner in reversed(children(op)))
        body.affine_symbols.note(op)
        if "sym_name" in op.properties or "sym_name" in op.attributes:
            body.obstacle = "it defines a symbol"
        elif isinstance(op, FRAME_OPS):
            _add_alloca(body, op, looping)
        elif isinstance(meaning := describe(op), Allocates | Clones):
            shape = meaning.shape if isinstance(meaning, Allocates) else None
            if meaning.placement is Placement.STACK:
                body.frame_cells += _CELLS_OF_A_COPY if shape is None else max(shape.size, 1)
    return body


def _leaves_for_good(terminator: Operation) -> bool:
    is_exit = isinstance(terminator, func.ReturnOp | obj.ExitOp)
    return is_exit or isinstance(describe(terminator), Unreachable)


def _add_alloca(body: Body, op: Operation, looping: dict[Region, set[Block]]) -> None:
    """Adds an alloca, or an obstacle if it would pile up in a caller's loop."""
    meaning, runs_once = describe(op), True
    for inner, parent in pairwise([op, *ancestors(op)]):
        block, region = inner.parent, inner.parent_region()
        assert region is not None
        if isinstance(parent, memref.AllocaScopeOp):
            return
        if region not in looping:
            looping[region] = set(LoopForest.of_blocks(region).innermost)
        runs_once &= block not in looping[region] and isinstance(parent, (*_NOT_LOOPS, func.FuncOp))
    if runs_once and not op.operands and isinstance(meaning, Allocates) and meaning.shape:
        body.allocas.append(op)
        body.frame_cells += max(meaning.shape.size, 1)
    else:
        body.obstacle = "its allocas would not be freed until the caller returns"


def is_call(op: Operation) -> TypeGuard[func.CallOp | obj.InvokeOp]:
    return type(op) is func.CallOp or type(op) is obj.InvokeOp


def calls_among(ops: Iterable[Operation]) -> Iterator[func.CallOp | obj.InvokeOp]:
    """Yields the calls at any depth, except within another function or symbol table."""
    pending = list(ops)[::-1]
    while pending:
        op = pending.pop()
        if is_call(op):
            yield op
        elif op.regions and not _starts_a_scope(op):
            pending += reversed(children(op))


def _starts_a_scope(op: Operation) -> bool:
    return isinstance(op, func.FuncOp) or op.has_trait(SymbolTable, value_if_unregistered=False)


def ancestors(op: Operation) -> list[Operation]:
    """Returns the ops around this one, from the innermost out to its function."""
    found: list[Operation] = []
    while not isinstance(op, func.FuncOp) and (parent := op.parent_op()) is not None:
        found.append(op := parent)
    return found


def is_in_cold_region(op: Operation) -> bool:
    """Returns whether the op looks cold, for code that has no flow graph yet."""
    around = (op, *ancestors(op))
    starts = (outer.parent.first_op for outer in around[:-1] if outer.parent is not None)
    is_in_guard = any(isinstance(outer, obj.GuardOp) for outer in around)
    return is_in_guard or any(isinstance(start, obj.ColdOp) for start in starts)
