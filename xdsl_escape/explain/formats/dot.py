"""Prints a report for Graphviz: each allocation, its verdicts and its escape paths."""

from collections.abc import Hashable

from xdsl_escape.explain.formats.text import exit_of, fate, heading, verdict_of, where
from xdsl_escape.explain.report import Allocation, EscapePath, Explanation, Verdict
from xdsl_escape.explain.selection import listed
from xdsl_escape.support.messages import printable

_COLOURS: dict[Verdict, str] = {
    "heap": "lightpink",
    "stack": "lightblue",
    "reused": "lightblue",
    "zone": "lightblue",
    "sunk": "khaki",
    "mixed": "khaki",
    "rewritten": "lightgrey",
}
# Graphviz also reads entities such as &lt; in a quoted string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
# Graphviz fails on a longer string or a wider node than these allow for.
_WIDEST = 200


def as_dot(report: Explanation) -> str:
    graph, report = _Graph(), listed(report)
    sites = [graph.allocation(*numbered) for numbered in enumerate(report.allocations)]
    for index, guard in enumerate(report.guards):
        node = graph.node(("guard", index), [heading(guard.subject), exit_of(guard)], "shape=house")
        for site in guard.rebuilds:
            graph.edge(sites[site], node, " [style=dashed]")
    lines = ["rankdir=LR;", "node [shape=box];", *graph.lines]
    return "digraph explain {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


class _Graph:
    """A graph whose nodes are numbered, so that the input's names appear only in labels."""

    def __init__(self) -> None:
        self.lines: dict[str, None] = {}
        self._names: dict[Hashable, str] = {}

    def node(self, key: Hashable, label: list[str], style: str) -> str:
        if key not in self._names:
            name = self._names[key] = f"n{len(self._names)}"
            self.lines[f"{name} [label={_quoted(label)}, {style}];"] = None
        return self._names[key]

    def edge(self, source: str, target: str, style: str = "") -> None:
        self.lines[f"{source} -> {target}{style};"] = None

    def allocation(self, index: int, allocation: Allocation) -> str:
        label = [heading(allocation.subject), verdict_of(allocation)]
        label += (f"lock at {where(k.position)}: elided" for k in allocation.locks if k.elided)
        colour = _COLOURS.get(allocation.verdict, "palegreen")
        site = self.node(index, label, f"style=filled, fillcolor={colour}")
        for copy in allocation.copies:
            label = [fate(copy), *(f"{d.pass_name}: {d.text}" for d in copy.decisions)]
            node = self.node((index, copy), label, "shape=note")
            self.edge(site, node)
            for decision in copy.decisions:
                for chain in decision.reasons:
                    self._path(node, chain)
        return site

    def _path(self, source: str, chain: EscapePath) -> None:
        for link in chain:
            label = [where(link.point.position), link.text]
            target = self.node((link.point, link.function, link.text), label, "style=rounded")
            self.edge(source, target)
            source = target


def _quoted(label: list[str]) -> str:
    lines = (
        line[start : start + _WIDEST].translate(_ESCAPES)
        for line in map(printable, label)
        for start in range(0, len(line), _WIDEST)
    )
    return " + ".join(f'"{line}\\l"' for line in lines)
