"""What the emitters of one function share."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ..analysis.program import Program
from ..constants import Array, Constant, Instance, Unknown
from ..descriptors import OBJECT
from ..model import Method, Number
from .builder import Builder
from .data import get_constant
from .exceptions import Exceptions
from .symbols import Symbols, value_type


@dataclass(frozen=True)
class Context:
    program: Program
    symbols: Symbols
    emit: Builder
    exceptions: Exceptions
    may_throw: Callable[[Method], bool]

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
        result = self.emit(get_constant(self.symbols[value]))
        self.emit.never_null.add(result)
        return result
