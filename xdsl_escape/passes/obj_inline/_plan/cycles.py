"""Finds the functions that call themselves, for certain or as far as the hierarchy can tell.

A cycle of plain calls has *breakers*, which are never inlined. What is left of it has an end.
A cycle through an invoke may be no recursion at all, as when a filter asks a map, which asks a
range. Its methods are inlined along the objects, and each call counts the copies that it lies in.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes.obj_inline._plan.bodies import is_call
from xdsl_escape.semantics import describe
from xdsl_escape.support.graphs import cycles_of, post_order, strong_components

# It is kept in the IR, so that running the pass again does not unroll further.
_DEPTH = "obj.inline_depth"


def depth_of(call: Operation) -> int:
    depth = call.attributes.get(_DEPTH)
    return max(depth.value.data, 0) if isa(depth, IntegerAttr) else 0


def set_depth(call: Operation, depth: int) -> None:
    call.attributes[_DEPTH] = IntegerAttr(min(depth, 2**31), i64)


class InliningCycles:
    """The call cycles before any edit. Inlining and devirtualising make no new ones."""

    def __init__(self, functions: Sequence[FuncOp], analyses: Analyses):
        self._calls, original_of = analyses.program.calls, analyses.original_of
        self.direct: dict[FuncOp, list[FuncOp]] = {function: [] for function in functions}
        """The callee of each plain call."""
        self.methods: set[Callee] = set()
        """The functions that some invoke may reach."""
        # Following a receiver that stays the same never comes to an end.
        on_themselves: set[FuncOp] = set()
        edges: dict[Callee, list[Callee]] = {function: [] for function in functions}
        for function in functions:
            own = function.body.blocks[0].args
            for call in filter(is_call, analyses.inventory.of(function).ops):
                if isinstance(node := self._node(call), Targets) and node not in edges:
                    edges[node] = [to for to in node.functions if to in self.direct]
                    self.methods.update(edges[node])
                if node is not None and node in edges:
                    edges[function].append(node)
                    if isinstance(node, FuncOp):
                        self.direct[function].append(node)
                    elif call.operands[0] in own[:1] and function in node.classes:
                        on_themselves.add(function)

        roots = sorted(functions, key=lambda function: not is_public(function))
        order = post_order(roots, edges.__getitem__)[::-1]
        cycles = enumerate(cycles_of(roots, edges.__getitem__))
        self._cycle_of: dict[Callee | None, int] = {to: i for i, cycle in cycles for to in cycle}
        entries = [node for node in order if isinstance(node, FuncOp)]
        self.callees_first = post_order(entries, self.direct.__getitem__)
        rank = {function: index for index, function in enumerate(self.callees_first)}
        recursive = {
            original_of(callee)
            for caller, callees in self.direct.items()
            for callee in callees
            if rank[callee] >= rank[caller]
        } | set(map(original_of, on_themselves))
        # A copy may lie outside the cycle. To inline it in every round would unroll the recursion.
        self.breakers = {function for function in functions if original_of(function) in recursive}

    def heading_chains(self, length: int) -> set[FuncOp]:
        """Returns the functions that head a chain or a cycle of more plain calls than this."""
        heights: dict[FuncOp, int] = {}
        for function in self.callees_first:
            below = (heights.get(callee, 0) + 1 for callee in self.direct[function])
            heights[function] = max(below, default=0)
        cycles = strong_components(self.direct, self.direct.__getitem__)
        return {f for cycle in cycles for f in cycle if max(heights[f], len(cycle)) > length}

    def is_recursive(self, function: FuncOp) -> bool:
        return function in self._cycle_of

    def is_recursive_method(self, function: FuncOp) -> bool:
        return function in self._cycle_of and function in self.methods

    def may_come_back(self, call: Operation, function: FuncOp) -> bool:
        """Returns whether the call goes to the function's own cycle."""
        cycle = self._cycle_of.get(function)
        return cycle is not None and cycle == self._cycle_of.get(self._node(call))

    def callee_of(self, call: Operation) -> FuncOp | None:
        """Returns the function that the call goes to, if there is just one."""
        node = self._node(call)
        if isinstance(node, Targets):
            return node.functions[0] if len(node.functions) == 1 and not node.is_open else None
        return node

    def _node(self, call: Operation) -> Callee | None:
        return self._calls.callee(call, describe(call))
