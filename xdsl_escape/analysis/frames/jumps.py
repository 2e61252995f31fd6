"""Finds the *jumps*: the tail calls within cycles, which LLVM makes without a new frame.

    %next = obj.alloc @State               as a slot, it would have to outlast the call
    %r = func.call @step(%next)
    func.return %r

Such a call stops being a jump if work is added after it, if the address of a slot is taken on any
path to it, or if it gets more arguments or results than there are registers for.
"""

from collections.abc import Sequence
from functools import cached_property

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FunctionType, MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.traits import is_side_effect_free
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment
from xdsl_escape.analysis.frames._cycles import CallCycles, runs_unknown_code
from xdsl_escape.analysis.frames.pressure import limit_for
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Branches, Exits, Yields
from xdsl_escape.support.graphs import post_order

BEFORE_A_JUMP = "a tail call would stop being a jump"

# The fewest that any target has, which is x86-64. LLVM returns more there than C does.
_INTEGER_ARGUMENTS, _FLOAT_ARGUMENTS = 6, 8
_INTEGER_RESULTS, _FLOAT_RESULTS = 3, 2

# LLVM turns `return x + f(y)` within `f` into a loop with an accumulator.
_ACCUMULATING = (arith.AddiOp, arith.MuliOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp)

_NO_WORK = (
    v.Computes | v.Nothing | v.NamesConstant | v.Selects | v.Compares | v.MarksCold | v.Returns
) | (Branches | Yields | Exits)


class Jumps:
    """The jumps of one function. In doubt, a call counts as a jump."""

    def __init__(self, graph: FlowGraph, calls: CallGraph, cycles: CallCycles):
        self._graph, self._calls, self._cycles = graph, calls, cycles
        self.calls: dict[Operation, Segment] = {}
        function = graph.root.parent
        self._function = function if isinstance(function, FuncOp) else None
        self._is_stacked = self._function is not None and cycles.is_stacked(self._function)
        for segment in graph.segments if self._is_stacked else ():
            last = next((op for op in reversed(segment.ops) if not self._is_free(op)), None)
            if last is not None and self._may_come_back(last) and self._is_last(last, segment):
                self.calls[last] = segment

    @cached_property
    def leading(self) -> set[Segment]:
        """The segments from which control can get to a jump."""
        return set(post_order(self.calls.values(), Segment.predecessors))

    def would_lose(self, call: Operation) -> bool:
        """Returns whether the call is a jump that one more argument could spoil."""
        if call not in self.calls or self._callee(call) is self._function:
            return False
        return not _fit(call.operand_types, _INTEGER_ARGUMENTS - 1, _FLOAT_ARGUMENTS)

    def allows(self, call: Operation, signature: FunctionType, *, is_draft: bool) -> bool:
        """Returns whether the call may take the signature. A draft must pass `are_kept_in` too."""
        if not self._is_stacked:
            return True
        inputs, outputs = signature.inputs.data, signature.outputs.data
        if call in self.calls and not is_draft:
            return outputs == tuple(call.result_types) and _fit_in_registers(inputs, outputs)
        # What the registers do not take lies in the caller's frame.
        before = sum(map(_words_of, (*call.operand_types, *call.result_types)))
        return sum(map(_words_of, (*inputs, *outputs))) <= limit_for(before)

    def are_kept_in(self, copy: Region) -> bool:
        """Returns whether the jumps survive in a copy whose calls have new signatures."""
        if not self.calls:
            return True
        after = Jumps(FlowGraph(copy), self._calls, self._cycles)
        return after._count_others(in_registers=True) <= self._count_others(in_registers=False)

    def _count_others(self, *, in_registers: bool) -> int:
        """Returns how many calls may come back, and are no jumps.

        With `in_registers`, a jump to another function counts too unless its values fit in them.
        """

        def is_jump(call: Operation) -> bool:
            is_sure = not in_registers or self._callee(call) is self._function
            fits = is_sure or _fit_in_registers(call.operand_types, call.result_types)
            return call in self.calls and fits

        return sum(self._may_come_back(op) and not is_jump(op) for op in self._graph.meanings)

    def _callee(self, op: Operation) -> Callee | None:
        return self._calls.callee(op, self._graph.meanings[op])

    def _may_come_back(self, op: Operation) -> bool:
        if self._graph.meanings[op] is None:
            return not op.regions and runs_unknown_code(op)
        callee, function = self._callee(op), self._function
        return bool(callee and function and self._cycles.may_come_back(function, callee))

    def _may_become_a_loop(self, call: Operation) -> bool:
        """Returns whether inlining may yet make this a call to the function itself."""
        callee, function = self._callee(call), self._function
        if callee is None or function is None or len(call.results) != 1:
            return False
        targets = [callee] if isinstance(callee, FuncOp) else callee.functions
        return any(self._cycles.share_a_cycle(function, target) for target in targets)

    def _is_free(self, op: Operation) -> bool:
        """Returns whether the op only computes or branches, and so need not follow a call."""
        if (meaning := self._graph.meanings[op]) is None:
            return not op.regions and is_side_effect_free(op)
        return isinstance(meaning, _NO_WORK)

    def _is_last(self, call: Operation, segment: Segment) -> bool:
        """Returns whether the function goes straight on to return what the call gives."""
        carried: list[SSAValue] = list(call.results)
        ops, seen = segment.ops[segment.ops.index(call) + 1 :], {segment}
        while True:
            for op in ops:
                if not self._is_free(op):
                    return False
                if isinstance(self._graph.meanings[op], v.Returns):
                    if list(op.operands) == carried or not op.operands:
                        return True
                    return self._may_become_a_loop(call) and not carried[0].uses
                if op.results and any(operand in carried for operand in op.operands):
                    if not (isinstance(op, _ACCUMULATING) and self._may_become_a_loop(call)):
                        return False
                    carried = [op.results[0]]
            successors = segment.successors()
            if len(successors) != 1 or not segment.edges or successors[0] in seen:
                return False
            (edge,), (segment,) = segment.edges, successors
            names = dict(zip(edge.sender.values, segment.parameters, strict=False))
            carried = [names.get(value, value) for value in carried]
            ops = segment.ops
            seen.add(segment)


def _fit_in_registers(arguments: Sequence[Attribute], results: Sequence[Attribute]) -> bool:
    arguments_fit = _fit(arguments, _INTEGER_ARGUMENTS, _FLOAT_ARGUMENTS)
    return arguments_fit and _fit(results, _INTEGER_RESULTS, _FLOAT_RESULTS)


def _words_of(type: Attribute) -> int:
    """Returns the words that a value takes. A buffer travels as its whole descriptor."""
    return 3 + 2 * type.get_num_dims() if isa(type, MemRefType) else 1


def _fit(types: Sequence[Attribute], integers: int, floats: int) -> bool:
    own_floats = sum(isinstance(type, AnyFloat) for type in types)
    return own_floats <= floats and sum(map(_words_of, types)) - own_floats <= integers
