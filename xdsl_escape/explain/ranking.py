"""Ranks allocations by the bytes that they still take from the heap, as far as those are known.

A profile of the pipeline has them, but for what zones release. A profile of the input has how many
there were, which is the most that can be left. With neither, the estimate stands alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import fsum

from xdsl_escape.explain.report import Allocation, Count, Explanation, Totals


def ranked(report: Explanation) -> Explanation:
    """Returns the report with each allocation's rank and share. Their order stays as it is."""
    sites, totals = report.allocations, replace(report.totals, sites=len(report.allocations))
    estimates = [fsum(copy.estimate for copy in site.copies) for site in sites]
    before = [_amount(site.before, totals.before) for site in sites]
    if totals.after is not None:
        left = [_amount(site.after, totals.after) for site in sites]
        shares = _shares(left, _amount(totals.after, totals.after) + totals.uncharged_bytes)
        weights = [sum(pair) for pair in zip(left, _released(sites, totals), strict=True)]
    elif totals.before is not None:
        shares = _shares(before, _amount(totals.before, totals.before))
        weights = [size * _part_left(site) for size, site in zip(before, sites, strict=True)]
    else:
        shares, weights = _shares(estimates, fsum(estimates)), estimates

    def key(index: int) -> tuple[bool, float, float, float]:
        return sites[index].may_use_the_heap, weights[index], before[index], estimates[index]

    order = sorted(range(len(sites)), key=key, reverse=True)
    ranks = {index: rank for rank, index in enumerate(order, 1)}
    placed = (replace(site, rank=ranks[i], share=shares[i]) for i, site in enumerate(sites))
    return replace(report, allocations=tuple(placed), totals=totals)


def _amount(count: Count | None, total: Count | None) -> float:
    """Returns the bytes, or the objects if the profile has no bytes at all."""
    return 0 if count is None or total is None else count[not total.bytes]


def _shares(amounts: Sequence[float], whole: float) -> list[float]:
    return [whole and amount / whole for amount in amounts]


def _part_left(site: Allocation) -> float:
    """Returns a guess at the part of the allocation's objects that still go to the heap."""
    whole = fsum(copy.estimate_in_all for copy in site.copies)
    return whole and fsum(copy.estimate for copy in site.copies) / whole


def _released(sites: Sequence[Allocation], totals: Totals) -> list[float]:
    """Returns a guess at each allocation's part of what zones released."""
    guesses = [
        fsum(copy.estimate for copy in site.copies if copy.heap_use == "on release")
        for site in sites
    ]
    return [share * totals.uncharged_bytes for share in _shares(guesses, fsum(guesses))]
