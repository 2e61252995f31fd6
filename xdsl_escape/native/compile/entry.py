# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Calling a function of any signature through one that has none.

Arguments and results pass through a block of memory, one cell each. A float is a double there,
and an integer is extended to the width of the cell.
"""

import struct
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.ir import Operation

from xdsl_escape.native.compile.threads import admit_function, attaches_threads
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS
from xdsl_escape.passes.convert_obj_to_llvm.types import members_of
from xdsl_escape.support.attributes import is_unsigned_type

MAIN = "xdsl_escape_main"
CELLS = "xdsl_escape_cells"
ADDRESSES = "xdsl_escape_addresses"


class Entry:
    def __init__(self, module: ir.Module, name: str, unsigned: Sequence[bool]):
        self._unsigned = unsigned
        self._function = function = module.get_global(name)
        self._inputs: Sequence[ir.Type] = function.ftype.args
        self._outputs = result_types(function)
        widths = [t.width for t in (*self._inputs, *self._outputs) if isinstance(t, ir.IntType)]
        self._cell_bytes = 8 * -(-max([64, *widths]) // 64)
        self.size = self._cell_bytes * max(len(self._inputs), len(self._outputs))

    def define_main(self) -> None:
        module, cell_type = self._function.module, ir.IntType(8 * self._cell_bytes)
        cells = ir.GlobalVariable(module, ir.IntType(8), CELLS)
        main = ir.Function(module, ir.FunctionType(ir.VoidType(), ()), MAIN)
        b = ir.IRBuilder(main.append_basic_block())

        def cell(index: int, type: ir.Type) -> Any:
            address = b.gep(cells, [ir.IntType(64)(index * self._cell_bytes)])
            stored = cell_type if isinstance(type, ir.IntType) else ir.DoubleType()
            return b.bitcast(address, stored.as_pointer())

        if attaches_threads(module):
            b.call(admit_function(module), ())
        if REGISTER_ROOTS in module.globals:
            b.call(module.get_global(REGISTER_ROOTS), ())
        arguments = []
        for index, type in enumerate(self._inputs):
            narrow = b.trunc if isinstance(type, ir.IntType) else b.fptrunc
            arguments.append(narrow(b.load(cell(index, type), align=8), type))
        returned = b.call(self._function, arguments, cconv=self._function.calling_convention)
        for index, type in enumerate(self._outputs):
            result = returned if type == returned.type else b.extract_value(returned, index)
            if isinstance(type, ir.IntType):
                result = (b.zext if self._unsigned[index] else b.sext)(result, cell_type)
            else:
                result = b.fpext(result, ir.DoubleType())
            b.store(result, cell(index, type), align=8)
        b.ret_void()

    def encode(self, arguments: Sequence[int | float]) -> bytes:
        return b"".join(
            (int(value) % (1 << type.width)).to_bytes(self._cell_bytes, "little")
            if isinstance(type, ir.IntType)
            else struct.pack("<d", value).ljust(self._cell_bytes, b"\0")
            for type, value in zip(self._inputs, arguments, strict=True)
        ).ljust(self.size, b"\0")

    def decode(self, cells: bytes) -> tuple[int | float, ...]:
        starts = range(0, self.size, self._cell_bytes)
        return tuple(
            int.from_bytes(cells[start : start + self._cell_bytes], "little", signed=not unsigned)
            if isinstance(type, ir.IntType)
            else struct.unpack_from("<d", cells, start)[0]
            for type, unsigned, start in zip(self._outputs, self._unsigned, starts, strict=False)
        )


def define_addresses(module: ir.Module, names: Sequence[str]) -> None:
    """An exported table of these globals, which also makes LLVM keep all that is stored in them."""
    type = ir.ArrayType(ir.PointerType(), len(names) + 1)
    addresses = [*map(module.get_global, names), ir.PointerType()(None)]
    ir.GlobalVariable(module, type, ADDRESSES).initializer = type(addresses)


def unsigned_results(entry: Operation) -> tuple[bool, ...]:
    """Says of each result whether it is unsigned, which its lowered type does not."""
    if isinstance(entry, func.FuncOp):
        return tuple(map(is_unsigned_type, entry.function_type.outputs))
    assert isinstance(entry, llvm.FuncOp)
    output = entry.function_type.output
    return tuple(map(is_unsigned_type, members_of(output) or [output]))


def result_types(function: ir.Function) -> Sequence[ir.Type]:
    type = function.ftype.return_type
    if isinstance(type, ir.LiteralStructType):
        return type.elements
    return () if isinstance(type, ir.VoidType) else (type,)
