"""Says when an immutable field is *sealed*: sure to keep its value, whatever code runs next.

The program stores such a field at most once, before any load. So its own load, store or
`obj.materialize` seals the field. An access that a pass has added is provisional, and does not:

    %p = obj.materialize @Box(%zero) {obj.provisional}         SROA has built it early,
    func.call @constructor(%p)                                 and this stores the field
    obj.load %p[@Box::@v]

A value other than zero shows that the store has happened, whoever writes it down.
"""

from collections.abc import Hashable
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import PROVISIONAL
from xdsl_escape.dialects.obj.symbols import enclosing_module
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.requirements import Present


class ImmutableFields:
    def __init__(self) -> None:
        self._of_module = cache(_declared_in)

    def within(self, root: Region) -> frozenset[Hashable]:
        """Returns the alias classes of the immutable fields that the region's ops can name."""
        owner = root.parent
        assert owner is not None
        return self._of_module(owner if isinstance(owner, ModuleOp) else enclosing_module(owner))


def _declared_in(module: ModuleOp | None) -> frozenset[Hashable]:
    classes = (op for op in (() if module is None else module.ops) if isinstance(op, obj.ClassOp))
    return frozenset(field for op in classes for field in Instance(op).immutable_fields)


def is_provisional(op: Operation) -> bool:
    return PROVISIONAL in op.attributes


def seals(op: Operation, value: SSAValue) -> bool:
    """Returns whether an immutable field keeps the value that the op reads or writes."""
    return not is_provisional(op) or bool(known_integer(value)) or is_evident(Present(value))
