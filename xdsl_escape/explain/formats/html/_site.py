"""Lays out the panel of one allocation: its reason and chain, and then every decision."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from xdsl_escape.explain.formats._summary import LABELS, figures
from xdsl_escape.explain.formats.html._listing import Listing
from xdsl_escape.explain.formats.html._tree import tag
from xdsl_escape.explain.formats.text import deciding_fate, heading, merged_fates
from xdsl_escape.explain.report import Decision, EscapePath, Explanation, PathStep


def panel(index: int, report: Explanation, listing: Listing) -> Element:
    site = report.allocations[index]
    facts: list[tuple[str, Element | str | None]] = [
        ("verdict", f"{'added by a pass, and ' if site.added else ''}{LABELS[site.verdict]}"),
        ("heap", figures(site, report.totals)),
        ("fate", deciding_fate(site)),
    ]
    if (reason := site.deciding.reason) is not None:
        facts.append(("why", reason.text))
        facts.append(
            ("line", reason.line and tag("div", *_step(reason.line, listing, quotes=True)))
        )
        facts.append(("chain", _chain(reason.path, listing, quotes=True) if reason.path else None))
    for lock in site.locks:
        outcome = ": elided" if lock.elided else ": kept"
        facts.append(("lock", tag("div", listing.link(lock.position), outcome)))
    for guard in (guard for guard in report.guards if index in guard.rebuilds):
        position = listing.link(guard.subject.position)
        facts.append(("guard", tag("div", position, ": its exit rebuilds the object")))
    terms = (
        element
        for name, value in facts
        if value is not None and value != ""
        for element in (tag("dt", name), tag(f"dd.{name}-of-site", value))
    )
    fates = (
        tag("li", text, tag("ul", *(_decision(decision, listing) for decision in decisions)))
        for text, decisions in merged_fates(site)
    )
    return tag(
        "div.panel",
        tag("h3", f"#{site.rank} {heading(site.subject)}"),
        tag("dl", *terms),
        tag("details", tag("summary", "Every fate and decision"), tag("ul", *fates)),
        id=f"site-{site.rank}",
    )


def _decision(decision: Decision, listing: Listing) -> Element:
    chains = (_chain(path, listing, quotes=False) for path in decision.reasons)
    return tag("li", tag("span.note", f"{decision.pass_name}: "), decision.text, *chains)


def _chain(path: EscapePath, listing: Listing, *, quotes: bool) -> Element:
    """Returns the steps as a list, with those of a callee in a list within it."""
    lists = [tag("ol.chain")]
    for step in path:
        del lists[step.depth + 1 :]
        if len(lists) <= step.depth and len(lists[-1]):
            lists[-1][-1].append(inner := tag("ol"))
            lists.append(inner)
        lists[-1].append(tag("li", *_step(step, listing, quotes=quotes)))
    return lists[0]


def _step(step: PathStep, listing: Listing, *, quotes: bool) -> Iterator[Element | str]:
    yield listing.link(step.point.position)
    yield f": {step.text}"
    if quotes and (text := listing.sources.quote(step.point.position)):
        yield tag("code", text)
