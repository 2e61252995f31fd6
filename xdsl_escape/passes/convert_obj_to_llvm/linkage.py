"""What a module must agree on with the rest of its program, if it is one unit of several."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from xdsl.dialects import llvm, memref
from xdsl.ir import Attribute, Operation

from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references


@dataclass(frozen=True)
class Linkage:
    names: Mapping[str, str]
    """The symbol of each name that units share. That of a class or an interface is a table with
    a bit for each type id, which says whether such an object is an instance."""
    foreign: Container[str]
    """The globals and constants that another unit defines. This one defines all the others."""
    class_ids: Mapping[str, int]
    array_id: Callable[[Attribute], int]
    first_array: int
    id_bits: int
    scans_bytes: bool
    """Whether buffers of `i8` may hold references."""


def byte_views(ops: Iterable[Operation]) -> list[Operation]:
    """Returns the ops by which a buffer of bytes may come to hold references."""
    views = (op for op in ops if isinstance(op, memref.ViewOp))
    return [op for op in views if holds_references(op.result.type.element_type)]


def imported(name: str, type: Attribute) -> llvm.GlobalOp:
    """Returns the declaration of data that lies outside the unit."""
    return llvm.GlobalOp(type, name, "external")
