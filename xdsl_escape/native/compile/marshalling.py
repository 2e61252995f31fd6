# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Passes the arguments and results of any function through a block of memory.

The block has one cell for each argument, and the results take their place. An integer is padded
with zeros, a float is a double, and a reference is an address. `run`, `api.jit` and the `main` of a
built program all call this way, and so does a program that calls Python.

A reference that leaves the program is pinned, and whoever reads it must unpin it.
"""

import struct
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    Float16Type,
    Float32Type,
    Float64Type,
    IndexType,
    IntegerType,
)
from xdsl.ir import Attribute
from xdsl.utils.comparisons import to_signed
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.native.compile.runtime import call_runtime
from xdsl_escape.passes.convert_obj_to_llvm.types import members_of
from xdsl_escape.support.attributes import is_unsigned_type

_MARSHALLED = (IntegerType, IndexType, Float16Type, Float32Type, Float64Type, obj.RefType)

_DOUBLE = struct.Struct("<d")
_BYTE, _WORD, _POINTER, _VOID = ir.IntType(8), ir.IntType(64), ir.PointerType(), ir.VoidType()


def bits_of(type: Attribute) -> int:
    """Returns the width of an integer, or that of a word for any other type."""
    return type.bitwidth if isa(type, IntegerType) else 64


class Marshaller:
    """The cells of one function. Make it before the function is lowered."""

    def __init__(self, op: func.FuncOp | llvm.FuncOp):
        self.inputs: Sequence[Attribute] = op.function_type.inputs.data
        self.outputs = _outputs_of(op)
        types = (*self.inputs, *self.outputs)
        self.foreign_type = next((t for t in types if not isinstance(t, _MARSHALLED)), None)
        """A type of the function's that no cell can hold."""
        self.cell_bytes = 8 * -(-max(map(bits_of, types), default=64) // 64)
        self.block_bytes = self.cell_bytes * max(len(self.inputs), len(self.outputs), 1)

    def encode(self, types: Sequence[Attribute], values: Sequence[int | float]) -> bytes:
        """Returns a block that holds the inputs or the outputs."""
        cells = (
            _DOUBLE.pack(value).ljust(self.cell_bytes, b"\0")
            if isinstance(type, AnyFloat)
            else (int(value) % (1 << bits_of(type))).to_bytes(self.cell_bytes, "little")
            for type, value in zip(types, values, strict=True)
        )
        return b"".join(cells).ljust(self.block_bytes, b"\0")

    def decode(self, types: Sequence[Attribute], block: bytes) -> tuple[int | float, ...]:
        """Returns the inputs or the outputs that a block holds."""
        cells = (block[at : at + self.cell_bytes] for at in range(0, len(block), self.cell_bytes))
        return tuple(map(_decode, types, cells))

    def define_entry(self, callee: ir.Function, name: str, stack_bytes: int | None = None) -> Any:
        """Returns a function that takes a block and calls `callee`, if the stack has that room."""
        entry = ir.Function(callee.module, ir.FunctionType(_VOID, [_POINTER]), name)
        b, (block,) = ir.IRBuilder(entry.append_basic_block()), entry.args
        if stack_bytes is not None:
            call_runtime(b, "check_stack", _WORD(stack_bytes))
        # Inlined, the callee would take its frame before the check.
        returned = b.call(callee, self._read(b, block, callee.ftype.args), attrs=["noinline"])
        results = [returned][: len(self.outputs)]
        if isinstance(returned.type, ir.LiteralStructType):
            results = [b.extract_value(returned, index) for index in range(len(self.outputs))]
        self._write(b, block, results)
        b.ret_void()
        return entry

    def define_callback(self, function: ir.Function, number: int) -> None:
        """Gives a declaration a body that hands Python its number and a block.

        Python sets a flag last of all, so that no way for it to fail can pass for an answer.
        """
        function.linkage = "internal"
        function.attributes.add("noinline")
        b = ir.IRBuilder(function.append_basic_block())
        block, flag = b.alloca(_WORD, self.block_bytes // 8), b.alloca(_BYTE)
        block.type = _POINTER  # llvmlite would refuse an access of another type.
        b.store(_BYTE(0), flag)
        self._write(b, block, function.args)
        call_runtime(b, "call_python", _WORD(number), block, flag)
        with b.if_then(b.icmp_unsigned("==", b.load(flag), _BYTE(0))):
            call_runtime(b, "abandon")
            b.unreachable()
        returns = function.ftype.return_type
        if isinstance(returns, ir.LiteralStructType):
            whole = returns(ir.Undefined)
            for index, result in enumerate(self._read(b, block, returns.elements)):
                whole = b.insert_value(whole, result, index)
            b.ret(whole)
        elif self.outputs:
            b.ret(*self._read(b, block, [returns]))
        else:
            b.ret_void()

    def _cell(self, b: ir.IRBuilder, block: Any, index: int) -> Any:
        return b.gep(block, [_WORD(index * self.cell_bytes)], source_etype=_BYTE)

    def _read(self, b: ir.IRBuilder, block: Any, types: Sequence[ir.Type]) -> list[Any]:
        values: list[Any] = []
        for index, type in enumerate(types):
            if isinstance(type, ir.PointerType):
                stored, narrow = _WORD, b.inttoptr
            elif isinstance(type, ir.IntType):
                stored, narrow = ir.IntType(8 * self.cell_bytes), b.trunc
            else:
                stored, narrow = ir.DoubleType(), b.fptrunc
            values.append(narrow(b.load(self._cell(b, block, index), typ=stored, align=8), type))
        return values

    def _write(self, b: ir.IRBuilder, block: Any, values: Sequence[Any]) -> None:
        for index, value in enumerate(values):
            if isinstance(value.type, ir.PointerType):
                call_runtime(b, "pin", value)
                wide = b.ptrtoint(value, ir.IntType(8 * self.cell_bytes))
            elif isinstance(value.type, ir.IntType):
                wide = b.zext(value, ir.IntType(8 * self.cell_bytes))
            else:
                wide = b.fpext(value, ir.DoubleType())
            b.store(wide, self._cell(b, block, index), align=8)


def _outputs_of(op: func.FuncOp | llvm.FuncOp) -> Sequence[Attribute]:
    if isinstance(op, func.FuncOp):
        return op.function_type.outputs.data
    output = op.function_type.output
    return () if isinstance(output, llvm.LLVMVoidType) else members_of(output) or [output]


def _decode(type: Attribute, cell: bytes) -> int | float:
    if isinstance(type, AnyFloat):
        return _DOUBLE.unpack_from(cell)[0]
    bits = int.from_bytes(cell, "little")
    return bits if is_unsigned_type(type) or type == obj.ref else to_signed(bits, bits_of(type))
