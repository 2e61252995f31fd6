"""Prints a report as one page: a summary, the ranks, and the source with verdicts in its margin.

The page is built as a tree, so users' text is never read as markup. Its policy lets the browser
run just our script and style, and load nothing.
"""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from xdsl_escape.explain.formats.html._listing import Listing
from xdsl_escape.explain.formats.html._overview import filters, ranks, summary
from xdsl_escape.explain.formats.html._site import panel
from xdsl_escape.explain.formats.html._tree import tag
from xdsl_escape.explain.report import Explanation
from xdsl_escape.explain.selection import listed
from xdsl_escape.explain.sources import Sources

__all__ = ["as_html"]


def as_html(report: Explanation, sources: Sources, title: str) -> str:
    shown, listing = listed(report), Listing(sources)
    overview = [summary(report, listing), filters(shown), ranks(shown, listing)]
    panels = {
        site.rank: panel(index, shown, listing) for index, site in enumerate(shown.allocations)
    }
    (style, style_hash), (script, script_hash) = _asset("style", "css"), _asset("script", "js")
    policy = f"default-src 'none'; style-src '{style_hash}'; script-src '{script_hash}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        style,
    )
    main = tag("main", tag("h1", title), *overview, *listing.files(shown, panels))
    page = tag("html", head, tag("body", main, script), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _asset(name: str, suffix: str) -> tuple[Element, str]:
    """Returns the element, and the hash by which the page's policy allows it."""
    element = Element(name)
    element.text = files(__name__).joinpath(f"page.{suffix}").read_text(encoding="utf-8")
    return element, f"sha256-{b64encode(sha256(element.text.encode()).digest()).decode()}"
