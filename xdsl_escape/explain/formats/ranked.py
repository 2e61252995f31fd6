"""Prints a summary, and then the first ranks, each with one reason and one line to change."""

from collections.abc import Iterator, Sequence

from xdsl_escape.explain.formats import _summary as summary
from xdsl_escape.explain.formats.text import deciding_fate, heading, where
from xdsl_escape.explain.report import Allocation, Explanation, PathStep, Totals
from xdsl_escape.explain.selection import by_rank
from xdsl_escape.explain.sources import Sources
from xdsl_escape.support.errors import Position
from xdsl_escape.support.messages import printable

_USUAL_TOP = 10


def as_ranked_text(report: Explanation, sources: Sources) -> str:
    parts = [summary.opening(report), _table(report), list(_shared_lines(report))]
    sites = by_rank(report)
    # The reason for a site that took nothing would be about a copy of it that never ran.
    count = report.top or sum(not _took_nothing(site, report.totals) for site in sites[:_USUAL_TOP])
    top, rest = sites[:count], sites[count:]
    told: dict[tuple[str, PathStep], int] = {}
    parts += (list(_site(site, report.totals, sources, told)) for site in top)
    if rest:
        on_heap = sum(site.may_use_the_heap for site in rest)
        more = f"{summary.plural(len(rest), 'more site')}, of which {on_heap:,} may use the heap"
        if on_heap and all(_took_nothing(site, report.totals) for site in rest):
            more += ", though none did in this run"
        parts.append([f"{more}. --top lists more, and --view full has every decision."])
    return "\n".join("".join(f"{printable(line)}\n" for line in part) for part in parts if part)


def _took_nothing(site: Allocation, totals: Totals) -> bool:
    """Returns whether a profile of this pipeline shows that the site took no heap memory."""
    if totals.after is None or (site.may_be_released and totals.uncharged_bytes):
        return False
    return not site.may_use_the_heap or (site.after is not None and not site.after.allocations)


def _table(report: Explanation) -> list[str]:
    head = ["verdict", "sites", *summary.count_headings(report.totals)]
    body = [
        [verdict, f"{sites:,}", *map(summary.brief, filter(None, counts))]
        for verdict, sites, *counts in summary.rows(report)
    ]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]

    def line(cells: Sequence[str]) -> str:
        numbers = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "  ".join(["", cells[0].ljust(widths[0]), *numbers])

    return [line(cells) for cells in (head, *body)] if body else []


def _shared_lines(report: Explanation) -> Iterator[str]:
    if lines := summary.shared_lines(report):
        yield f"{summary.SHARED_LINES}:"
    for line, sites, share in lines:
        yield f"  {where(line.point.position)} ({summary.weight(sites, share)}): {line.text}"


def _site(
    site: Allocation, totals: Totals, sources: Sources, told: dict[tuple[str, PathStep], int]
) -> Iterator[str]:
    added = "added by a pass, and " if site.added else ""
    yield f"#{site.rank} {heading(site.subject)}: {added}{summary.LABELS[site.verdict]}"
    yield from _quote(site.subject.position, sources)
    if figures := summary.figures(site, totals):
        yield f"  heap: {figures}"
    if fate := deciding_fate(site):
        yield f"  fate: {fate}"
    if (reason := site.deciding.reason) is None:
        return
    line = reason.line
    if line is not None and (first := told.setdefault((reason.text, line), site.rank)) != site.rank:
        yield f"  why:  as for #{first}, at {where(line.point.position)}"
        return
    yield f"  why:  {reason.text}"
    if line is not None:
        yield f"  line: {where(line.point.position)}: {line.text}"
        yield from _quote(line.point.position, sources)


def _quote(position: Position | None, sources: Sources) -> Iterator[str]:
    if text := sources.quote(position):
        yield f"      | {text}"
