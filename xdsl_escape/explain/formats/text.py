"""Prints the whole of a report, for people and FileCheck: each op, with its decisions below it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xdsl_escape.explain.formats._summary import LABELS, amount, figures, plural
from xdsl_escape.explain.report import (
    Allocation,
    CopyVerdict,
    Count,
    Decision,
    Explanation,
    Guard,
    Subject,
    Totals,
)
from xdsl_escape.explain.selection import listed
from xdsl_escape.support.errors import Position
from xdsl_escape.support.messages import printable

# What this pass says is about a whole run of passes, and not about one allocation.
_DRIVER = "obj-optimize"
# Every allocation of a zone shares all its releases, so only the likeliest get their paths.
_MOST_RELEASES = 3


def as_text(report: Explanation) -> str:
    report = listed(report)
    lines = [line for site in report.allocations for line in _allocation(site, report.totals)]
    for guard in report.guards:
        lines.append(f"{heading(guard.subject)}: {exit_of(guard)}")
        rebuilt = (report.allocations[index].subject for index in guard.rebuilds)
        lines += (f"  {where(subject.position)}: {subject.text}" for subject in rebuilt)
        lines += [f"  {plural(guard.others, 'allocation')} not listed"] if guard.others else []
    for note in report.notes:
        lines += [f"{heading(note.subject)}:", *_decisions(note.decisions, "  ")]
    lines += _said_once(report.allocations)
    lines += (f"warning: {warning}" for warning in report.totals.warnings)
    return "".join(f"{printable(line)}\n" for line in lines)


def where(position: Position | None) -> str:
    return "<unknown>" if position is None else str(position)


def heading(subject: Subject) -> str:
    return f"{where(subject.position)}: {subject.text}{_within(subject.function)}"


def exit_of(guard: Guard) -> str:
    if guard.rebuilds or guard.others:
        return "its exit rebuilds"
    return "its exit rebuilds nothing" if guard.kept else "removed"


def verdict_of(allocation: Allocation) -> str:
    is_counted = allocation.before is not None or allocation.after is not None
    if allocation.verdict == "sunk" and not is_counted:
        return "allocated only where needed"
    return LABELS[allocation.verdict]


def fate(copy: CopyVerdict) -> str:
    text = LABELS[copy.kind]
    if copy.built_at is not None:
        text = f"{text.replace('kept', 'allocated')} at {where(copy.built_at.position)}"
    calls = "".join(f", inlined at {where(call.position)}" for call in copy.inlined_at)
    within = _within(copy.function) if copy.copy_of is None else f" in a copy of @{copy.copy_of}"
    return f"{text}{within}{calls}"


def deciding_fate(allocation: Allocation) -> str | None:
    """Returns the fate that the allocation's reason is about, if the verdict does not say it."""
    copy, count = allocation.deciding, len(allocation.copies)
    if count == 1 or (allocation.verdict != "mixed" and not allocation.may_use_the_heap):
        return None
    return f"{fate(copy)}{f': {amount(copy.after)}' if copy.after else ''} (1 of {count})"


def merged_fates(allocation: Allocation) -> list[tuple[str, list[Decision]]]:
    """Returns each fate with its decisions, as one for the copies that differ only in paths."""
    alike = defaultdict[tuple[object, ...], list[CopyVerdict]](list)
    for copy in allocation.copies:
        texts = ((decision.pass_name, decision.text) for decision in copy.decisions)
        alike[fate(copy), copy.inlined_at, copy.built_at, *texts].append(copy)
    fates: list[tuple[str, list[Decision]]] = []
    releases = [copies for copies in alike.values() if copies[0].heap_use == "on release"]
    releases.sort(key=lambda copies: -copies[0].estimate)
    rare = {copies[0]: copies[0].built_at for copies in releases[_MOST_RELEASES:]}
    for copies in (copies for copies in alike.values() if copies[0] not in rare):
        text, counts = fate(copies[0]), [copy.after for copy in copies]
        text += f": {amount(Count.total(counts))}" if all(counts) else ""
        columns = zip(*(copy.decisions for copy in copies), strict=True)
        fates.append((text, [*map(_with_all_paths, columns)]))
    if places := [where(point.position) for point in dict.fromkeys(rare.values()) if point]:
        fates.append((f"also released to the heap at {', '.join(places)}", []))
    return fates


def _with_all_paths(alike: Sequence[Decision]) -> Decision:
    paths = dict.fromkeys(path for decision in alike for path in decision.reasons)
    return replace(alike[0], reasons=tuple(paths))


def _within(function: str | None) -> str:
    return "" if function is None else f" in @{function}"


def _allocation(allocation: Allocation, totals: Totals) -> Iterator[str]:
    subject, added = allocation.subject, "added by a pass, and " if allocation.added else ""
    yield f"{heading(subject)}: {added}{verdict_of(allocation)}"
    if (totals.before or totals.after) and (counts := figures(allocation, totals)):
        yield f"  {counts}"
    first, fates = allocation.copies[0], merged_fates(allocation)
    has_moved = first.built_at or first.inlined_at or first.function != subject.function
    for text, decisions in fates:
        own = [decision for decision in decisions if not _is_general(decision)]
        if has_moved or len(fates) > 1:
            yield f"  {text}"
            yield from _decisions(own, "    ")
        else:
            yield from _decisions(own, "  ")
    for lock in allocation.locks:
        yield f"  lock at {where(lock.position)}: {'elided' if lock.elided else 'kept'}"


def _is_general(decision: Decision) -> bool:
    return decision.pass_name == _DRIVER and not decision.done


def _said_once(allocations: Iterable[Allocation]) -> Iterator[str]:
    """Yields each general remark, with the functions that it holds for."""
    functions = defaultdict[str, dict[str | None, None]](dict)
    for copy in (copy for allocation in allocations for copy in allocation.copies):
        for decision in filter(_is_general, copy.decisions):
            functions[decision.text][copy.copy_of or copy.function] = None
    for text, names in functions.items():
        yield f"{_DRIVER}: {text}"
        yield from (f"  for allocations{_within(name)}" for name in names)


def _decisions(decisions: Sequence[Decision], indent: str) -> Iterator[str]:
    for decision in decisions:
        yield f"{indent}{decision.pass_name}: {decision.text}"
        for chain in decision.reasons:
            for index, link in enumerate(chain):
                lead = "  " * link.depth + ("  " if index else "- ")
                yield f"{indent}  {lead}{where(link.point.position)}: {link.text}"
