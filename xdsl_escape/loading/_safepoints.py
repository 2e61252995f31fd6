"""Gives a frame a way out after each call that may load a module, and the code to go on in.

    %v = func.call @poll()                   %v = func.call @poll()
    func.call @use(%p, %v)         =>        %valid = obj.load_global @valid
                                             obj.guard %valid else {
                                               %r = func.call @resume(%p, %v)     // declared
                                               obj.exit %r
                                             }
                                             func.call @use(%p, %v)

The guards go in before any pass runs. To the passes `@resume` is unknown code on a cold path, so
they rebuild, move and lock again whatever it is given, as at any other exit. Its body is the rest
of the function, which is cut from the source when a frame first needs it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, cf, func, llvm
from xdsl.dialects.builtin import FunctionType, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.dialects import obj
from xdsl_escape.loading._source import Function
from xdsl_escape.rewrite.builder import Constants, inserting
from xdsl_escape.rewrite.control import flatten
from xdsl_escape.rewrite.editing import erase_unreachable_blocks, split_after
from xdsl_escape.rewrite.functions import clone
from xdsl_escape.rewrite.loop_nests import lower_loop_nests
from xdsl_escape.rewrite.ssa import SSAUpdater
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.graphs import nested_ops

VALID = "(valid)"
"""The flag that every guard tests. Once the passes have run, each function gets one of its own."""

_CONSTANTS = (arith.ConstantOp, obj.NullOp)


class Safepoint(NamedTuple):
    function: Function
    call: Operation


class FlatBody:
    """A function as a graph of blocks, where a frame's state at a call is just its live values."""

    def __init__(self, function: Function):
        self._op, self._copies = clone(function.op)
        # What an op means depends on the symbols that it names.
        Rewriter.insert_op(self._op, InsertPoint.before(function.op))
        try:
            flatten(self._op.body)
            if any(self._copies[call].parent_op() is not self._op for call in function.calls):
                lower_loop_nests(self._op)
                flatten(self._op.body)
            graph = FlowGraph(self._op.body)
        finally:
            self._op.detach()
        calls = (self._copies[call] for call in function.calls)
        following = {call.next_op: call for call in calls if call.next_op is not None}
        self._live = {
            following[op]: list(filter(self._is_state, live))
            for op, live in Liveness(graph, lambda _: True).live_before(following)
        }
        self._saves_the_stack = any(isinstance(op, llvm.StackSaveOp) for op in graph.meanings)

    def _is_state(self, value: SSAValue) -> bool:
        # No edge defines the counter of a loop that is still a region, so it seems live before.
        is_flat = value.owner.parent_op() is self._op
        return is_flat and not isinstance(value.owner, _CONSTANTS)

    def copy(
        self, resumptions: Mapping[Operation, str]
    ) -> tuple[func.FuncOp, dict[Operation, Operation], dict[Operation, obj.GuardOp]]:
        """Returns a copy, the copy of each op of the source, and the guard after each of the calls.

        A call has none if nothing can follow it but a return, so a tail call stays one.
        """
        function, copies = clone(self._op)
        values = dict(zip(_values_of(self._op), _values_of(function), strict=True))
        guards: dict[Operation, obj.GuardOp] = {}
        for original, resume in resumptions.items():
            call = self._copies[original]
            if (around := call.parent_op()) is not self._op or self._saves_the_stack:
                name = around.name if around and around is not self._op else "a llvm.stacksave"
                raise UserError(f"a call that may load a module cannot be within {name}", call)
            if call in self._live and not _is_tail_call(call):
                live = [values[value] for value in self._live[call]]
                guards[original] = _guard(copies[call], resume, live, function.function_type)
        kept = {op: copies[flat] for op, flat in self._copies.items() if flat in copies}
        return function, kept, guards


def resumption_of(guard: obj.GuardOp) -> func.CallOp:
    call = guard.body.blocks[0].first_op
    assert isinstance(call, func.CallOp)
    return call


def start_after(guard: obj.GuardOp, function: func.FuncOp) -> None:
    """Makes the function take what the guard's exit gives, and start behind the guard."""
    live, rest = resumption_of(guard).operands, split_after(guard)
    assert guard.parent is not None
    guard.parent.add_op(cf.BranchOp(rest))
    entry = Block(arg_types=[value.type for value in live])
    constants = [op for op in nested_ops(function) if isinstance(op, _CONSTANTS)]
    for op in constants:
        op.detach()
    entry.add_ops([*constants, cf.BranchOp(rest)])
    function.body.insert_block(entry, 0)
    function.function_type = FunctionType.from_lists(
        entry.arg_types, function.function_type.outputs.data
    )
    function.arg_attrs = None
    _repair(function.body, dict(zip(live, entry.args, strict=True)))


def _repair(body: Region, arriving: Mapping[SSAValue, SSAValue]) -> None:
    """Restores SSA form, where each value that is live at the start now has two definitions."""
    graph, constants = FlowGraph(body), Constants()
    updater, start = SSAUpdater(graph, constants), graph.segments[0]
    defined: dict[SSAValue, Segment] = {
        value: graph.segment_of[op] for op in graph.meanings for value in op.results
    }
    for segment in graph.segments:
        entering = (*segment.parameters, *filter(segment.defines_on_entry, segment.block.args))
        defined |= dict.fromkeys(entering, segment)
    for value, argument in arriving.items():
        argument.name_hint = value.name_hint
        updater.assigned[start][value] = argument
        if value in defined:
            updater.assigned[defined[value]][value] = value

    def reaching(value: SSAValue, user: Operation) -> SSAValue:
        segment, home = graph.segment_of[user], defined.get(value)
        if home is segment or home is start:
            return value
        if value in arriving:
            return updater.at_start(segment, value)
        if home is not None and graph.dominators.dominates(home, segment):
            return value
        return constants.blank(value.type, zeroed=True)  # It is only sent where nothing reads it.

    for op in graph.meanings:
        # The graph does not enter a body such as a `linalg.generic`'s, whose op uses what it does.
        renamed = {value: reaching(value, op) for value in (*op.operands, *graph.uses(op))}
        is_entered = isinstance(graph.meanings[op], RunsRegions)
        for user in [op] if is_entered else nested_ops(op):
            user.operands = [renamed.get(value, value) for value in user.operands]
    erase_unreachable_blocks(graph)
    updater.resolve()
    assert body.parent is not None
    constants.place(InsertPoint.at_start(start.block), body.parent.location)


def _guard(
    call: Operation, resume: str, live: Sequence[SSAValue], type: FunctionType
) -> obj.GuardOp:
    with inserting(InsertPoint.after(call), call.location) as builder:
        is_valid = builder.insert(obj.LoadGlobalOp(VALID, i1)).result
        exit = builder.nested()
        results = exit.insert(func.CallOp(resume, live, type.outputs.data)).results
        # This changes nothing, but once it is inlined it sends the caller straight to its own exit.
        exit.insert(obj.StoreGlobalOp(builder.boolean(False), VALID))
        exit.insert(obj.ExitOp(*results))
        return builder.insert(obj.GuardOp(is_valid, Region(Block(exit.ops))))


def _is_tail_call(call: Operation) -> bool:
    end = call.next_op
    if isinstance(end, cf.BranchOp):
        seen = set[Block]()
        while isinstance(end, cf.BranchOp) and end.successor not in seen:
            seen.add(end.successor)
            end = end.successor.first_op
    return isinstance(end, func.ReturnOp)


def _values_of(function: func.FuncOp) -> list[SSAValue]:
    values: list[SSAValue] = []
    for op in nested_ops(function):
        values += op.results
        values += (arg for region in op.regions for block in region.blocks for arg in block.args)
    return values
