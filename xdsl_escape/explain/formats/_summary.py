"""Words the figures of a report, for the formats that people read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import fsum
from typing import NamedTuple

from xdsl_escape.explain.report import (
    Allocation,
    Count,
    Explanation,
    PathStep,
    Point,
    Totals,
    Verdict,
)

LABELS: dict[Verdict, str] = {
    "heap": "kept on the heap",
    "mixed": "has several fates",
    "sunk": "moved to where it is needed",
    "reused": "reused until it escapes",
    "zone": "kept in a zone",
    "stack": "kept on the stack",
    "replaced": "replaced",
    "removed": "removed",
    "dead": "dead",
    "rewritten": "rewritten, with an unknown outcome",
}
"""Beside a count, a label must not suggest that the allocation has become rare."""

SHARED_LINES = "Lines that decide for several sites"
_MOST_LINES = 3


class Row(NamedTuple):
    verdict: Verdict
    sites: int
    before: Count | None
    after: Count | None


class SharedLine(NamedTuple):
    line: PathStep
    sites: Sequence[Allocation]
    share: float


def opening(report: Explanation) -> list[str]:
    """Returns the sentences that say how much is left, and what the ranks rest on."""
    sites, totals = report.allocations, report.totals
    count = plural(totals.sites, "allocation site")
    if len(sites) < totals.sites:
        count = f"{len(sites):,} of {count} selected"
    lines = [f"{count}: {sum(site.may_use_the_heap for site in sites):,} may still use the heap."]
    if totals.before is not None:
        source = "With no pass, a run" if totals.is_of_input else "The profiled run"
        lines.append(f"{source} took {amount(totals.before)} from the heap.")
    if totals.after is not None:
        lines += _left(totals, totals.after)
    elif totals.before is not None:
        lines.append("Ranks guess at how much of that is left. A profile of this pipeline says.")
    else:
        lines.append("Ranks and shares are estimates from loops and calls. A profile has counts.")
    return lines + [f"Warning: {warning}." for warning in totals.warnings]


def _left(totals: Totals, after: Count) -> Iterator[str]:
    whole = after.bytes + totals.uncharged_bytes
    text = (
        f"With this pipeline, a run took {size(whole) if totals.uncharged_bytes else amount(after)}"
    )
    if totals.before is None:
        text += " from the heap"
    elif totals.is_of_input and totals.before.bytes:
        text += f", which is {percent(whole / totals.before.bytes)} of that"
    yield f"{text}."
    if totals.uncharged_bytes:
        uncharged = size(totals.uncharged_bytes)
        yield f"No site is charged with {uncharged} of it, such as what zones released."


def rows(report: Explanation) -> list[Row]:
    groups: dict[Verdict, list[Allocation]] = {name: [] for name in LABELS}
    for site in report.allocations:
        groups[site.verdict].append(site)
    return [
        Row(
            verdict,
            len(sites),
            report.totals.before and Count.total(site.before for site in sites),
            report.totals.after and Count.total(site.after for site in sites),
        )
        for verdict, sites in groups.items()
        if sites
    ]


def shared_lines(report: Explanation) -> list[SharedLine]:
    """Returns the weightiest of the lines that each decide for several sites."""
    groups = defaultdict[Point, list[tuple[PathStep, Allocation]]](list)
    for site in sorted(report.allocations, key=lambda site: site.rank):
        reason = site.deciding.reason
        if site.may_use_the_heap and site.share and reason is not None and reason.line is not None:
            groups[reason.line.point].append((reason.line, site))
    lines = [
        SharedLine(group[0][0], [site for _, site in group], fsum(s.share for _, s in group))
        for group in groups.values()
        if len(group) > 1
    ]
    return sorted(lines, key=lambda line: -line.share)[:_MOST_LINES]


def before_heading(totals: Totals) -> str:
    return "with no pass" if totals.is_of_input else "in the profile"


def count_headings(totals: Totals) -> list[str]:
    return [before_heading(totals)] * bool(totals.before) + ["left"] * bool(totals.after)


def weight(sites: Sequence[Allocation], share: float) -> str:
    return f"{len(sites)} sites, {percent(share)}"


def figures(site: Allocation, totals: Totals) -> str:
    """Returns what is known of the allocation's use of the heap, or nothing."""
    parts: list[str] = []
    if totals.after is not None and site.may_use_the_heap:
        parts.append(_left_of(site, totals))
    if site.before is not None:
        share = f" ({percent(site.share)})" if totals.after is None else ""
        parts.append(f"{amount(site.before)} {before_heading(totals)}{share}")
    if totals.before is None and totals.after is None and site.may_use_the_heap:
        parts.append(f"{percent(site.share)} of the bytes, by estimate")
    return "; ".join(parts)


def _left_of(site: Allocation, totals: Totals) -> str:
    if site.after is None:
        return "what is left was not counted"
    is_released = site.may_be_released and totals.uncharged_bytes
    if not site.after.allocations:
        return "only what its zone may have released is left" if is_released else "nothing left"
    text = f"{amount(site.after)} left ({percent(site.share)})"
    return f"{text}, and what its zone may have released" if is_released else text


def brief_legend(totals: Totals) -> str:
    """Returns what `brief_figure` shows."""
    if not (headings := count_headings(totals)):
        return "each site's estimated share of the heap bytes"
    more = ", with + if its zone may have released more" if totals.uncharged_bytes else ""
    return f"each site's heap objects {' → '.join(headings)}{more}"


def brief_figure(site: Allocation, totals: Totals) -> str:
    """Returns the objects before and after, or else the estimate, in a few characters."""
    if totals.before is None and totals.after is None:
        return f"est. {percent(site.share)}" if site.may_use_the_heap else ""
    counts = [site.before] * bool(totals.before) + [site.after] * bool(totals.after)
    text = " → ".join("?" if count is None else scaled(count.allocations) for count in counts)
    return f"{text}+" if site.may_be_released and totals.uncharged_bytes else text


def amount(count: Count) -> str:
    objects = plural(count.allocations, "object")
    return f"{size(count.bytes)} in {objects}" if count.bytes else objects


def brief(count: Count) -> str:
    return size(count.bytes) if count.bytes or not count.allocations else amount(count)


def size(bytes: int) -> str:
    return plural(bytes, "byte") if bytes < 1000 else f"{scaled(bytes, ' ')}B"


def scaled(number: int, space: str = "") -> str:
    """Returns the number to three figures, such as 337k."""
    value = float(f"{number:.3g}")
    power = min((len(f"{value:.0f}") - 1) // 3, 6)
    return f"{value / 1000**power:g}{space}{' kMGTPE'[power].strip()}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
