# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false, reportPrivateUsage=false
"""Translates the body of a function to LLVM IR, one op at a time.

xDSL translates most ops. Those from which it would drop something are translated here, so each
keyword and each hint of the lowering goes on an instruction as that is made:

    llvm.load %p {volatile_}                =>    load volatile i64, ptr %p
    llvm.load %p {obj_cell = "length"}      =>    load i64, ptr %p, !tbaa !1, !range !2
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from xdsl.backend.llvm.convert_op import convert_op
from xdsl.backend.llvm.convert_type import convert_type
from xdsl.dialects import llvm
from xdsl.dialects.builtin import AnyFloat, IntegerAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from xdsl_escape.passes.convert_obj_to_llvm.builder import CELL, LINK
from xdsl_escape.passes.convert_obj_to_llvm.cells import LARGEST_ARRAY_BYTES, LENGTH
from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import FREEZE
from xdsl_escape.support.xdsl_versions import FPTruncOp

Translation = dict[Operation, list[ir.Instruction]]
"""The instructions that each op of a function has become."""

_BOOL, _WORD = ir.IntType(1), ir.IntType(64)

_ESCAPES = {code: f"\\{code:02X}" for code in (*range(32), *b'"\\')}


def setting(op: Operation, name: str) -> Attribute | None:
    """Returns a property of the op, which xDSL's custom syntax may have put in its attributes."""
    return op.attributes.get(name, op.properties.get(name))


def number(op: Operation, name: str) -> int:
    """Returns a setting that is an integer, or else zero."""
    return value.value.data if isa(value := setting(op, name), IntegerAttr) else 0


def escaped(text: str) -> str:
    """Returns the text as the inside of a string in LLVM IR."""
    return text.translate(_ESCAPES)


def instructions_of(function: ir.Function) -> Iterator[ir.Instruction]:
    return (instruction for block in function.blocks for instruction in block.instructions)


def callees_of(function: ir.Function) -> list[ir.Function]:
    called = (each.callee for each in instructions_of(function) if isinstance(each, ir.CallInstr))
    return [callee for callee in called if isinstance(callee, ir.Function)]


def repeat_parameter_attributes(call: Any) -> Any:
    """Returns the call with its callee's `byval` and `sret`, which LLVM reads from the call."""
    for index, parameter in enumerate(call.callee.args):
        attributes = parameter.attributes._to_list(parameter.type)
        if any(attribute.startswith(("byval", "sret")) for attribute in attributes):
            call.arg_attributes[index] = ir.values.ArgumentAttributes()
            call.arg_attributes[index].update(attributes)
    return call


def translate_body(body: Region, function: ir.Function) -> Translation:
    """Defines the function. The body must list each definition before its uses."""
    b, made = _BodyBuilder(body, function), dict[Operation, list[ir.Instruction]]()
    for block in body.blocks:
        b.position_at_end(filled := b.blocks[block])
        for op in block.ops:
            start = len(filled.instructions)
            b.translate(op)
            made[op] = filled.instructions[start:]
    return made


class _BodyBuilder(ir.IRBuilder):
    def __init__(self, body: Region, function: ir.Function):
        super().__init__()
        self.blocks = {
            block: function.append_basic_block(block.name_hint or "") for block in body.blocks
        }
        entry, *others = body.blocks
        self._values = dict[SSAValue, Any](zip(entry.args, function.args, strict=True))
        for block in others:
            self.position_at_end(self.blocks[block])
            self._values |= {arg: self.phi(convert_type(arg.type)) for arg in block.args}

    def translate(self, op: Operation) -> None:
        operands = [self._values[operand] for operand in op.operands]
        match op:
            case llvm.LoadOp() | llvm.StoreOp():
                instruction = self._access(op, operands)
            case llvm.CallOp(callee=SymbolRefAttr() as callee):
                instruction = self._call(
                    op, self.module.get_global(callee.string_value()), operands
                )
            case FPTruncOp():
                instruction = self.fptrunc(operands[0], convert_type(op.result_types[0]))
            case llvm.InlineAsmOp():
                instruction = self.call(_Assembly(op), operands, tail=_tail(op, "tail_call_kind"))
            case llvm.CondBrOp() if FREEZE in op.attributes:
                self._insert(frozen := ir.Instruction(self.block, _BOOL, "freeze", operands[:1]))
                return self._convert_with(op, op.cond, frozen)
            case _:
                return convert_op(op, self, self._values, self.blocks)
        self._values |= dict.fromkeys(op.results, instruction)

    def _convert_with(self, op: Operation, operand: SSAValue, value: Any) -> None:
        """Lets xDSL translate the op, with the value in place of that operand."""
        usual, self._values[operand] = self._values[operand], value
        convert_op(op, self, self._values, self.blocks)
        self._values[operand] = usual

    def _access(self, op: llvm.LoadOp | llvm.StoreOp, operands: list[Any]) -> ir.Instruction:
        type = convert_type(op.result_types[0]) if op.results else ir.VoidType()
        if setting(op, "volatile_") is not None:
            self._insert(access := _VolatileAccess(self.block, type, "", operands))
        elif LINK in op.attributes:
            # This is still a plain move, but LLVM neither sinks it out of a loop nor drops it.
            value, cell = operands
            self._insert(access := ir.StoreAtomicInstr(self.block, value, cell, "monotonic", None))
        else:
            access = self.load(operands[0], typ=type) if op.results else self.store(*operands)
        access.align = number(op, "alignment") or None
        if isinstance(cell := op.attributes.get(CELL), StringAttr):
            access.set_metadata("tbaa", self._alias_tag(cell.data))
            if cell.data == LENGTH and type == _WORD:
                bounds = [_WORD(0), _WORD(LARGEST_ARRAY_BYTES + 1)]
                access.set_metadata("range", self.module.add_metadata(bounds))
        return access

    def _alias_tag(self, cell: str) -> ir.MDValue:
        """Returns the TBAA tag of a kind of cell. Its root is that of the runtime's tags."""
        node = self.module.add_metadata
        type = node([f"cell {cell!a}", node(["xdsl_escape"]), _WORD(0)])
        return node([type, type, _WORD(0)])

    def _call(self, op: llvm.CallOp, callee: ir.Function, arguments: list[Any]) -> ir.Instruction:
        gives_floats = any(isa(get_element_type_or_self(t), AnyFloat) for t in op.result_types)
        fastmath = [flag.value for flag in op.fastmathFlags.data if gives_floats]
        call = self.call(callee, arguments, tail=_tail(op, "TailCallKind"), fastmath=fastmath)
        return repeat_parameter_attributes(call)


def _tail(op: Operation, name: str) -> Any:
    kind = setting(op, name)
    if isinstance(kind, llvm.TailCallKindAttr) and kind.data != llvm.TailCallKind.NONE:
        return kind.data.value
    return False


class _VolatileAccess(ir.Instruction):
    """A volatile load, or a store if its type is void. llvmlite has neither."""

    align: int | None = None

    def descr(self, buf: list[str]) -> None:
        start = "store volatile" if self.type == ir.VoidType() else f"load volatile {self.type},"
        parts = [f"{operand.type} {operand.get_reference()}" for operand in self.operands]
        parts += [f"align {self.align}"] if self.align else []
        buf.append(f"{start} {', '.join(parts)}{self._stringify_metadata(leading_comma=True)}\n")


class _Assembly(ir.InlineAsm):
    """Inline assembly with all its keywords, of which llvmlite has only `sideeffect`."""

    def __init__(self, op: llvm.InlineAsmOp):
        returns = convert_type(op.result_types[0]) if op.results else ir.VoidType()
        type = ir.FunctionType(returns, [convert_type(type) for type in op.operand_types])
        super().__init__(type, escaped(op.asm_string.data), escaped(op.constraints.data))
        self._keywords = {
            "sideeffect": setting(op, "has_side_effects") is not None,
            "alignstack": setting(op, "is_align_stack") is not None,
            "inteldialect": number(op, "asm_dialect") != 0,
        }

    def descr(self, buf: list[str]) -> None:
        keywords = " ".join(keyword for keyword, is_set in self._keywords.items() if is_set)
        buf.append(f'asm {keywords} "{self.asm}", "{self.constraint}"')
