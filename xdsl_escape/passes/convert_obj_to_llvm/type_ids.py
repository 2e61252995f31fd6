"""The number in an object's header that says what it is.

Classes are numbered in preorder, so the subclasses of each form a range. Arrays follow, one
number for each element type. Zero is no type.
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj

_OF_ARRAYS = (obj.AllocArrayOp, obj.MaterializeArrayOp, obj.ReuseArrayOp, obj.IsArrayOp)


class TypeIds:
    def __init__(self, classes: Sequence[obj.ClassOp], ops: Sequence[Operation]):
        self.classes = _number(classes)
        """The ids of each class and its subclasses. Its own comes first."""
        element_types = dict.fromkeys(op.element_type for op in ops if isinstance(op, _OF_ARRAYS))
        self.first_array = len(classes) + 1
        self.arrays: dict[Attribute, int] = {
            type: id for id, type in enumerate(element_types, self.first_array)
        }


def _number(classes: Sequence[obj.ClassOp]) -> dict[obj.ClassOp, range]:
    subclasses = defaultdict[obj.ClassOp | None, list[obj.ClassOp]](list)
    for class_op in classes:
        subclasses[class_op.base_class()].append(class_op)

    preorder: list[obj.ClassOp] = []
    pending = subclasses[None][::-1]
    while pending:
        preorder.append(pending.pop())
        pending += reversed(subclasses[preorder[-1]])

    family_size: dict[obj.ClassOp, int] = {}
    for class_op in reversed(preorder):
        family_size[class_op] = 1 + sum(family_size[below] for below in subclasses[class_op])
    return {op: range(id, id + family_size[op]) for id, op in enumerate(preorder, 1)}
