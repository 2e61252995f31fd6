"""The members of a class flow's sets, each a bit of a mask.

    | the same, as found from a global | arrays of references, by site | the hierarchy bits |

Arrays have no classes, so their sites keep a table of constants apart from the storage of lists.
"""

from collections.abc import Hashable, Iterable, Iterator

from xdsl.ir import Attribute, Operation

from xdsl_escape.analysis.calls.targets import ARRAY_CLASS, UNKNOWN_CLASS, Hierarchy
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import bits


class ClassBits:
    def __init__(self, hierarchy: Hierarchy, sites: Iterable[tuple[Operation, Shape | None]]):
        """`sites` has each allocation and constant, with its shape."""
        self._hierarchy = hierarchy
        self._first_site = (hierarchy.every_class | ARRAY_CLASS).bit_length()
        arrays = (op for op, shape in sites if _has_references_as_elements(op, shape))
        self._sites = {op: 1 << index for index, op in enumerate(arrays, self._first_site)}
        self.undefined = 1 << self._first_site + len(self._sites)
        """It stands for no object, and so has no class."""
        self._width = self.undefined.bit_length()
        self.every_site = sum(self._sites.values())

    def made_by(self, site: Operation, shape: Shape | None) -> int:
        return self._sites.get(site) or self._hierarchy.class_of(shape)

    def from_a_global(self, members: int) -> int:
        """Returns the same objects, as found from a global. The unknown class always may be."""
        kept = members & (UNKNOWN_CLASS | self.undefined)
        return (self.plain(members) & ~kept) << self._width | kept

    def found_from_globals(self, members: int) -> int:
        """Returns the plain bits of the members that were found so."""
        return members >> self._width

    def found_otherwise(self, members: int) -> int:
        return members & (1 << self._width) - 1

    def either_way(self, classes: int) -> int:
        return classes | classes << self._width

    def plain(self, members: int) -> int:
        return (members | members >> self._width) & (1 << self._width) - 1

    def classes(self, members: int) -> int:
        """Returns the hierarchy's bits for the members."""
        plain = self.plain(members) & ~self.undefined
        return plain & ~self.every_site | (ARRAY_CLASS if plain & self.every_site else 0)

    def sites(self, members: int) -> Iterator[Hashable]:
        return bits(self.plain(members) & self.every_site)


def _has_references_as_elements(op: Operation, shape: Shape | None) -> bool:
    element: Attribute = obj.ref
    if isinstance(shape, Array):
        element = shape.element_type
    elif isinstance(op, obj.AllocArrayOp):
        element = op.element_type
    is_empty = isinstance(shape, Array) and not shape.length
    return is_reference(element) and not (is_empty or isinstance(shape, Instance))
