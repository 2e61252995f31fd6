# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false, reportPrivateUsage=false
"""Puts back what xDSL's translation drops from single instructions, and changes their meaning."""

import re
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import FREEZE


def setting(op: Operation, name: str) -> Attribute | None:
    """xDSL's custom syntax leaves some properties among the attributes, beside a default."""
    return op.attributes.get(name, op.properties.get(name))


def number(op: Operation, name: str) -> int:
    """Returns a setting that is an integer, or else zero."""
    return value.value.data if isa(value := setting(op, name), IntegerAttr) else 0


def escaped(text: str) -> str:
    """Returns it as the inside of a string in LLVM IR."""
    return re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):02X}", text)


def instructions_of(function: ir.Function) -> Iterator[ir.Instruction]:
    return (instruction for block in function.blocks for instruction in block.instructions)


def callees_of(function: ir.Function) -> list[ir.Function]:
    called = (each.callee for each in instructions_of(function) if isinstance(each, ir.CallInstr))
    return [callee for callee in called if isinstance(callee, ir.Function)]


def accesses_of(op: llvm.FuncOp, function: ir.Function) -> Iterator[tuple[Operation, Any]]:
    """Yields each load and store of the op with its instruction, before any others are added."""
    ops = (each for each in op.walk() if isinstance(each, llvm.LoadOp | llvm.StoreOp))
    accesses = (i for i in instructions_of(function) if isinstance(i, ir.LoadInstr | ir.StoreInstr))
    return zip(ops, accesses, strict=True)


def restore_instructions(op: llvm.FuncOp, function: ir.Function) -> None:
    for access, instruction in accesses_of(op, function):
        if setting(access, "volatile_") is not None:
            _respell(instruction, " ", " volatile ")
    for block, translated in zip(op.body.blocks, function.blocks, strict=True):
        calls = [each for each in block.ops if _is_call(each)]
        if calls:
            instructions = filter(_is_call_instruction, translated.instructions)
            for call, instruction in zip(calls, instructions, strict=True):
                _restore_call(call, instruction)
        if block.last_op is not None and FREEZE in block.last_op.attributes:
            condition, *targets = (branch := translated.terminator).operands
            frozen = ir.Instruction(translated, condition.type, "freeze", [condition])
            translated.instructions.insert(-1, frozen)
            branch.operands = [frozen, *targets]


def repeat_parameter_attributes(call: Any) -> Any:
    """LLVM reads the alignment of a copy on the stack from the call, and not from the callee."""
    for index, parameter in enumerate(call.callee.args):
        attributes = parameter.attributes._to_list(parameter.type)
        if any(attribute.startswith(("byval", "sret")) for attribute in attributes):
            call.arg_attributes[index] = ir.values.ArgumentAttributes()
            call.arg_attributes[index].update(attributes)
    return call


def _is_call(op: Operation) -> bool:
    """Other ops become calls too, but only to intrinsics."""
    if isinstance(op, llvm.CallOp | llvm.CallIntrinsicOp):
        name = op.intrin.data if isinstance(op, llvm.CallIntrinsicOp) else str(op.callee)
        return not name.lstrip('@"').startswith("llvm.")
    return isinstance(op, llvm.InlineAsmOp)


def _is_call_instruction(instruction: Any) -> bool:
    is_call = isinstance(instruction, ir.CallInstr)
    return is_call and not getattr(instruction.callee, "name", "").startswith("llvm.")


def _restore_call(op: Operation, instruction: Any) -> None:
    kind = setting(op, "TailCallKind" if isinstance(op, llvm.CallOp) else "tail_call_kind")
    if isinstance(kind, llvm.TailCallKindAttr) and kind.data != llvm.TailCallKind.NONE:
        instruction.tail = kind.data.value
    if not isinstance(op, llvm.InlineAsmOp):
        repeat_parameter_attributes(instruction)
        return
    assembly = instruction.callee
    assembly.asm, assembly.constraint = escaped(op.asm_string.data), escaped(op.constraints.data)
    assembly.side_effect = setting(op, "has_side_effects") is not None
    words = ["alignstack"] * (setting(op, "is_align_stack") is not None)
    words += ["inteldialect"] * bool(number(op, "asm_dialect"))
    _respell(instruction, ' "', f' {" ".join(words)} "')


def _respell(instruction: Any, old: str, new: str) -> None:
    """llvmlite has no field for these keywords, so the first `old` in its text is replaced."""
    describe = instruction.descr

    def describe_with_keywords(pieces: list[str]) -> None:
        describe(pieces)
        pieces[-1] = pieces[-1].replace(old, new, 1)

    instruction.descr = describe_with_keywords
