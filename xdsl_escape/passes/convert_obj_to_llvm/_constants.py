"""Lays constants out as static data, in the format of any other object.

    obj.constant @s = @Text(@bytes, 5)      =>      @s = global [3 x i64] [id, address of @bytes, 5]

The data is writable, since a header holds a lock and a hash. The constants that a program can point
at the heap share one global, so that one root covers them all. The others lead only to constants.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.constants import bytes_of
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage, imported
from xdsl_escape.passes.convert_obj_to_llvm.symbols import Symbols
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import TypeIds
from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.support import layout
from xdsl_escape.support.graphs import post_order


class Address(NamedTuple):
    symbol: str
    offset: int


def used_constants(ops: Iterable[Operation]) -> list[obj.ConstantOp]:
    named = (op.constant_op() for op in ops if isinstance(op, obj.GetConstantOp))
    return post_order(named, lambda constant: constant.references().values())


class StaticData:
    def __init__(
        self,
        constants: Sequence[obj.ConstantOp],
        symbols: Symbols,
        ids: TypeIds,
        linkage: Linkage | None,
    ):
        """With a linkage each constant is a global of its own, which other units can name."""
        self._ids = ids
        self._foreign = () if linkage is None else linkage.foreign
        self.addresses: dict[obj.ConstantOp, Address] = {}
        self.roots: dict[str, int] = {}
        """The size of each global that the collector must scan."""
        self._sizes: dict[str, int] = {}
        self._members: dict[str, list[obj.ConstantOp]] = {}
        shared = symbols.fresh("constants")
        for constant in constants:
            own = constant.sym_name.data
            is_root = _may_lead_to_the_heap(constant) and own not in self._foreign
            name = shared if is_root and linkage is None else symbols.lowered(own)
            self.addresses[constant] = Address(name, offset := self._sizes.get(name, 0))
            self._sizes[name] = offset + _size(constant)
            self._members.setdefault(name, []).append(constant)
            if is_root:
                self.roots[name] = self._sizes[name]

    def globals(self) -> list[llvm.GlobalOp]:
        return [self._define(name, members) for name, members in self._members.items()]

    def _define(self, name: str, members: Sequence[obj.ConstantOp]) -> llvm.GlobalOp:
        count = self._sizes[name] // layout.WORD_BYTES
        type = llvm.LLVMArrayType(count, i64)
        if members[0].sym_name.data in self._foreign:
            return imported(name, type)
        image, links = bytearray(self._sizes[name]), dict[int, Address]()
        for constant in members:
            self._write(constant, image, links)
        words = DenseIntOrFPElementsAttr(TensorType(i64, [count]), BytesAttr(bytes(image)))
        variable = llvm.GlobalOp(
            type,
            name,
            "internal",
            value=None if links else words,
            body=_initializer(llvm.ConstantOp(words, type), links) if links else None,
        )
        variable.location = members[0].location
        return variable

    def _write(self, constant: obj.ConstantOp, image: bytearray, links: dict[int, Address]) -> None:
        """Puts the object in the image, and its references in `links`, by their offsets."""
        start, kind = self.addresses[constant].offset, constant.kind()

        def put(offset: int, data: bytes) -> None:
            image[start + offset : start + offset + len(data)] = data

        if isinstance(kind, obj.ClassOp):
            id, offsets = self._ids.classes[kind].start, layout.field_offsets(kind)
        else:
            id, stride = self._ids.arrays[kind], layout.size_of(kind)
            offsets = range(layout.ELEMENTS_OFFSET, _size(constant), stride)
            put(layout.LENGTH_OFFSET, constant.size.to_bytes(layout.WORD_BYTES, "little"))
        put(0, id.to_bytes(layout.LOCK_OFFSET, "little"))
        if (table := constant.table()) is not None:
            put(layout.ELEMENTS_OFFSET, table)
            return
        for offset, cell in zip(offsets, constant.cells(), strict=True):
            if isinstance(cell, obj.ConstantOp):
                links[start + offset] = self.addresses[cell]
            elif cell is not None:
                put(offset, bytes_of(cell))


def _initializer(words: llvm.ConstantOp, links: dict[int, Address]) -> Region:
    """Returns a region that puts the addresses among the words. The linker works it out."""
    block = Block([words])

    def value(op: Operation) -> SSAValue:
        block.add_op(op)
        return op.results[0]

    whole, bases = words.result, dict[str, SSAValue]()
    for offset, target in links.items():
        if target.symbol not in bases:
            pointer = value(llvm.AddressOfOp(target.symbol, ptr))
            bases[target.symbol] = value(llvm.PtrToIntOp(pointer))
        address = bases[target.symbol]
        if target.offset:
            distance = value(llvm.ConstantOp(IntegerAttr(target.offset, i64), i64))
            address = value(llvm.AddOp(address, distance))
        position = DenseArrayBase.from_list(i64, [offset // layout.WORD_BYTES])
        whole = value(llvm.InsertValueOp(position, whole, address))
    block.add_op(llvm.ReturnOp(whole))
    return Region(block)


def _size(constant: obj.ConstantOp) -> int:
    if isinstance(kind := constant.kind(), obj.ClassOp):
        return layout.object_bytes(kind)
    return layout.array_bytes(kind, constant.size)


def _may_lead_to_the_heap(constant: obj.ConstantOp) -> bool:
    if isinstance(kind := constant.kind(), obj.ClassOp):
        return any(field.type == obj.ref and field.immutable is None for field in kind.all_fields())
    return kind == obj.ref and constant.immutable is None
