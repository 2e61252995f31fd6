"""Keeps the summaries that compiled code has relied on, and tells whether they still hold.

A summary only says what a call may do. So an old one holds if it has all the facts of one that is
found now. All analyses of a program number their alias classes alike, which lets them be compared.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.alias_classes import NO_CELL, AliasClasses
from xdsl_escape.analysis.points_to.nodes import WORLD, Effect, Kind
from xdsl_escape.analysis.points_to.sets import AliasClassSet
from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.dialects import obj
from xdsl_escape.loading._source import Source
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import union


class LastingAliasClasses(AliasClasses):
    def forget_shapes(self) -> None:
        """Lets go of the modules that have been analysed so far."""
        self._links.clear()

    def declared_by(self, symbols: Iterable[Operation]) -> AliasClassSet:
        """Returns the alias classes of these globals, and of the fields of these classes."""
        return union(map(self.of, _cells_of(symbols)))


def _cells_of(symbols: Iterable[Operation]) -> Iterator[SymbolRefAttr]:
    for op in symbols:
        if isinstance(op, obj.ClassOp):
            yield from (field.symbol for field in op.own_fields())
        elif isinstance(op, obj.GlobalOp):
            yield SymbolRefAttr(op.sym_name)


def detached(summary: PointsToSummary, source: Source) -> PointsToSummary:
    """Returns the summary in terms of the source, so that it holds on to no unit's module."""

    def original(shape: Shape | None) -> Shape | None:
        if not isinstance(shape, Instance):
            return shape
        return Instance(source.classes[shape.class_op.sym_name.data])

    return replace(summary, shapes=dict.fromkeys(map(original, summary.shapes)), evidence={})


def excess(
    now: PointsToSummary | None, relied_on: Sequence[PointsToSummary], new_cells: AliasClassSet
) -> str | None:
    """Says what a function may now do that one of its old summaries rules out, if anything.

    Code that is older than `new_cells` can have assumed nothing about who reads or writes them.
    """
    if now is None:
        return "is now too large to analyse"
    uses = dict(now.uses)
    for use, cells in now.uses.items():
        if use.effect in Effect.READ | Effect.WRITE and cells & new_cells:
            uses[use] = cells & ~new_cells
            if not uses[use]:
                del uses[use]
    now = replace(now, uses=uses)
    for old in relied_on:
        both = PointsToSummary()
        both.absorb(old)
        both.absorb(now)
        if both != old:
            return _difference(old, both)
    return None


def _difference(old: PointsToSummary, both: PointsToSummary) -> str:
    for container, value in (link for link in both.links if link not in old.links):
        if value.position >= 0:
            what = "" if value.kind is Kind.ARGUMENT else "what is in "
            verb = "let {} escape" if container == WORLD else "store {} in another object"
            return "may now " + verb.format(f"{what}its argument {value.position}")
    if both.results != old.results or both.shapes != old.shapes:
        return "may now return other objects"
    for use, cells in both.uses.items():
        if use not in old.uses or cells & ~old.uses[use] != NO_CELL:
            verbs = " or ".join(str(effect.name).lower() for effect in use.effect)
            return f"may now {verbs} more than it did"
    return "may now link objects in another way"
