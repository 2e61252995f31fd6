"""Finds the ops that may release an allocation's zone to the heap.

An allocation and a release belong together if one `obj.zone_open` may reach both, along edges and
through calls. A release takes all that the zone holds, whichever object it is that escapes.

    %zone = obj.zone_open
    %list = func.call @build.zoned(%zone)   the allocation is in the callee
    scf.if %rare { obj.zone_release %zone }
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, root_of
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import post_order


class Releases:
    def __init__(self, ops: Sequence[Operation]):
        releases = [op for op in ops if isinstance(op, obj.ZoneReleaseOp)]
        with_zones = (op for op in ops if releases and obj.ZoneType() in op.operand_types)
        self._sources = defaultdict[SSAValue, list[SSAValue]](list)
        for root in filter(None, dict.fromkeys(map(root_of, with_zones))):
            graph = FlowGraph(root)
            for edge in (edge for segment in graph.segments for edge in segment.edges):
                for receiver in edge.target.receivers:
                    self._connect(edge.sender.values, receiver.values)
            for op, meaning in graph.meanings.items():
                if isinstance(meaning, Calls) and meaning.callee.body.blocks:
                    self._connect(op.operands, meaning.callee.args)
        self._released = {release: self._openings(release.zone) for release in releases}

    def of(self, op: Operation) -> list[obj.ZoneReleaseOp]:
        """Returns the releases of the op's zone, if it allocates in one."""
        if not isinstance(op, AllocatingOp) or op.zone is None:
            return []
        openings = self._openings(op.zone)
        return [release for release, zones in self._released.items() if zones & openings]

    def openings(self, release: obj.ZoneReleaseOp) -> list[Operation]:
        """Returns the ops that may have opened the zone."""
        return [zone.op for zone in self._released[release] if isinstance(zone, OpResult)]

    def _connect(self, sent: Sequence[SSAValue], received: Sequence[SSAValue]) -> None:
        for source, target in zip(sent, received, strict=False):
            self._sources[target].append(source)

    def _openings(self, zone: SSAValue) -> set[SSAValue]:
        values = post_order([zone], self._sources.__getitem__)
        return {value for value in values if isinstance(value.owner, obj.ZoneOpenOp)}
