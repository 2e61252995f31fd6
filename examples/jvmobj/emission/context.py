"""What the emitters of one function share."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from ..analysis.kinds import Values
from ..analysis.program import Program
from ..constants import Array, Constant, Instance, Unknown
from ..descriptors import OBJECT
from ..model import Method, Number
from .builder import Builder
from .exceptions import Exceptions
from .symbols import Symbols, value_type


@dataclass
class Context:
    program: Program
    symbols: Symbols
    emit: Builder
    exceptions: Exceptions
    may_throw: Callable[[Method], bool]
    operands: tuple[Values, ...] = ()
    """What the operands of the step that is being emitted may be."""

    def push_constant(self, value: Constant) -> None:
        emit = self.emit
        match value:
            case None:
                emit.push(emit.null(), OBJECT)
            case Number(kind, number):
                emit.push(emit.number(number, value_type(kind)), kind)
            case Unknown(reason=reason):
                emit.stop(reason)
            case Instance():
                emit.push(self._object(value), value.type.descriptor)
            case Array():
                emit.push(self._object(value), value.descriptor)

    def _object(self, value: Instance | Array) -> SSAValue:
        result = self.emit(obj.GetConstantOp(self.symbols[value]))
        self.emit.never_null.add(result)
        return result
