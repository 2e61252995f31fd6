"""The number in an object's header that says what it is.

Classes are numbered in preorder, so the subclasses of each form a range. Arrays follow, one
number for each element type. Zero is no type.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage

_OF_ARRAYS = (obj.AllocArrayOp, obj.MaterializeArrayOp, obj.ReuseArrayOp, obj.IsArrayOp)


class TypeIds:
    def __init__(self, classes: Sequence[obj.ClassOp], ops: Sequence[Operation]):
        self.classes = number_classes(classes)
        """The ids of each class and its subclasses. Its own comes first."""
        element_types = dict.fromkeys(op.element_type for op in ops if isinstance(op, _OF_ARRAYS))
        element_types |= {
            op.element_type: None
            for op in ops
            if isinstance(op, obj.ConstantOp) and op.element_type is not None
        }
        self.first_array = len(classes) + 1
        self.arrays: dict[Attribute, int] = {
            type: id for id, type in enumerate(element_types, self.first_array)
        }
        self.count = self.first_array + len(self.arrays)

    def implementing(self, supertype: obj.ClassOp | obj.InterfaceOp) -> list[int]:
        """Returns the ids of the classes whose objects are its instances, in order."""
        return self._implementers.get(supertype, [])

    @cached_property
    def _implementers(self) -> dict[Operation, list[int]]:
        found: dict[Operation, list[int]] = {}
        for class_op, ids in self.classes.items():
            for supertype in class_op.supertypes():
                found.setdefault(supertype, []).append(ids.start)
        return found


class SharedTypeIds(TypeIds):
    """The ids that a program of several units has given out. No range holds a class's subclasses,
    since those of a later module come after all that were there, and before the arrays."""

    def __init__(self, classes: Sequence[obj.ClassOp], ops: Sequence[Operation], linkage: Linkage):
        super().__init__((), ops)
        ids = {op: linkage.class_ids[op.sym_name.data] for op in classes}
        self.classes = {op: range(ids[op], ids[op] + 1) for op in sorted(ids, key=ids.__getitem__)}
        self.first_array = linkage.first_array
        self.arrays = {type: linkage.array_id(type) for type in self.arrays}
        self.count = (1 << linkage.id_bits) - 1


def number_classes(classes: Sequence[obj.ClassOp]) -> dict[obj.ClassOp, range]:
    """Numbers them from one. A class whose base is not among them counts as having none."""
    subclasses, members = defaultdict[obj.ClassOp | None, list[obj.ClassOp]](list), set(classes)
    for class_op in classes:
        base = class_op.base_class()
        subclasses[base if base in members else None].append(class_op)

    preorder: list[obj.ClassOp] = []
    pending = subclasses[None][::-1]
    while pending:
        preorder.append(pending.pop())
        pending += reversed(subclasses[preorder[-1]])

    family_size: dict[obj.ClassOp, int] = {}
    for class_op in reversed(preorder):
        family_size[class_op] = 1 + sum(family_size[below] for below in subclasses[class_op])
    return {op: range(id, id + family_size[op]) for id, op in enumerate(preorder, 1)}
