"""LLVM IR through which Python calls a module's functions, and the module calls Python.

Arguments and results pass through a block of memory, one cell each. A float is a double there,
and an integer is padded with zeros. A reference goes in as an address. It comes out as a pin, a
cell that the collector scans, since the collector does not look in Python's memory.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import (
    Float16Type,
    Float32Type,
    Float64Type,
    FunctionType,
    IndexType,
    IntegerType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.native.compile.stack_checks import CHECK_STACK

CALL_PYTHON = "xdsl_escape_call_python"

DECLARATIONS = f"""
declare ptr @xdsl_escape_pin(ptr)
declare void @xdsl_escape_abandon() noreturn
declare void @{CALL_PYTHON}(i64, ptr, ptr)
"""

_SPELLINGS: dict[type[Attribute], str] = {
    IndexType: "i64",
    Float16Type: "half",
    Float32Type: "float",
    Float64Type: "double",
    obj.RefType: "ptr",
}


def first_foreign_type(type: FunctionType) -> Attribute | None:
    """One that cannot cross the boundary."""
    types = (*type.inputs, *type.outputs)
    return next((t for t in types if not isinstance(t, (IntegerType, *_SPELLINGS))), None)


class Boundary:
    def __init__(self, signatures: Iterable[FunctionType]):
        types = [t for signature in signatures for t in (*signature.inputs, *signature.outputs)]
        widest = max([64, *(type.bitwidth for type in types if isa(type, IntegerType))])
        self.cell_bytes = 8 * -(-widest // 64)

    def block_bytes(self, type: FunctionType) -> int:
        return self.cell_bytes * max(len(type.inputs), len(type.outputs), 1)

    def entry(self, name: str, callee: str, type: FunctionType, stack_bytes: int) -> str:
        """Defines `name`, which takes the block and calls `callee` if the stack has room."""
        inputs, outputs = type.inputs.data, type.outputs.data
        returned = _returned(outputs)
        lines = [f"call void @{CHECK_STACK}(i64 {stack_bytes})", *self._read(inputs, "argument")]
        # Inlined, the callee would take its frame before the check.
        call = f"call {returned} {callee}({_parameters(inputs)}) noinline"
        if len(outputs) > 1:
            lines.append(f"%results = {call}")
            lines += (
                f"%result{i} = extractvalue {returned} %results, {i}" for i in range(len(outputs))
            )
        else:
            lines.append(f"%result0 = {call}" if outputs else call)
        lines += [*self._write(outputs, "result"), "ret void"]
        return _define(f"void @{name}(ptr %block)", lines)

    def callback(self, symbol: str, number: int, type: FunctionType) -> str:
        """Defines the function `symbol`, which hands Python its number and a block.

        Python sets a flag last of all, so that no way for it to fail can pass for an answer.
        """
        inputs, outputs = type.inputs.data, type.outputs.data
        returned = _returned(outputs)
        lines = [
            f"%block = alloca [{self.block_bytes(type)} x i8], align 8",
            "%flag = alloca i8",
            "store i8 0, ptr %flag",
            *self._write(inputs, "argument"),
            f"call void @{CALL_PYTHON}(i64 {number}, ptr %block, ptr %flag)",
            "%flagged = load i8, ptr %flag",
            "%has_answered = icmp ne i8 %flagged, 0",
            "br i1 %has_answered, label %answered, label %failed",
            "failed:",
            "call void @xdsl_escape_abandon()",
            "unreachable",
            "answered:",
            *self._read(outputs, "result"),
        ]
        value = "%result0" if outputs else ""
        if len(outputs) > 1:
            value = "poison"
            for i, output in enumerate(outputs):
                member = f"{_spelling(output)} %result{i}"
                lines.append(f"%results{i} = insertvalue {returned} {value}, {member}, {i}")
                value = f"%results{i}"
        lines.append(f"ret {returned} {value}")
        return _define(f"internal {returned} {symbol}({_parameters(inputs)}) noinline", lines)

    def _read(self, types: Sequence[Attribute], stem: str) -> list[str]:
        lines: list[str] = []
        for index, type in enumerate(map(_spelling, types)):
            value, cell = f"%{stem}{index}", self._cell_type(type)
            narrow = "bitcast" if cell == type else "fptrunc" if cell == "double" else "trunc"
            lines += [
                self._address(value, index),
                f"{value}.wide = load {cell}, ptr {value}.cell, align 8",
                f"{value} = {narrow} {cell} {value}.wide to {type}",
            ]
        return lines

    def _write(self, types: Sequence[Attribute], stem: str) -> list[str]:
        lines: list[str] = []
        for index, type in enumerate(map(_spelling, types)):
            value, cell = f"%{stem}{index}", self._cell_type(type)
            if type == "ptr":
                lines.append(f"{value}.pin = call ptr @xdsl_escape_pin(ptr {value})")
                cell = self._cell_type("i64")
                widened = f"ptrtoint ptr {value}.pin to {cell}"
            else:
                widen = "bitcast" if cell == type else "fpext" if cell == "double" else "zext"
                widened = f"{widen} {type} {value} to {cell}"
            lines += [
                f"{value}.wide = {widened}",
                self._address(value, index),
                f"store {cell} {value}.wide, ptr {value}.cell, align 8",
            ]
        return lines

    def _address(self, value: str, index: int) -> str:
        return f"{value}.cell = getelementptr i8, ptr %block, i64 {index * self.cell_bytes}"

    def _cell_type(self, type: str) -> str:
        if type.startswith("i"):
            return f"i{8 * self.cell_bytes}"
        return type if type == "ptr" else "double"


def _spelling(attribute: Attribute) -> str:
    return f"i{attribute.bitwidth}" if isa(attribute, IntegerType) else _SPELLINGS[type(attribute)]


def _parameters(types: Sequence[Attribute]) -> str:
    return ", ".join(f"{_spelling(type)} %argument{index}" for index, type in enumerate(types))


def _returned(types: Sequence[Attribute]) -> str:
    members = ", ".join(map(_spelling, types))
    return f"{{ {members} }}" if len(types) > 1 else members or "void"


def _define(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([f"define {heading} {{", *lines, "}\n"])
