"""Names the kinds of cell that can never overlap, for LLVM's alias analysis.

    llvm.store %x, %p {obj_cell = "f64 element"}      // so this does not change
    %n = llvm.load %q {obj_cell = "length"}           // what this reads

An access with no name may overlap any. That is so for the types that take turns in a stack slot:
LLVM may drop the clearing between two objects, and would then be free to mix up their accesses.
"""

from collections.abc import Iterable

from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.passes._placement.slots import Slot

TYPE_ID = "type id"
LENGTH = "length"
GLOBAL = "global"

LARGEST_ARRAY_BYTES = 2**56
"""More than any machine has, and little enough that no size overflows."""


class Cells:
    def __init__(self, slots: Iterable[Slot]):
        shapes = [{_shape(site) for site in slot.sites} for slot in slots]
        mixed = {shape for shared in shapes if len(shared) > 1 for shape in shared}
        self._has_copies = any(None in shared for shared in shapes)
        """A copy may be of another type each time."""
        self._fields = {
            field
            for shape in mixed
            if isinstance(shape, obj.ClassOp)
            for field in shape.all_fields()
        }
        self._elements = {shape for shape in mixed if isinstance(shape, Attribute)}

    def field(self, field: obj.FieldOp) -> str | None:
        if self._has_copies or field in self._fields:
            return None
        owner = field.parent_op()
        assert isinstance(owner, obj.ClassOp)
        return f"{owner.sym_name.data}::{field.sym_name.data}"

    def element(self, type: Attribute) -> str | None:
        return None if self._has_copies or type in self._elements else f"{type} element"


def _shape(site: Operation) -> obj.ClassOp | Attribute | None:
    if isinstance(site, obj.AllocOp | obj.MaterializeOp):
        return site.class_op()
    if isinstance(site, obj.AllocArrayOp | obj.MaterializeArrayOp):
        return site.element_type
    return None
