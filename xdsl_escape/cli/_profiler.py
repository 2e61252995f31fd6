"""Charges what a run allocates to the sites of the input, wherever the pipeline has moved them."""

from collections import defaultdict
from copy import copy

from xdsl.dialects.builtin import CallSiteLoc, ModuleOp
from xdsl.ir import Attribute, Operation

from xdsl_escape.analysis.profile import (
    CopyEntry,
    Entry,
    Profile,
    SiteKey,
    function_around,
    may_use_the_heap,
    profile_text,
    sites_of,
)
from xdsl_escape.cli._output import write_report
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.outcome import Outcome


class Profiler:
    """The sites of one module. Make it before the pipeline runs."""

    def __init__(self, module: ModuleOp, path: str):
        self._module = module
        self._path = path
        sites = sites_of(module)
        # Passes hand an allocation's location on to its copies. Sites may have equal locations, so
        # each gets an object of its own, and is known by that.
        for op in sites:
            op.location = copy(op.location)
        self._locations = {site: op.location for op, site in sites.items()}
        self._sites = {id(location): site for site, location in self._locations.items()}

    def allocations_left(self) -> list[Operation]:
        ops = filter(may_use_the_heap, nested_ops(self._module))
        return [op for op in ops if self._site_of(op) is not None]

    def write(self, outcome: Outcome, pipeline: str) -> None:
        """Writes the profile, without the sites that the pipeline removed and so left uncounted."""
        entries: dict[SiteKey, Entry] = {}
        copies, tallies = defaultdict[SiteKey, list[CopyEntry]](list), outcome.tallies
        for op, tally in tallies.items():
            site = self._site_of(op)
            assert site is not None
            _, allocations, size = entries.get(site, Entry(site, 0, 0))
            entries[site] = Entry(site, allocations + tally.allocations, size + tally.bytes)
            copies[site].append(CopyEntry(function_around(op), tally.allocations, tally.bytes))
        several = {site: own for site, own in copies.items() if len(own) > 1}
        profile = Profile([*entries.values()], several, pipeline, outcome.counters.heap_bytes)
        write_report(self._path, profile_text(profile))

    def _site_of(self, op: Operation) -> SiteKey | None:
        location: Attribute = op.location
        # For a backtrace, the inliner adds its calls around the site's location.
        while id(location) not in self._sites and isinstance(location, CallSiteLoc):
            location = location.callee
        return self._sites.get(id(location))
