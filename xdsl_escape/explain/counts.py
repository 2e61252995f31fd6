"""Gives each allocation of a report its counts from profiles.

What a count means depends on the pipeline that the profile was recorded with. With the report's
own, it is what is left. With none, it is how often the allocation ran. With any other, or one that
the file does not name, it is somewhere between.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.profile import CopyEntry, Entry, load_profile, pair_sites, pipeline_text
from xdsl_escape.explain._subjects import is_allocation
from xdsl_escape.explain.report import Allocation, CopyVerdict, Count, Explanation
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.graphs import nested_ops

_NOTHING = Count(0, 0)


class _PairedProfile:
    def __init__(self, path: Path, module: ModuleOp):
        self.path = path
        self.profile = load_profile(path)
        paired = pair_sites(module, self.profile.entries)
        if self.profile.entries and not paired:
            raise UserError(f"the profile {path} has no allocation of this module")
        sites = filter(is_allocation, nested_ops(module))
        self.entries = {index: paired[op] for index, op in enumerate(sites) if op in paired}
        """By the index of the allocation, which is the same in a report."""
        self.total = _sum(self.profile.entries)

    def warnings(self) -> list[str]:
        if not (strays := len(self.profile.entries) - len(self.entries)):
            return []
        have = "site that fits" if strays == 1 else "sites that fit"
        return [f"the profile {self.path} has {strays} {have} nothing here, so it may be stale"]


class Counts:
    """The profiles of one module. Make it before the pipeline runs, as that also checks them."""

    def __init__(self, module: ModuleOp, passes: Sequence[ModulePass], paths: Iterable[Path]):
        profiles, pipeline = [_PairedProfile(path, module) for path in paths], pipeline_text(passes)
        own = [paired for paired in profiles if paired.profile.pipeline == pipeline]
        others = [paired for paired in profiles if paired not in own]
        for first, second, *_ in (alike for alike in (own, others) if len(alike) > 1):
            raise UserError(
                f"cannot use both {first.path} and {second.path}: "
                "give one profile that was recorded with -p '', and one with this pipeline"
            )
        self._after, self._before = next(iter(own), None), next(iter(others), None)

    def add_to(self, report: Explanation) -> Explanation:
        if self._before is not None:
            report = _with_before(report, self._before)
        return report if self._after is None else _with_after(report, self._after)


def _with_before(report: Explanation, paired: _PairedProfile) -> Explanation:
    allocations = (
        replace(allocation, before=_sum([entry]) if (entry := paired.entries.get(index)) else None)
        for index, allocation in enumerate(report.allocations)
    )
    pipeline, warnings = paired.profile.pipeline, [*report.totals.warnings, *paired.warnings()]
    if pipeline:
        warnings.append(f"the profile {paired.path} is of another pipeline: {pipeline}")
    totals = replace(
        report.totals, before=paired.total, is_of_input=pipeline == "", warnings=tuple(warnings)
    )
    return replace(report, allocations=tuple(allocations), totals=totals)


def _with_after(report: Explanation, paired: _PairedProfile) -> Explanation:
    allocations: list[Allocation] = []
    for index, allocation in enumerate(report.allocations):
        entry = paired.entries.get(index)
        if not allocation.may_use_the_heap:
            if entry is not None and entry.allocations:
                del paired.entries[index]
            allocation = replace(allocation, after=_NOTHING)
        elif entry is not None:
            whole = [CopyEntry(name, *entry[1:]) for name in allocation.heap_ops[:1]]
            copies = _counted(allocation, paired.profile.copies.get(entry.site) or whole)
            allocation = replace(allocation, after=_sum([entry]), copies=copies)
        elif not allocation.heap_ops and not allocation.added:
            allocation = replace(allocation, after=_NOTHING)
        allocations.append(allocation)
    totals = replace(
        report.totals,
        after=paired.total,
        uncharged_bytes=max((paired.profile.heap_bytes or 0) - paired.total.bytes, 0),
        warnings=(*report.totals.warnings, *paired.warnings()),
    )
    return replace(report, allocations=tuple(allocations), totals=totals)


def _counted(allocation: Allocation, entries: Sequence[CopyEntry]) -> tuple[CopyVerdict, ...]:
    """Returns the copies with their counts, if the run had the same ones."""
    if tuple(entry.function for entry in entries) != allocation.heap_ops:
        return allocation.copies
    # One op may serve several copies, and then nothing says which has what part of its count.
    served = Counter(op for copy in allocation.copies for op in copy.ops)
    return tuple(
        replace(copy, after=_sum(entries[op] for op in copy.ops))
        if copy.ops and all(served[op] == 1 for op in copy.ops)
        else copy
        for copy in allocation.copies
    )


def _sum(entries: Iterable[Entry | CopyEntry]) -> Count:
    return Count.total(Count(entry.bytes, entry.allocations) for entry in entries)
