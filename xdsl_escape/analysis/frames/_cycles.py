"""Finds the *stacked* functions: those in a call cycle, of which the stack may hold many.

    func.func private @visit_child(i64)       in C, and it calls @visit
    func.func @visit(%n: i64) { func.call @visit_child(%n) }

Unknown code may call back, so all the functions that lead to it count as one cycle. A *helper* is
in no cycle, but inlining could make its frame part of one that is.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from xdsl.dialects import llvm
from xdsl.dialects.builtin import UnregisteredOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_escape.analysis.calls.functions import is_defined, is_no_inline
from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import cycles_of, nested_ops, post_order

NO_CALLBACK = "obj.no_callback"
"""The attribute by which a declaration promises to call no function of the module."""

# Some of their ops have no model, but `llvm.call` is the only one that could run other code.
_PLAIN_DIALECTS = frozenset(
    {
        "affine",
        "arith",
        "builtin",
        "cf",
        "linalg",
        "llvm",
        "math",
        "memref",
        "obj",
        "scf",
        "ub",
        "vector",
    }
)


class CallCycles:
    def __init__(
        self, calls: CallGraph, functions: Sequence[FuncOp], original_of: Callable[[FuncOp], FuncOp]
    ):
        self._calls = calls
        self._functions = dict.fromkeys(functions)
        self._original_of = original_of
        cycles = enumerate(calls.cycles(functions))
        self._cycle_of = {node: index for index, cycle in cycles for node in cycle}

        @cache
        def successors(node: Callee | None) -> Sequence[Callee | None]:
            """Returns what the node calls. None stands for unknown code."""
            if node is None:
                return functions
            return [*calls.successors(node), *([None] if _leads_outside(node) else [])]

        through_unknown = (cycle for cycle in cycles_of(functions, successors) if None in cycle)
        self._open = set(next(through_unknown, ()))
        """The functions and targets that lead to unknown code."""
        self._helpers = set(self.helpers_of(filter(self.is_stacked, functions)))

    def is_stacked(self, function: FuncOp) -> bool:
        """Returns whether the function may be in a cycle, as any that a pass has made may."""
        known = self._as_known(function)
        return known in self._cycle_of or known in self._open or known not in self._functions

    def is_helper(self, function: FuncOp) -> bool:
        return self._as_known(function) in self._helpers

    def helpers_of(self, functions: Iterable[FuncOp]) -> list[FuncOp]:
        """Returns the helpers that could be inlined into these functions, callees first."""
        below = post_order(functions, self.inlinable_callees)
        return [to for to in below if isinstance(to, FuncOp) and not self.is_stacked(to)]

    def share_a_cycle(self, function: FuncOp, callee: FuncOp) -> bool:
        """Returns whether both are in one cycle that lies within the module."""
        cycle = self._cycle_of.get(self._as_known(function))
        return cycle is not None and cycle == self._cycle_of.get(self._as_known(callee))

    def may_come_back(self, function: FuncOp, callee: Callee) -> bool:
        """Returns whether this call of a stacked function may lead to it again."""
        if isinstance(callee, Targets):
            return callee.is_open or any(self.may_come_back(function, f) for f in callee.functions)
        if not is_defined(callee):
            return NO_CALLBACK not in callee.attributes
        if any(self._as_known(end) not in self._functions for end in (function, callee)):
            return self.is_stacked(callee)
        return self._as_known(callee) in self._open or self.share_a_cycle(function, callee)

    def inlinable_callees(self, caller: Callee) -> list[Callee]:
        callees = self._calls.successors(caller)
        return [to for to in callees if not (isinstance(to, FuncOp) and is_no_inline(to))]

    def _as_known(self, function: FuncOp) -> FuncOp:
        return function if function in self._functions else self._original_of(function)


def runs_unknown_code(op: Operation) -> bool:
    """Returns whether an op with no model may call a function."""
    if not _may_call(type(op)) or op.has_trait(IsTerminator, value_if_unregistered=False):
        return False
    return not is_side_effect_free(op)


def _leads_outside(node: Callee) -> bool:
    if isinstance(node, Targets):
        return node.is_open or any(map(_may_call_back, node.functions))
    for op in nested_ops(node):
        if op is node or not _may_call(type(op)):
            continue
        if isinstance(meaning := describe(op), Calls) and _may_call_back(meaning.callee):
            return True
        if meaning is None and runs_unknown_code(op):
            return True
    return False


@cache
def _may_call(op_class: type[Operation]) -> bool:
    """Returns whether such an op could call. This is much faster than describing each."""
    is_plain = op_class.dialect_name() in _PLAIN_DIALECTS
    return not is_plain or issubclass(op_class, llvm.CallOp | UnregisteredOp)


def _may_call_back(function: FuncOp) -> bool:
    return not is_defined(function) and NO_CALLBACK not in function.attributes
