"""Decides whether one call is to be inlined, and if not, says why."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.functions import is_no_inline, is_public
from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes.obj_inline._plan.bodies import Body, ancestors, survey
from xdsl_escape.passes.obj_inline._plan.cycles import InliningCycles, depth_of
from xdsl_escape.passes.obj_inline._plan.frequencies import TRIPS, Frequencies
from xdsl_escape.passes.obj_inline._plan.ledger import Ledger

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_inline import ObjInlinePass

# xDSL's parser overflows Python's stack at about 140 levels.
_DEEPEST_NESTING = 64
# Each edit has the whole caller analysed again, so it grows large only for allocations in loops,
# and largest by callees that then go.
_LARGEST_CALLER, _LARGEST_HOT_CALLER, _LARGEST_ONLY_CALLER = 300, 1000, 3000
# Every activation of a recursive function pays for its whole frame.
_MOST_FRAME_CELLS, _MOST_RECURSIVE_FRAME_CELLS = 8192, 16
# The rest of the budget is kept for calls that free something.
_SHARE_FOR_SMALL_CALLEES = 0.1
# The rest is kept for small ones that free something, which come to light in later rounds.
_SHARE_FOR_LARGE_CALLEES = 0.6
_ALLOWANCE_FOR_CHURN = 4


class DirectCall(NamedTuple):
    op: CallOp
    caller: FuncOp
    callee: FuncOp


class InliningPolicy:
    def __init__(
        self,
        options: ObjInlinePass,
        analyses: Analyses,
        cycles: InliningCycles,
        ledger: Ledger,
        frequencies: Frequencies,
    ):
        self._options = options
        self._cycles = cycles
        self._ledger = ledger
        self._bodies: dict[FuncOp, Body] = {}
        self._frame_cells: dict[FuncOp, int] = {}
        self._analyses = analyses
        # Callers go first, so a small function that leads to much code must not pass for small.
        self._full_sizes: dict[FuncOp, int] = {}
        for function in cycles.callees_first:
            small = (to for to in cycles.direct[function] if self._is_small(to))
            size = ledger.sizes.get(function, 0)
            self._full_sizes[function] = size + sum(self._full_sizes[to] - 2 for to in small)
        self._too_rare = self._rarest_small_calls(frequencies)
        self._slow_paths = set(self._cold_calls_of_small_functions(frequencies))

    def is_worthwhile_anyway(self, call: DirectCall) -> bool:
        """Returns whether to inline the call without asking what that would free."""
        ledger, size = self._ledger, self._ledger.sizes[call.callee]
        if ledger.is_named_once(call.callee):
            together = ledger.sizes[call.caller] + size
            wanted = size <= self._options.max_size or together <= self._options.max_freeing_size
            wanted = wanted and call.op not in self._slow_paths
        else:
            wanted = (
                self._is_small(call.callee)
                and call.op not in self._too_rare
                and ledger.budget.affords(size - 2, _SHARE_FOR_SMALL_CALLEES)
            )
        return wanted and self._prohibition(call) is None and self._obstacle(call) is None

    def refusal(self, call: DirectCall, allocations: float, *, churns: bool) -> str | None:
        """Returns why not to inline a call that keeps an allocation alive, or None to inline it."""
        if (prohibition := self._prohibition(call)) is not None:
            return prohibition
        options, size = self._options, self._ledger.sizes[call.callee]
        is_moved, is_large = self._ledger.is_named_once(call.callee), size > options.max_size
        if not is_moved:
            allowance = options.max_freeing_size * (_ALLOWANCE_FOR_CHURN if churns else 1)
            if is_large and size > allowance:
                return f"it has {size} ops, and max-freeing-size is {options.max_freeing_size}"
            share = _SHARE_FOR_LARGE_CALLEES if is_large else 1
            if not self._ledger.budget.affords(size - 2, share):
                return f"the module would grow past max-growth={options.max_growth}"
        largest = _LARGEST_CALLER
        if churns or allocations >= TRIPS:
            largest = _LARGEST_ONLY_CALLER if is_moved or churns else _LARGEST_HOT_CALLER
        largest = max(largest, options.max_freeing_size)
        if is_large and self._ledger.sizes[call.caller] + size > largest:
            return f"the caller would have more than {largest} ops"
        return self._obstacle(call)

    def body(self, function: FuncOp) -> Body:
        if function not in self._bodies:
            self._bodies[function] = survey(function)
        return self._bodies[function]

    def is_sound(self, root: Region | None) -> bool:
        return root is not None and self._analyses.is_sound(root)

    def note_edit(self, function: FuncOp, added_frame_cells: int = 0) -> None:
        self._bodies.pop(function, None)
        if added_frame_cells:
            self._frame_cells[function] += added_frame_cells

    def _rarest_small_calls(self, frequencies: Frequencies) -> set[Operation]:
        """Returns the small calls that are cold, or for which more frequent ones leave no room."""
        rarest: set[Operation] = set()
        growth, budget = 0, self._ledger.budget
        for op, frequency in sorted(frequencies.of_calls.items(), key=lambda call: -call[1]):
            callee = self._cycles.callee_of(op)
            if callee is not None and self._is_small(callee):
                growth += 0 if self._ledger.is_named_once(callee) else self._full_sizes[callee] - 2
                if not frequency or not budget.affords(growth, _SHARE_FOR_SMALL_CALLEES):
                    rarest.add(op)
        return rarest

    def _cold_calls_of_small_functions(self, frequencies: Frequencies) -> Iterator[Operation]:
        """Yields the calls whose callee would make a fast path too large for its own callers."""
        for function, size in self._ledger.sizes.items():
            if size > self._options.max_size or not frequencies.of_function(function):
                continue
            if not is_public(function) and (graph := self._analyses.graph_of(function.body)):
                yield from (op for op, segment in graph.calls.items() if segment.cold)

    def _is_small(self, function: FuncOp) -> bool:
        if function not in self._full_sizes or self._cycles.is_recursive_method(function):
            return False
        if function in self._cycles.breakers or is_no_inline(function):
            return False
        size = max(self._full_sizes[function], self._ledger.sizes.get(function, 0))
        return size <= self._options.max_size

    def _prohibition(self, call: DirectCall) -> str | None:
        if is_no_inline(call.callee) or "no_inline" in call.op.attributes:
            return "it is marked no_inline"
        if call.callee is call.caller or call.callee in self._cycles.breakers:
            return "it is recursive"
        limit = self._options.max_recursion
        if self._cycles.is_recursive(call.callee) and depth_of(call.op) >= limit:
            return f"it may be recursive, and max-recursion is {limit}"
        return None

    def _obstacle(self, call: DirectCall) -> str | None:
        op, caller, callee = call
        body, root = self.body(callee), root_of(op)
        if body.obstacle is not None:
            return body.obstacle
        if not self.is_sound(root) or not self.is_sound(call.callee.body):
            return "the code is not in SSA form"
        is_flat = not body.nesting and call.callee.body.first_block is call.callee.body.last_block
        if not is_flat and len(ancestors(call.op)) + body.nesting >= _DEEPEST_NESTING:
            return f"regions would be nested more than {_DEEPEST_NESTING} deep"
        if not body.affine_symbols.stay_valid_at(call.op, call.callee):
            return "its affine ops would have operands that are no valid symbols"
        frames = self._analyses.frames
        if why := frames.obstacle_to_inlining(caller, callee, body.frame_cells, self._analyses):
            return why
        if not body.frame_cells:
            return None
        if root is not call.caller.body:
            # Such a region may run on several threads at once, which would share the one frame.
            return "it uses its frame, and the call is inside an op that has no model"
        if call.caller not in self._frame_cells:
            self._frame_cells[call.caller] = self.body(call.caller).frame_cells
        recursive = frames.cycles.is_stacked(call.caller)
        limit = _MOST_RECURSIVE_FRAME_CELLS if recursive else _MOST_FRAME_CELLS
        if self._frame_cells[call.caller] + body.frame_cells > limit:
            return f"the caller's frame would have more than {limit} cells"
        return None
