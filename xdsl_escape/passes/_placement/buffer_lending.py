"""Moves a callee's buffers up to the loop that calls it, in a module that frees no buffer.

    %a, %b = func.call @f(%x)       =>      %a = memref.alloc(%n)      and its scratch buffers too
                                            %b = memref.alloc(%n)
                                            func.call @f.lent(%x, %a, %b)

There each can get a slot or a spare. A lent buffer is not returned, as MLIR's deallocation would
copy it. Where buffers are freed, holding one for the whole call could raise the peak, so pools
serve them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from xdsl.dialects import memref
from xdsl.dialects.builtin import ArrayAttr, FunctionType
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import call_sites
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._placement.sure_allocations import SureAllocation, sure_allocations
from xdsl_escape.rewrite.builder import inserting_before
from xdsl_escape.rewrite.dispatch import call_like
from xdsl_escape.rewrite.editing import give_results
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.rewrite.specialiser import (
    Specialised,
    Specialiser,
    Variant,
    add_argument,
)
from xdsl_escape.semantics.memref import frees_a_buffer
from xdsl_escape.semantics.vocabulary import Allocates, Returns
from xdsl_escape.support.graphs import post_order

_T = TypeVar("_T")

# Each round moves buffers up by one call.
_MOST_ROUNDS = 8
_MOST_ARGUMENTS = 32


@dataclass(frozen=True)
class _Loan:
    buffers: Sequence[SureAllocation] = ()
    returns: Sequence[Operation] = ()
    results: Mapping[int, int] = field(default_factory=dict[int, int])
    """The number of the buffer that each of some results is."""


def lend_buffers(analyses: Analyses, pass_name: str, max_growth: int, slot_bytes: int = -1) -> None:
    """A scratch buffer of up to `slot_bytes` is left for its own function's frame."""
    graphs = filter(None, map(analyses.graph_of, analyses.roots))
    has_buffers = any(memref.AllocOp in map(type, graph.meanings) for graph in graphs)
    if has_buffers and not analyses.has(frees_a_buffer):
        for _ in range(_MOST_ROUNDS):
            if not _lend_once(analyses, pass_name, max_growth, slot_bytes):
                break


def _lend_once(analyses: Analyses, pass_name: str, max_growth: int, slot_bytes: int) -> bool:
    candidates = (f for f in analyses.functions if f not in analyses.recursion.cycles)
    analysed = {f: e for f in candidates if (e := analyses.program.of(f.body)) is not None}
    wanted = _repeated_calls(analysed)

    @cache
    def loan_to(callee: FuncOp) -> _Loan:
        escapes = analysed[callee]
        has_jumps = analyses.frames.jumps(escapes.graph).calls
        return _Loan() if has_jumps else _plan_loan(callee, escapes, slot_bytes)

    specialiser, copies = Specialiser(analyses, max_growth), dict[FuncOp, FuncOp]()
    for callee in dict.fromkeys(to for calls in wanted.values() for to in calls.values()):
        if loan_to(callee).buffers and specialiser.affords(variant := Variant(callee.body, "lent")):
            copy = specialiser.copy(variant, "lent")
            _borrow(copy, loan_to(callee), pass_name)
            copies[callee] = copy.function
    edited = [caller for caller, calls in wanted.items() if copies.keys() & calls.values()]
    for call, callee in (one for caller in edited for one in wanted[caller].items()):
        if callee in copies:
            _lend(call, callee, copies[callee], loan_to(callee))
    for caller in edited:
        # The size of a result that the next call takes is now known here.
        simplify(caller.body)
    specialiser.finish(caller.body for caller in edited)
    return bool(copies)


def _repeated_calls(
    analysed: Mapping[FuncOp, FunctionEscapes],
) -> dict[FuncOp, dict[Operation, FuncOp]]:
    """Returns the calls that are in a loop, or in a function that such a call leads to."""
    every: dict[FuncOp, dict[Operation, FuncOp]] = {
        caller: {
            call.op: call.callee
            for call in call_sites(escapes.points_to)
            if isinstance(call.op, CallOp) and call.callee in analysed
        }
        for caller, escapes in analysed.items()
    }

    def in_loops(caller: FuncOp) -> dict[Operation, FuncOp]:
        graph = analysed[caller].graph
        looping = graph.loop_forest.innermost
        return {op: to for op, to in every[caller].items() if graph.segment_of[op] in looping}

    direct = {caller: in_loops(caller) for caller in every}
    callees = (callee for calls in direct.values() for callee in calls.values())
    return direct | {f: every[f] for f in post_order(callees, lambda f: every[f].values())}


def _plan_loan(function: FuncOp, escapes: FunctionEscapes, slot_bytes: int) -> _Loan:
    graph, points_to = escapes.graph, escapes.points_to
    if thrown_position(function) is not None:
        return _Loan()

    returns = [op for op, meaning in graph.meanings.items() if isinstance(meaning, Returns)]

    def is_returned_otherwise(op: memref.AllocOp) -> bool:
        """A result that is a view of a lent buffer, or only may be one, would be copied."""
        columns = zip(*(end.operands for end in returns), strict=True)
        others = (value for column in columns if set(column) != {op.memref} for value in column)
        return any(points_to.objects_of(value) & points_to.made[op] for value in others)

    def gains(op: Operation) -> bool:
        meaning, node = graph.meanings[op], points_to.made[op]
        assert isinstance(meaning, Allocates)
        has_a_slot = meaning.shape is not None and meaning.shape.bytes <= slot_bytes
        return not node & points_to.exposed and bool(node & points_to.outlasting or not has_a_slot)

    sure = sure_allocations(graph, function.body.blocks[0], function.args.__contains__)
    room = max(_MOST_ARGUMENTS - len(function.args), 0)
    buffers = [one for one in sure if gains(one.op) and not is_returned_otherwise(one.op)][:room]
    results = {
        position: number
        for number, one in enumerate(buffers if returns else ())
        for position in range(len(function.function_type.outputs))
        if all(op.operands[position] is one.op.memref for op in returns)
    }
    return _Loan(buffers, returns, results)


def _borrow(copy: Specialised, loan: _Loan, pass_name: str) -> None:
    function = copy.function
    for op in (copy[one.op] for one in loan.buffers):
        record(Remark(op, pass_name, True, "is built in memory that its caller provides"))
        give_results(op, [add_argument(function, op.results[0].type, "lent")])

    def kept(items: Iterable[_T]) -> list[_T]:
        return [item for position, item in enumerate(items) if position not in loan.results]

    for op in map(copy.__getitem__, loan.returns):
        op.operands = kept(op.operands)
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    function.function_type = FunctionType.from_lists(inputs, kept(outputs))
    if function.res_attrs is not None:
        attributes = kept(function.res_attrs)
        function.res_attrs = ArrayAttr(attributes) if attributes else None


def _lend(call: Operation, callee: FuncOp, copy: FuncOp, loan: _Loan) -> None:
    names: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands, strict=True))
    with inserting_before(call) as builder:
        buffers = [one.copy(builder, names).memref for one in loan.buffers]
        others = iter(builder.insert(call_like(call, copy, [*call.operands, *buffers])).results)
    positions = range(len(call.results))
    give_results(
        call,
        [buffers[loan.results[at]] if at in loan.results else next(others) for at in positions],
    )
