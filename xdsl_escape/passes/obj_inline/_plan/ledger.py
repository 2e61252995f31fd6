"""Keeps count, edit by edit, of how large each function is and how often it is named."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_public, symbols_named_by
from xdsl_escape.analysis.inventory import weight_of
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.rewrite.budget import GrowthBudget
from xdsl_escape.support.graphs import nested_ops

# A module that has grown carries this, so that all runs of the pass share one budget.
ORIGINAL_SIZE = "obj.size_before_inlining"
_SMALLEST_MODULE = 3000


class Ledger:
    def __init__(self, analyses: Analyses, functions: Sequence[FuncOp], max_growth: int):
        module = self._module = analyses.module
        self._uses = analyses.inventory.names()
        self._private = {f.sym_name.data: f for f in functions if not is_public(f)}
        self.sizes = {f: analyses.inventory.of(f).weight - 1 for f in functions}
        """The size of each function that is still in use."""
        self._forget([name for name in self._private if not self._uses[name]])
        recorded, size = module.attributes.get(ORIGINAL_SIZE), sum(self.sizes.values())
        self._original = recorded.value.data if isa(recorded, IntegerAttr) else size
        self.budget = GrowthBudget(self._original, max_growth, smallest=_SMALLEST_MODULE)
        self.budget.spent = size - self._original

    def is_named_once(self, function: FuncOp) -> bool:
        return not is_public(function) and self._uses[function.sym_name.data] == 1

    def add(self, function: FuncOp, ops: Sequence[Operation]) -> None:
        """Counts new ops, among which those within an op must be listed too."""
        self._resize(function, weight_of(ops))
        for op in ops:
            self._uses.update(symbols_named_by(op))

    def remove(self, function: FuncOp, call: Operation) -> None:
        self._resize(function, -1)
        self.budget.spent -= self._forget(self._release(call))

    def move(self, callee: FuncOp, caller: FuncOp) -> None:
        """Counts the move of the callee's very body to its only call."""
        self.sizes[caller] += self.sizes.pop(callee)
        self._resize(caller, -1)

    def close(self) -> None:
        if self.budget.spent > 0 and ORIGINAL_SIZE not in self._module.attributes:
            self._module.attributes[ORIGINAL_SIZE] = IntegerAttr(self._original, i64)

    def _resize(self, function: FuncOp, change: int) -> None:
        self.sizes[function] += change
        self.budget.spent += change

    def _release(self, op: Operation) -> list[str]:
        """Uncounts the names that the op uses, and returns those that nothing uses any more."""
        names = list(symbols_named_by(op))
        self._uses.subtract(names)
        return [name for name in names if not self._uses[name]]

    def _forget(self, names: list[str]) -> int:
        """Drops these functions and all that only they name. Returns how many ops that saves."""
        saved = 0
        while names:
            if (function := self._private.get(names.pop())) is not None and function in self.sizes:
                saved += self.sizes.pop(function)
                for op in nested_ops(function):
                    names += self._release(op)
        return saved
