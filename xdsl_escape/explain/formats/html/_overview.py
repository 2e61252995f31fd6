"""Lays out the top of the page: the summary, the filters and the table of ranks."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from xdsl_escape.explain.formats import _summary as words
from xdsl_escape.explain.formats.html._listing import Listing
from xdsl_escape.explain.formats.html._tree import tag
from xdsl_escape.explain.formats.text import where
from xdsl_escape.explain.report import Allocation, Count, Explanation, Totals, Verdict
from xdsl_escape.explain.selection import by_rank


def summary(report: Explanation, listing: Listing) -> Element:
    totals = report.totals
    rows = (
        tag(
            "tr",
            tag("td", _verdict(verdict)),
            tag("td.figure", f"{sites:,}"),
            *_counts(totals, before, after),
        )
        for verdict, sites, before, after in words.rows(report)
    )
    head = [tag("th", "verdict"), tag("th.figure", "sites"), *_count_headings(totals)]
    shared = [
        tag(
            "li", listing.link(line.point.position), f" ({words.weight(sites, share)}): {line.text}"
        )
        for line, sites, share in words.shared_lines(report)
    ]
    prose = [tag("p", sentence) for sentence in words.opening(report)]
    prose.append(tag("p.note", f"The margin has {words.brief_legend(totals)}."))
    prose += [tag("h2", words.SHARED_LINES), tag("ul", *shared)] if shared else []
    return tag("section", tag("div", *prose), _table(head, rows), id="summary")


def filters(report: Explanation) -> Element:
    verdicts = [tag("option", row.verdict) for row in words.rows(report)]
    return tag(
        "nav",
        tag("a", "Ranks", href="#ranks"),
        tag("input", type="search", placeholder="function, class or file", aria_label="Filter"),
        tag("select", tag("option", "any verdict", value=""), *verdicts, aria_label="Verdict"),
        tag("output"),
    )


def ranks(report: Explanation, listing: Listing) -> Element:
    head = [tag("th.figure", "rank"), tag("th", "allocation"), tag("th", "verdict")]
    is_estimate = report.totals.before is None and report.totals.after is None
    head += [
        *_count_headings(report.totals),
        tag("th.figure", "estimate" if is_estimate else "share"),
    ]
    rows = (_rank(site, report.totals, listing) for site in by_rank(report))
    return tag("section", _table([*head, tag("th", "why")], rows), id="ranks")


def _rank(site: Allocation, totals: Totals, listing: Listing) -> Element:
    subject, reason = site.subject, site.deciding.reason
    function = "" if subject.function is None else f" in @{subject.function}"
    link = tag("a.position", where(subject.position), href=f"#site-{site.rank}")
    line = reason and reason.line and tag("div", "at ", listing.link(reason.line.point.position))
    return tag(
        "tr",
        tag("td.figure", str(site.rank)),
        tag("td.subject", link, tag("div", f"{subject.text}{function}")),
        tag("td", _verdict(site.verdict)),
        *_counts(totals, site.before, site.after, site.may_be_released),
        tag("td.figure", words.percent(site.share)),
        tag("td", reason and reason.text, line),
    )


def _verdict(verdict: Verdict) -> Element:
    return tag(f"span.verdict.{verdict}", verdict, title=words.LABELS[verdict])


def _table(head: Iterable[Element], rows: Iterable[Element]) -> Element:
    return tag("table", tag("thead", tag("tr", *head)), tag("tbody", *rows))


def _count_headings(totals: Totals) -> list[Element]:
    return [tag("th.figure", name) for name in words.count_headings(totals)]


def _counts(
    totals: Totals, before: Count | None, after: Count | None, may_be_released: bool = False
) -> list[Element]:
    def cell(count: Count | None, more: Element | None = None) -> Element:
        return tag("td.figure", "not counted" if count is None else words.brief(count), more)

    released = tag("div.note", "+ releases") if may_be_released and totals.uncharged_bytes else None
    return [cell(before)] * bool(totals.before) + [cell(after, released)] * bool(totals.after)
