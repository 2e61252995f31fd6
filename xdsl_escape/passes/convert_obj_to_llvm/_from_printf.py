"""Printing. Text never passes through a C format, so every byte of it stays text."""

from xdsl.dialects import llvm, printf
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, f64, i1, i8, i32, i64
from xdsl.ir import Block, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, width_of
from xdsl_escape.support.attributes import is_unsigned_type

rules = Rules()


@rules.lowers(printf.PrintFormatOp)
def lower_format(b: Lowering, op: printf.PrintFormatOp) -> None:
    first, *others = op.format_str.data.split("{}")
    _print_text(b, first)
    for value, text in zip(op.format_vals, others, strict=True):
        _print_value(b, value)
        _print_text(b, text)


@rules.lowers(printf.PrintIntOp)
def lower_int(b: Lowering, op: printf.PrintIntOp) -> None:
    _print_value(b, op.int)


@rules.lowers(printf.PrintCharOp)
def lower_char(b: Lowering, op: printf.PrintCharOp) -> None:
    b.runtime("print_char", b.resize(b[op.char], i32, signed=False))


def _print_text(b: Lowering, text: str) -> None:
    if data := text.encode():
        b.runtime("print_text", b.text(data), len(data))


def _print_value(b: Lowering, source: SSAValue) -> None:
    value, is_unsigned = b[source], is_unsigned_type(source.type)
    if isinstance(source.type, AnyFloat):
        digits = b.integer(17 if value.type == f64 else 9, i32)
        b.runtime("print_float", b.resize_float(value, f64), digits)
    elif not isinstance(source.type, IntegerType | IndexType):
        raise Unsupported(f"a value of type {source.type} cannot be printed")
    else:
        # One more bit makes an unsigned number a signed one.
        width = max(width_of(value.type) + is_unsigned, 64)
        signed = b.resize(value, IntegerType(width), signed=not is_unsigned)
        if width == 64:
            b.runtime("print_int", signed)
        else:
            _print_wide(b, signed)


def _print_wide(b: Lowering, value: SSAValue) -> None:
    """Writes the digits backwards from the end of a buffer, and then a sign that may be skipped."""
    capacity = width_of(value.type) // 3 + 2
    buffer = b.slot(llvm.LLVMArrayType(capacity, i8))
    loop, done = Block(arg_types=[value.type, i64]), Block()
    b.jump(loop, b.intrinsic("abs", value, b.integer(0, i1)), b.integer(capacity - 1))

    remaining, position = b.enter(loop)
    digit = b.resize(b.binary(llvm.URemOp, remaining, 10), i8, signed=False)
    b.store(b.add(digit, ord("0")), b.advance(buffer, position))
    remaining, before = b.binary(llvm.UDivOp, remaining, 10), b.add(position, -1)
    b.branch(b.compare("ne", remaining, 0), loop, done, [remaining, before])

    b.enter(done)
    b.store(b.integer(ord("-"), i8), b.advance(buffer, before))
    start = b.select(b.compare("slt", value, 0), before, position)
    b.runtime("print_text", b.advance(buffer, start), b.binary(llvm.SubOp, capacity, start))
