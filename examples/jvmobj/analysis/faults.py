"""The exceptions that the JVM itself throws, and the instructions that may throw each."""

from collections.abc import Sequence
from enum import Enum

from .. import descriptors
from .. import instructions as ins
from ..instructions import Instruction
from ..linking.natives import ARRAY_COPY, full_name
from .kinds import OBJECTS, ZERO, Kinds, Values


class Fault(Enum):
    """Each has the name of its exception, and of the method of `Machine` that makes one."""

    NULL = "NullPointerException", "nullPointer"
    BOUNDS = "ArrayIndexOutOfBoundsException", "outOfBounds"
    RANGE = "ArrayIndexOutOfBoundsException", "badRange"
    SIZE = "NegativeArraySizeException", "negativeSize"
    CAST = "ClassCastException", "badCast"
    STORE = "ArrayStoreException", "badStore"
    DIVISION = "ArithmeticException", "divisionByZero"

    def __init__(self, exception: str, factory: str):
        self.exception = f"java/lang/{exception}"
        self.factory = factory


def faults_of(instruction: Instruction, operands: Sequence[Values], kinds: Kinds) -> list[Fault]:
    """Returns the faults that the instruction may meet, with those operands."""
    faults = [Fault.NULL] if ins.has_receiver(instruction) and operands[0] & ZERO else []
    match instruction:
        case ins.StoreElement() if checked_element_type(operands, kinds):
            return [*faults, Fault.BOUNDS, Fault.STORE]
        case ins.LoadElement() | ins.StoreElement():
            return [*faults, Fault.BOUNDS]
        case ins.Intrinsic(method) if full_name(method) == ARRAY_COPY:
            return [*([Fault.NULL] if operands[2] & ZERO else faults), Fault.RANGE]
        case ins.NewArray():
            return [Fault.SIZE]
        case ins.Cast(descriptor) if kinds.narrow(operands[0], descriptor) != operands[0]:
            return [Fault.CAST]
        case ins.Arithmetic("div" | "rem", "I" | "J") if operands[1] & ZERO:
            return [Fault.DIVISION]
        case _:
            return faults


def checked_element_type(operands: Sequence[Values], kinds: Kinds) -> str | None:
    """Returns the type to test a stored element for, if it may not fit and the type is known.

    An array does not carry its type, so that is known only if all that get here have the same.
    """
    arrays, _, values = operands
    types = {each.descriptor for each in kinds.arrays(arrays)} if values & OBJECTS else set[str]()
    if len(types) != 1 or descriptors.SOME_REFERENCES in types:
        return None
    element = types.pop()[1:]
    return element if kinds.narrow(values, element) != values else None
