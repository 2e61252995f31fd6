"""Ranks calls for the budget: first those that free the most allocations for each added op."""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_escape.analysis.profile import Entry, match_sites
from xdsl_escape.passes.obj_inline._plan.gains import Freed, Gains

_SHARE_THAT_IS_CHURN = 0.01


class _Basis(IntEnum):
    MEASURED = auto()
    GUESSED = auto()
    NEVER_RAN = auto()


class Rank(NamedTuple):
    basis: _Basis
    ops_per_allocation: float


class Ranking:
    def __init__(self, module: ModuleOp, profile: Sequence[Entry]):
        self._counts = match_sites(module, profile) if profile else {}
        self._total = sum(entry.allocations for entry in profile)

    def rank(self, gains: Gains, freed: Freed, size: int) -> Rank:
        if count := self._count(gains, freed):
            return Rank(_Basis.MEASURED, size / count)
        basis = _Basis.GUESSED if count is None else _Basis.NEVER_RAN
        return Rank(basis, size / gains.allocations(freed))

    def churns(self, gains: Gains, freed: Freed) -> bool:
        count = self._count(gains, freed)
        return count is not None and count > self._total * _SHARE_THAT_IS_CHURN

    def note_copies(self, copies: Mapping[Operation, Operation]) -> None:
        for old, new in copies.items() if self._counts else ():
            if old in self._counts:
                self._counts[new] = self._counts[old]

    def _count(self, gains: Gains, freed: Freed) -> int | None:
        sites = gains.sites(freed) if self._counts else ()
        counts = [self._counts[site] for site in sites if site in self._counts]
        return sum(counts) if counts else None
