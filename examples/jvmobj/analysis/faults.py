"""The exceptions that the JVM itself throws, and the instructions that may throw each."""

from enum import Enum

from .. import instructions as ins
from ..instructions import Instruction
from ..linking.natives import ARRAY_COPY, full_name


class Fault(Enum):
    """Each has the name of its exception, and of the method of `Machine` that makes one."""

    NULL = "NullPointerException", "nullPointer"
    BOUNDS = "ArrayIndexOutOfBoundsException", "outOfBounds"
    RANGE = "ArrayIndexOutOfBoundsException", "badRange"
    SIZE = "NegativeArraySizeException", "negativeSize"
    CAST = "ClassCastException", "badCast"
    DIVISION = "ArithmeticException", "divisionByZero"

    def __init__(self, exception: str, factory: str):
        self.exception = f"java/lang/{exception}"
        self.factory = factory


def faults_of(instruction: Instruction) -> tuple[Fault, ...]:
    match instruction:
        case ins.Get(field) | ins.Put(field):
            return () if field.is_static else (Fault.NULL,)
        case ins.Call(method):
            return () if method.is_static else (Fault.NULL,)
        case ins.Dispatch() | ins.Length() | ins.Throw() | ins.Monitor(enters=True):
            return (Fault.NULL,)
        case ins.LoadElement() | ins.StoreElement():
            return Fault.NULL, Fault.BOUNDS
        case ins.Intrinsic(method) if full_name(method) == ARRAY_COPY:
            return Fault.NULL, Fault.RANGE
        case ins.Intrinsic(method) if method.name in ("copy", "checkNotNull"):
            return (Fault.NULL,)
        case ins.NewArray():
            return (Fault.SIZE,)
        case ins.Cast():
            return (Fault.CAST,)
        case ins.Arithmetic("div" | "rem", "I" | "J"):
            return (Fault.DIVISION,)
        case _:
            return ()


def may_throw(instruction: Instruction) -> bool:
    return bool(faults_of(instruction)) or isinstance(instruction, ins.Call | ins.Initialise)
