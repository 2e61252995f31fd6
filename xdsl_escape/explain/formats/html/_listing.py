"""Lays out the source files, with a mark in the margin for each allocation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from xdsl_escape.explain.formats._summary import brief_figure, figures
from xdsl_escape.explain.formats.html._tree import tag
from xdsl_escape.explain.formats.text import heading, where
from xdsl_escape.explain.report import Allocation, Explanation, Totals
from xdsl_escape.explain.selection import by_rank
from xdsl_escape.explain.sources import Sources
from xdsl_escape.support.errors import Position

# A longer file is most likely generated, and would slow the page. Only excerpts of it are shown.
_MOST_LINES, _CONTEXT = 2000, 3


class Listing:
    """The files of a page. Make all links first, so that it shows each line that they lead to."""

    def __init__(self, sources: Sources):
        self.sources = sources
        self._numbers: dict[str, int] = {}
        self._linked = defaultdict[str, set[int]](set)

    def link(self, position: Position | None) -> Element:
        if position is None or self.sources.line_at(position) is None:
            return tag("span.position", where(position))
        self._linked[position.file].add(position.line)
        return tag("a.position", where(position), href=f"#{self._id(position.file, position.line)}")

    def files(self, report: Explanation, panels: Mapping[int, Element]) -> Iterator[Element]:
        """Yields a section for each file, in the order of their first ranks."""
        sites = defaultdict[str | None, defaultdict[int, list[Allocation]]](
            lambda: defaultdict(list)
        )
        for site in by_rank(report):
            file, line, _ = site.subject.position or (None, 0, 0)
            sites[file][line].append(site)
        for file in dict.fromkeys([*sites, *self._linked]):
            lines = None if file is None else self.sources.lines(file)
            note = tag("span.note", " (source not found)") if file and lines is None else None
            rows = self._rows(file, lines or (), sites[file], report.totals, panels)
            yield tag("section.file", tag("h2", file or "<unknown>", note), *rows)

    def _rows(
        self,
        file: str | None,
        lines: Sequence[str],
        sites: Mapping[int, Sequence[Allocation]],
        totals: Totals,
        panels: Mapping[int, Element],
    ) -> Iterator[Element]:
        numbers = set(range(1, len(lines) + 1))
        if len(lines) > _MOST_LINES or not sites:
            wanted = [*sites, *self._linked.get(file or "", ())]
            numbers &= {n for line in wanted for n in range(line - _CONTEXT, line + _CONTEXT + 1)}
        previous = 0
        for number in sorted(numbers.union(sites)):
            if lines and number > previous + 1:
                yield tag("div.gap", "⋮")
            own, previous = sites.get(number, ()), number
            if number in numbers:
                code = tag("code", lines[number - 1].expandtabs(4))
            else:
                code = tag("code.note", "; ".join(site.subject.text for site in own))
            margin = tag("span.margin", *(_mark(site, totals) for site in own))
            label = tag("span.number", "" if file is None else str(number))
            yield tag("div.line", margin, label, code, id=self._id(file or "", number))
            yield from (panels[site.rank] for site in own)
        if previous < len(lines):
            yield tag("div.gap", "⋮")

    def _id(self, file: str, line: int) -> str:
        return f"line-{self._numbers.setdefault(file, len(self._numbers))}-{line}"


def _mark(site: Allocation, totals: Totals) -> Element:
    return tag(
        f"a.mark.{site.verdict}",
        tag("span", site.verdict),
        tag("span.count", brief_figure(site, totals)),
        href=f"#site-{site.rank}",
        title="; ".join(filter(None, [heading(site.subject), figures(site, totals)])),
        aria_expanded="false",
    )
