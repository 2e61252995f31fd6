"""Emits the body of one function, and keeps it within what `xdsl-opt -t llvm` translates.

Blocks are listed as they are entered, so each definition comes before its uses in the text.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    StringAttr,
    UnitAttr,
    UnknownLoc,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.comparisons import to_signed
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm.symbols import Symbols
from xdsl_escape.passes.convert_obj_to_llvm.types import Position, members_of, ptr, width_of
from xdsl_escape.support.layout import WORD_BYTES, alignment_of
from xdsl_escape.support.xdsl_versions import FPTruncOp

Operand = SSAValue | int
"""A number stands for a constant of the type that its place calls for."""

BinaryOp = Callable[[SSAValue, SSAValue], Operation]

LINK = "obj_link"
"""Marks a store that must stay in its loop. Until it is made, the cell keeps its old object alive,
and with that all of a queue that the loop goes on to build."""

CELL = "obj_cell"
"""The attribute of a load or store that names its kind of cell."""

_DISPOSABLE = (llvm.ConstantOp, llvm.UndefOp, llvm.InsertValueOp, llvm.ExtractValueOp)


class LLVMBuilder:
    def __init__(self, symbols: Symbols, parameters: Sequence[Attribute]):
        self.symbols = symbols
        self.entry = self.block = Block(arg_types=parameters)
        self.location: LocationAttr = UnknownLoc()
        self._body = Region(self.entry)
        self._prologue: list[Operation] = []
        self._integers: dict[tuple[int, int], SSAValue] = {}
        self._packed: dict[tuple[SSAValue, Position], SSAValue] = {}

    def finish(self) -> Region:
        first = self.entry.first_op
        assert first is not None
        self.entry.insert_ops_before(self._prologue, first)
        # Descriptors are built and taken apart whole, whichever of their parts are wanted.
        for block in reversed(self._body.blocks):
            for op in reversed(block.ops):
                if isinstance(op, _DISPOSABLE) and op.results[0].first_use is None:
                    block.erase_op(op)
        return self._body

    def emit(self, op: Operation) -> Sequence[SSAValue]:
        op.location = self.location
        self.block.add_op(op)
        return op.results

    def value(self, op: Operation) -> SSAValue:
        return self.emit(op)[0]

    # Constants and arithmetic

    def integer(self, value: Operand, type: Attribute = i64) -> SSAValue:
        if not isinstance(value, int):
            return value
        assert isa(type, IntegerType)
        key = to_signed(value % (1 << type.bitwidth), type.bitwidth), type.bitwidth
        if key not in self._integers:
            self._prologue.append(constant := llvm.ConstantOp(IntegerAttr(key[0], type), type))
            self._integers[key] = constant.result
        return self._integers[key]

    def real(self, value: float, type: Attribute) -> SSAValue:
        assert isinstance(type, AnyFloat)
        return self.value(llvm.ConstantOp(FloatAttr(value, type), type))

    def binary(self, kind: BinaryOp, lhs: Operand, rhs: Operand) -> SSAValue:
        type = _common_type(lhs, rhs)
        return self.value(kind(self.integer(lhs, type), self.integer(rhs, type)))

    def add(self, lhs: Operand, rhs: Operand) -> SSAValue:
        """Returns the sum, folded if static shapes allow, as `multiply` does the product."""
        type = _common_type(lhs, rhs)
        match constant_of(lhs), constant_of(rhs):
            case int(left), int(right):
                return self.integer(left + right, type)
            case (0, _) | (_, 0):
                return self.integer(rhs if constant_of(lhs) == 0 else lhs)
            case _:
                return self.binary(llvm.AddOp, lhs, rhs)

    def multiply(self, lhs: Operand, rhs: Operand) -> SSAValue:
        type = _common_type(lhs, rhs)
        match constant_of(lhs), constant_of(rhs):
            case int(left), int(right):
                return self.integer(left * right, type)
            case (1, _) | (_, 1):
                return self.integer(rhs if constant_of(lhs) == 1 else lhs)
            case _:
                return self.binary(llvm.MulOp, lhs, rhs)

    def compare(self, predicate: str, lhs: Operand, rhs: Operand) -> SSAValue:
        code = IntegerAttr(llvm.ICmpPredicateFlag(predicate).to_int(), i64)
        return self.binary(lambda left, right: llvm.ICmpOp(left, right, code), lhs, rhs)

    def select(self, condition: SSAValue, lhs: Operand, rhs: Operand) -> SSAValue:
        return self.binary(lambda left, right: llvm.SelectOp(condition, left, right), lhs, rhs)

    def resize(self, value: SSAValue, type: Attribute, *, signed: bool) -> SSAValue:
        if value.type == type:
            return value
        if width_of(type) < width_of(value.type):
            return self.value(llvm.TruncOp(value, type))
        return self.value((llvm.SExtOp if signed else llvm.ZExtOp)(value, type))

    def resize_float(self, value: SSAValue, type: Attribute) -> SSAValue:
        if value.type == type:
            return value
        narrows = width_of(type) < width_of(value.type)
        return self.value((FPTruncOp if narrows else llvm.FPExtOp)(value, type))

    def pack(self, type: Attribute, parts: Sequence[tuple[Position, SSAValue]]) -> SSAValue:
        whole = self.value(llvm.UndefOp(type))
        for position, part in parts:
            where = DenseArrayBase.from_list(i64, position)
            whole = self.value(llvm.InsertValueOp(where, whole, part))
        self._packed.update(((whole, position), part) for position, part in parts)
        return whole

    def extract(self, whole: SSAValue, *position: int) -> SSAValue:
        if not position:
            return whole
        if (part := self._packed.get((whole, position))) is not None:
            return part
        type = whole.type
        for index in position:
            type = members_of(type)[index]
        return self.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, position), whole, type))

    # Memory

    def untyped(self, pointer: SSAValue) -> SSAValue:
        """Returns the pointer for any access. llvmlite remembers the type of an `alloca`."""
        return self.value(llvm.BitcastOp(pointer, pointer.type))

    def address_of(self, symbol: str) -> SSAValue:
        return self.untyped(self.value(llvm.AddressOfOp(symbol, ptr)))

    def text(self, data: bytes) -> SSAValue:
        return self.address_of(self.symbols.text(data))

    def slot(self, type: Attribute, alignment: int = WORD_BYTES) -> SSAValue:
        """Returns memory in the frame, which is the same each time that this point is reached."""
        alloca = llvm.AllocaOp(self.integer(1), type, alignment)
        self._prologue += [alloca, untyped := llvm.BitcastOp(alloca, ptr)]
        return untyped.result

    def clear_on_entry(self, slot: SSAValue, size: int) -> None:
        self._prologue.append(self._clearing(slot, size, volatile=False))

    def advance(self, pointer: SSAValue, count: Operand, type: Attribute = i8) -> SSAValue:
        if constant_of(count) == 0:
            return pointer
        indices = [self.integer(count)]
        return self.value(llvm.GEPOp.from_mixed_indices(pointer, indices, type, inbounds=True))

    def load(self, pointer: SSAValue, type: Attribute, cell: str | None = None) -> SSAValue:
        return self.value(_naming(cell, llvm.LoadOp(pointer, type, alignment_of(type))))

    def store(self, value: SSAValue, pointer: SSAValue, cell: str | None = None) -> None:
        self.emit(_naming(cell, llvm.StoreOp(value, pointer, alignment_of(value.type))))

    def store_link(self, reference: SSAValue, pointer: SSAValue, cell: str | None) -> None:
        store = _naming(cell, llvm.StoreOp(reference, pointer, alignment_of(reference.type)))
        store.attributes[LINK] = UnitAttr()
        self.emit(store)

    def clear(self, pointer: SSAValue, size: Operand, *, volatile: bool = False) -> None:
        self.emit(self._clearing(pointer, size, volatile=volatile))

    def _clearing(self, pointer: SSAValue, size: Operand, *, volatile: bool) -> Operation:
        arguments = (
            pointer,
            self.integer(0, i8),
            self.integer(size),
            self.integer(int(volatile), i1),
        )
        return llvm.CallIntrinsicOp("llvm.memset.p0.i64", arguments, [])

    def move(self, *, source: SSAValue, target: SSAValue, size: Operand) -> None:
        arguments = target, source, self.integer(size), self.integer(0, i1)
        self.emit(llvm.CallIntrinsicOp("llvm.memmove.p0.p0.i64", arguments, []))

    # Calls

    def call(
        self, symbol: str, arguments: Sequence[SSAValue], returns: Attribute | None
    ) -> Sequence[SSAValue]:
        return self.emit(llvm.CallOp(symbol, *arguments, return_type=returns))

    def runtime(self, name: str, *arguments: Operand) -> None:
        self._call_runtime(name, arguments, None)

    def runtime_value(self, name: str, returns: Attribute, *arguments: Operand) -> SSAValue:
        return self._call_runtime(name, arguments, returns)[0]

    def _call_runtime(
        self, name: str, arguments: Sequence[Operand], returns: Attribute | None
    ) -> Sequence[SSAValue]:
        values = [self.integer(argument) for argument in arguments]
        symbol = self.symbols.runtime(name, [value.type for value in values], returns)
        return self.call(symbol, values, returns)

    def intrinsic(self, name: str, *arguments: SSAValue) -> SSAValue:
        """Calls an intrinsic that is overloaded on its first argument and gives the same type."""
        type = arguments[0].type
        return self.value(llvm.CallIntrinsicOp(f"llvm.{name}.{type}", arguments, [type]))

    # Control

    def enter(self, block: Block) -> Sequence[SSAValue]:
        self._body.add_block(block)
        self.block = block
        return block.args

    def jump(self, target: Block, *arguments: SSAValue) -> None:
        self.emit(llvm.BrOp(target, *arguments))

    def branch(
        self,
        condition: SSAValue,
        then: Block,
        otherwise: Block,
        then_arguments: Sequence[SSAValue] = (),
        other_arguments: Sequence[SSAValue] = (),
        *,
        expected: bool | None = None,
    ) -> None:
        if expected is not None:
            condition = self.intrinsic("expect", condition, self.integer(int(expected), i1))
        if then is not otherwise:
            self.emit(llvm.CondBrOp(condition, then, then_arguments, otherwise, other_arguments))
            return
        # A phi tells edges apart only by the block that they come from.
        self.emit(llvm.CondBrOp(condition, then, then_arguments, detour := Block(), ()))
        self.enter(detour)
        self.jump(otherwise, *other_arguments)

    @contextmanager
    def repeat(self, count: SSAValue) -> Generator[SSAValue]:
        """Makes what is emitted inside run for each index below `count`."""
        header, body, done = Block(arg_types=[count.type]), Block(), Block()
        self.jump(header, self.integer(0, count.type))
        (index,) = self.enter(header)
        self.branch(self.compare("slt", index, count), body, done)
        self.enter(body)
        yield index
        self.jump(header, self.add(index, 1))
        self.enter(done)

    @contextmanager
    def only_if(self, condition: SSAValue) -> Generator[None]:
        """Makes what is emitted inside run only if the condition holds."""
        self.branch(condition, then := Block(), done := Block())
        self.enter(then)
        yield
        self.jump(done)
        self.enter(done)

    def choose(
        self, condition: SSAValue, then: Callable[[], SSAValue], otherwise: Callable[[], SSAValue]
    ) -> SSAValue:
        """Returns one of two values, as `select` does, but computes only the chosen one."""
        self.branch(condition, then_block := Block(), other_block := Block())
        self.enter(then_block)
        value = then()
        self.jump(join := Block(arg_types=[value.type]), value)
        self.enter(other_block)
        self.jump(join, otherwise())
        return self.enter(join)[0]

    def fail(self, message: SSAValue, first: Operand = 0, second: Operand = 0) -> None:
        """Stops the program. The message is a C format for the two numbers."""
        self.runtime("fail", message, first, second)
        self.emit(llvm.UnreachableOp())


def constant_of(value: Operand) -> int | None:
    if isinstance(value, int):
        return value
    if isinstance(op := value.owner, llvm.ConstantOp) and isa(op.value, IntegerAttr):
        return op.value.value.data
    return None


def _naming(cell: str | None, access: Operation) -> Operation:
    if cell is not None:
        access.attributes[CELL] = StringAttr(cell)
    return access


def _common_type(*operands: Operand) -> Attribute:
    return next((operand.type for operand in operands if not isinstance(operand, int)), i64)
