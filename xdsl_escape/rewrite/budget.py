"""The limit on how much code a pass may add. A pass that reaches it does without."""

from __future__ import annotations

from xdsl_escape.analysis.manager import Analyses


class GrowthBudget:
    def __init__(self, size: int, percent: int, *, smallest: int):
        """It allows `percent` of `size` ops. Smaller code may grow as if it had `smallest` ops."""
        self.limit = max(size, smallest) * percent // 100
        self.spent = 0

    @staticmethod
    def of_module(analyses: Analyses, percent: int) -> GrowthBudget:
        """Returns a budget for new functions."""
        return GrowthBudget(analyses.inventory.size_of(analyses.module), percent, smallest=1000)

    def affords(self, ops: int, share: float = 1) -> bool:
        """Returns whether so many more ops stay within this share of the limit."""
        return ops <= 0 or self.spent + ops <= self.limit * share
