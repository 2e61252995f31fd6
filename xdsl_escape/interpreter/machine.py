"""The state of one run that belongs to no frame."""

from collections import defaultdict
from itertools import cycle
from typing import BinaryIO

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.values import (
    CannotInterpret,
    Lifespan,
    Object,
    RuntimeType,
    Storage,
    Value,
)
from xdsl_escape.support import identity
from xdsl_escape.support.attributes import refusal_of
from xdsl_escape.support.outcome import Counters, Tally


class Machine:
    def __init__(self, module: ModuleOp, output: BinaryIO):
        if (refusal := refusal_of(module)) is not None:
            raise CannotInterpret(refusal, module)
        self.output = output
        self.counters = Counters()
        self.tallies = defaultdict[Operation, Tally](Tally)
        self.zone_bytes = 0
        self.forever = Lifespan(placement="heap")
        self.symbols: dict[str, Operation] = {
            name.data: op
            for op in module.ops
            if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr)
        }
        self.globals: dict[Operation, Value] = {}
        """The value of each global, which is set when an op that names it is first translated."""
        self.constants: dict[obj.ConstantOp, Object] = {}
        """The object of each constant, which is made when an op that leads to it is translated."""
        self.serials = cycle(range(1, identity.serial_count(identity.type_id_bits(module)) + 1))
        """The numbers that objects take when their hash is first asked for."""
        self.thrown: tuple[Object, Operation] | None = None
        """The exception that is on its way to a catch, and the op that threw it."""
        self.addresses: dict[Storage, int] = {}
        self._shapes: dict[obj.ClassOp | Attribute, RuntimeType] = {}

    def class_shape(self, declaration: obj.ClassOp) -> RuntimeType:
        if declaration not in self._shapes:
            self._shapes[declaration] = RuntimeType(
                declaration,
                f"an object of class {declaration.symbol}",
                frozenset(declaration.supertypes()),
                {name: method.function() for name, method in declaration.all_methods().items()},
                sum(
                    1 << position
                    for position, field in enumerate(declaration.all_fields())
                    if field.immutable is not None
                ),
            )
        return self._shapes[declaration]

    def array_shape(self, element_type: Attribute) -> RuntimeType:
        if element_type not in self._shapes:
            self._shapes[element_type] = RuntimeType(element_type, f"an array of {element_type}")
        return self._shapes[element_type]

    def count_heap_allocation(self, op: Operation, bytes: int) -> None:
        tally = self.tallies[op]
        tally.allocations += 1
        tally.bytes += bytes
        self.counters.heap_allocations += 1
        self.counters.heap_bytes += bytes
