"""The table that tells the collector, and a copy, the layout of each type id.

It is the `TypeTable` of runtime.h, in words:

    count, first array id | for each id: bytes, first, end | offsets of references

`bytes` is the size of an instance or of one element. Its references are at the offsets in the words
from `first` up to `end`.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i64
from xdsl.ir import Attribute, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.symbols import TYPES, Symbols
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import TypeIds
from xdsl_escape.passes.convert_obj_to_llvm.types import reference_offsets
from xdsl_escape.support.layout import field_offsets, object_bytes, size_of

HEADING_WORDS = 2
MAP_WORDS = 3


def layout_of(kind: obj.ClassOp | Attribute) -> tuple[int, list[int]]:
    """Returns the `bytes` of a class or a type of element, and the offsets of its references."""
    if isinstance(kind, obj.ClassOp):
        return object_bytes(kind), class_references(kind)
    return size_of(kind), [*reference_offsets(kind)]


def class_references(class_op: obj.ClassOp) -> list[int]:
    """Returns the offset of each word of an instance that the collector traces."""
    fields = zip(field_offsets(class_op), class_op.all_fields(), strict=True)
    return [start + offset for start, field in fields for offset in reference_offsets(field.type)]


def define_type_table(symbols: Symbols, ids: TypeIds) -> None:
    layouts = [(0, list[int]()), *map(layout_of, (*ids.classes, *ids.arrays))]
    words = [len(layouts), ids.first_array]
    first = HEADING_WORDS + MAP_WORDS * len(layouts)
    for size, offsets in layouts:
        words += size, first, (first := first + len(offsets))
    words += (offset for _, offsets in layouts for offset in offsets)
    value = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(words)]), words)
    symbols.add_constant(TYPES, llvm.LLVMArrayType(len(words), i64), value)


def read_type_map(b: LLVMBuilder, type_id: SSAValue) -> tuple[SSAValue, SSAValue]:
    """Returns the `bytes` of a type id, and whether it has references."""
    maps = b.advance(b.address_of(TYPES), HEADING_WORDS, i64)
    map = b.advance(maps, b.resize(type_id, i64, signed=False), llvm.LLVMArrayType(MAP_WORDS, i64))
    size, first, end = (b.load(b.advance(map, word, i64), i64) for word in range(MAP_WORDS))
    return size, b.compare("ne", first, end)
