"""Describes an allocation as the placement passes need to know it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.analysis.points_to.call_sites import call_sites
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Placement
from xdsl_escape.support.graphs import bits, union


@dataclass(frozen=True, eq=False)
class Site:
    op: Operation
    node: ObjectSet
    shape: Shape | None
    bytes: int | None
    """The size of its largest object, or None if only run time tells."""

    @property
    def result(self) -> SSAValue:
        return self.op.results[0]

    @property
    def is_collected(self) -> bool:
        """Whether the collector frees it. If not, the program does, and cannot compare it."""
        return self.result.type == obj.ref

    @property
    def is_plain_buffer(self) -> bool:
        return isinstance(self.shape, Buffer)

    def can_be_named_by(self, reference_type: Attribute) -> bool:
        """Points-to ignores types: in a copy, a buffer's cell seems to hold the objects too."""
        return type(reference_type) is type(self.result.type)


class Sites:
    """Finds sites by their nodes, without going through them all."""

    def __init__(self, sites: Iterable[Site]):
        self._by_position = {site.node.bit_length() - 1: site for site in sites}
        self.nodes = union(site.node for site in self._by_position.values())

    def among(self, nodes: ObjectSet) -> list[Site]:
        return [self._by_position[position] for position in bits(nodes & self.nodes)]


def sites_in(points_to: PointsTo, placement: Placement) -> Iterator[Site]:
    for op, meaning in points_to.graph.meanings.items():
        if isinstance(meaning, Allocates) and meaning.placement is placement:
            shape = meaning.shape
            yield Site(op, points_to.made[op], shape, None if shape is None else shape.bytes)
        elif isinstance(meaning, Clones) and meaning.placement is placement:
            originals = points_to.objects_of(meaning.reference)
            yield Site(op, points_to.made[op], None, most_bytes(points_to, originals))


def results_in(points_to: PointsTo) -> Iterator[tuple[Operation, ObjectSet, Shape]]:
    """Yields each call whose fresh results are all of one shape, with their node."""
    for call in call_sites(points_to):
        node = Node(Kind.RETURNED, call.op)
        if bit := points_to.set_of(node):
            shape, *others = points_to.settled_shapes(node) or [None]
            if shape is not None and not others:
                yield call.op, bit, shape


def frees_in(points_to: PointsTo) -> dict[Operation, ObjectSet]:
    """Returns what each op may free, itself or in a callee."""
    return {
        op: union(freed) & points_to.objects
        for op, accesses in points_to.accesses.items()
        if (freed := [access.nodes for access in accesses if access.effect is Effect.FREE])
    }


def kept_addresses(points_to: PointsTo) -> ObjectSet:
    """Returns the buffers whose memory nothing may take over until they are freed."""
    hashed = points_to.affected(Effect.HASH)
    return hashed and hashed & points_to.nodes_of_type(MemRefType)


def most_bytes(points_to: PointsTo, nodes: ObjectSet) -> int | None:
    """Returns the size of the largest of their objects, or None if only run time tells."""
    sizes: list[int] = []
    for node in points_to.members(nodes):
        if (shapes := points_to.settled_shapes(node)) is None:
            return None
        sizes += (shape.bytes for shape in shapes)
    return max(sizes, default=None)
