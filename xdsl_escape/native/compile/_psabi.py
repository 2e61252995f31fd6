# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Classifies how each platform's C passes a struct, a vector or a very wide integer.

LLVM places scalars as C does, and leaves the rest to its front end, which must cut a value into
the scalars that land in the right registers. On x86-64, for one:

    struct { float x, y; int n; }    =>    double, i64
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from llvmlite import binding, ir

_FLOATS = (ir.HalfType, ir.FloatType, ir.DoubleType)
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)

Part = tuple[int, ir.Type]
"""A type, after the offset at which it lies in a value."""


class InMemory(Enum):
    STACK = auto()
    """The value is copied among the arguments on the stack."""
    POINTER = auto()
    """The caller passes the address of a copy, or of room for the result."""


Passing = Sequence[Part] | InMemory | None
"""The parts that stand for a value, or its place in memory. None leaves it to LLVM."""


class UnknownConventionError(Exception):
    """A function passes something that we cannot pass as C does. The text says what."""


@dataclass
class _Registers:
    """The numbers of registers that are still free for arguments."""

    integers: int
    floats: int

    def take(self, integers: int, floats: int) -> bool:
        """Takes that many registers if all are free, and returns whether they were."""
        fits = integers <= self.integers and floats <= self.floats
        if fits:
            self.integers -= integers
            self.floats -= floats
        return fits


class Platform(ABC):
    _argument_registers = (0, 0)

    def __init__(self, machine: binding.TargetMachine):
        self._machine = machine
        self._measures: dict[str, tuple[int, int]] = {}

    @staticmethod
    def of(machine: binding.TargetMachine) -> "Platform":
        target = binding.get_triple_parts(machine.triple)
        if (target.Arch, target.OS) == ("x86_64", "windows"):
            return _Windows(machine)
        known = {"x86_64": _SystemV, "aarch64": _AArch64, "riscv64": _RiscV}
        return known.get(target.Arch, _Unknown)(machine)

    def classify(self, type: ir.FunctionType) -> tuple[Passing, list[Passing]]:
        """Returns how the result travels, and how each argument does."""
        if any(map(_has_empty_array, (type.return_type, *type.args))):
            raise UnknownConventionError("passes an empty array, for which the psABI has no rule")
        free, result = _Registers(*self._argument_registers), None
        if not _is_scalar(type.return_type):
            result = self._result(type.return_type)
        if result is InMemory.POINTER:
            self._scalar(_WORD, free)
        arguments: list[Passing] = []
        for argument in type.args:
            if _is_scalar(argument):
                self._scalar(argument, free)
            arguments.append(None if _is_scalar(argument) else self._argument(argument, free))
        return result, arguments

    def extension(self, type: ir.Type, *, unsigned: bool) -> str | None:
        """Returns the attribute with which an integer fills its register."""
        if not isinstance(type, ir.IntType) or type.width >= 64:
            return None
        return "zeroext" if unsigned else "signext"

    def passes_unnamed_alike(self, type: ir.Type) -> bool:
        """Returns whether an argument of the type goes where it would if it were named."""
        target = binding.get_triple_parts(self._machine.triple)
        is_word = isinstance(type, ir.PointerType) or (
            isinstance(type, ir.IntType) and type.width <= 64
        )
        return is_word and target.Vendor != "apple"

    def measure(self, type: ir.Type) -> tuple[int, int]:
        """Returns the size and alignment of a type. They are cached, since llvmlite is slow."""
        if (key := str(type)) not in self._measures:
            data = self._machine.target_data
            self._measures[key] = type.get_abi_size(data), type.get_abi_alignment(data)
        return self._measures[key]

    def members(self, type: ir.Type, offset: int = 0) -> Iterator[Part]:
        """Yields each scalar and each vector in the type, with its offset."""
        if not isinstance(type, ir.LiteralStructType | ir.ArrayType):
            yield offset, type
            return
        for member in type.elements:
            size, alignment = self.measure(member)
            offset += -offset % alignment
            yield from self.members(member, offset)
            offset += size

    def _scalar(self, type: ir.Type, free: _Registers) -> None:
        """Takes the registers in which LLVM will pass a scalar."""
        free.take(*((0, 1) if isinstance(type, _FLOATS) else (_words_of(type), 0)))

    @abstractmethod
    def _argument(self, type: ir.Type, free: _Registers) -> Passing: ...

    def _result(self, type: ir.Type) -> Passing:
        """Returns how a result travels: as a first argument would, or else through a pointer."""
        passing = self._argument(type, _Registers(8, 8))
        return InMemory.POINTER if isinstance(passing, InMemory) else passing

    def _refuse_tiny_float_vectors(self, type: ir.Type) -> None:
        for _, member in self.members(type) if self.measure(type)[0] <= 16 else ():
            is_of_floats = isinstance(member, ir.VectorType) and isinstance(member.element, _FLOATS)
            if is_of_floats and self.measure(member)[0] < 8:
                raise UnknownConventionError(f"passes a {member}, for which the psABI has no rule")

    def _in_words(self, type: ir.Type) -> Passing:
        """Returns a passing in integer registers. Two are one part, so that they stay together."""
        size, alignment = self.measure(type)
        if size > 16:
            return InMemory.POINTER
        if size <= 8:
            return [(0, _WORD)] if size else []
        return [(0, ir.IntType(128) if alignment == 16 else ir.ArrayType(_WORD, 2))]


class _Unknown(Platform):
    """A platform whose rules we lack. It refuses structs, and leaves vectors to LLVM."""

    def _argument(self, type: ir.Type, free: _Registers) -> Passing:
        if isinstance(type, ir.LiteralStructType | ir.ArrayType):
            raise UnknownConventionError("takes a struct, and how C passes one there is not known")

    def _result(self, type: ir.Type) -> Passing:
        if isinstance(type, ir.LiteralStructType | ir.ArrayType):
            raise UnknownConventionError("gives a struct, and how C returns one there is not known")


class _SystemV(Platform):
    """x86-64 psABI, 3.2.3: each eight bytes go in a register of the class of what is in them."""

    _argument_registers = (6, 8)

    def passes_unnamed_alike(self, type: ir.Type) -> bool:
        return type == ir.DoubleType() or super().passes_unnamed_alike(type)

    def _argument(self, type: ir.Type, free: _Registers) -> Passing:
        if (parts := self._parts(type)) is None:
            return InMemory.STACK
        integers = sum(isinstance(part, ir.IntType) for _, part in parts)
        return parts if free.take(integers, len(parts) - integers) else InMemory.STACK

    def _parts(self, type: ir.Type) -> list[Part] | None:
        size, _ = self.measure(type)
        members = list(self.members(type)) if size <= 64 else []
        if size >= 16 and [isinstance(member, ir.VectorType) for _, member in members] == [True]:
            fits = size == 16 or size <= self._vector_bytes
            return [(0, ir.VectorType(_WORD, size // 8))] if fits else None
        self._refuse_tiny_float_vectors(type)
        # GCC and Clang both keep a vector of one double in memory.
        if size > 16 or any(member == ir.VectorType(ir.DoubleType(), 1) for _, member in members):
            return None
        parts: list[Part] = []
        for start in range(0, size, 8):
            inside = [member for offset, member in members if start <= offset < start + 8]
            is_sse = inside and all(map(self._is_sse, inside))
            parts.append((start, ir.DoubleType() if is_sse else _WORD))
        return parts

    def _is_sse(self, type: ir.Type) -> bool:
        if isinstance(type, ir.VectorType):
            return self.measure(type)[0] == 8
        return isinstance(type, _FLOATS)

    @cached_property
    def _vector_bytes(self) -> int:
        """The size of the CPU's widest register, which llvmlite tells only by using it."""
        probe = "define <8 x i64> @f(<8 x i64> %a, <8 x i64> %b) { ret <8 x i64> %b }"
        module = binding.parse_assembly(
            f'target datalayout = "{self._machine.target_data}" {probe}'
        )
        module.triple = self._machine.triple
        code = self._machine.emit_assembly(module)
        return 64 if "zmm" in code else 32 if "ymm" in code else 16


class _Windows(Platform):
    """x86-64: only what has the size of an integer is passed in a register."""

    def _argument(self, type: ir.Type, free: _Registers) -> Passing:
        return [(0, _WORD)] if self.measure(type)[0] in (1, 2, 4, 8) else InMemory.POINTER

    def _result(self, type: ir.Type) -> Passing:
        is_in_xmm0 = isinstance(type, ir.VectorType) and self.measure(type)[0] == 16
        return None if is_in_xmm0 else super()._result(type)


class _AArch64(Platform):
    """AAPCS64, 6.8: up to four floats or short vectors of one kind go in registers of their own."""

    def passes_unnamed_alike(self, type: ir.Type) -> bool:
        is_linux = binding.get_triple_parts(self._machine.triple).OS == "linux"
        return (is_linux and type == ir.DoubleType()) or super().passes_unnamed_alike(type)

    def _argument(self, type: ir.Type, free: _Registers) -> Passing:
        size, alignment = self.measure(type)
        if alignment > 16 and not isinstance(type, ir.VectorType):
            cause = "passes a struct with a vector of over 16 bytes, which C lays out otherwise"
            raise UnknownConventionError(cause)
        self._refuse_tiny_float_vectors(type)
        members = self.members(type) if size <= 64 else ()
        kinds = [self._kind_of_register(member) for _, member in members]
        if 0 < len(kinds) <= 4 and kinds[0] is not None and kinds == kinds[:1] * len(kinds):
            return [(0, ir.ArrayType(kinds[0], len(kinds)))]
        return self._in_words(type)

    def _kind_of_register(self, type: ir.Type) -> ir.Type | None:
        if isinstance(type, ir.VectorType) and (size := self.measure(type)[0]) in (8, 16):
            return ir.VectorType(_BYTE, size)
        return type if isinstance(type, _FLOATS) else None


class _RiscV(Platform):
    """LP64D: a float, alone or with one more number, goes in a float register if one is free."""

    _argument_registers = (8, 8)

    def extension(self, type: ir.Type, *, unsigned: bool) -> str | None:
        """Returns the same attribute, except that even an unsigned `int` is sign-extended."""
        return super().extension(type, unsigned=unsigned and type != ir.IntType(32))

    def _scalar(self, type: ir.Type, free: _Registers) -> None:
        if not (isinstance(type, _FLOATS) and free.take(0, 1)):
            free.integers = max(free.integers - _words_of(type), 0)

    def _argument(self, type: ir.Type, free: _Registers) -> Passing:
        size, _ = self.measure(type)
        members = list(self.members(type)) if size <= 16 else []
        floats = sum(isinstance(member, _FLOATS) for _, member in members)
        integers = sum(isinstance(member, ir.IntType) for _, member in members)
        if floats and floats + integers == len(members) <= 2 and free.take(integers, floats):
            return [(at, _BYTE if member == ir.IntType(1) else member) for at, member in members]
        free.integers = max(free.integers - (1 if size > 16 else -(-size // 8)), 0)
        return self._in_words(type)


def _is_scalar(type: ir.Type) -> bool:
    if isinstance(type, ir.IntType):
        return type.width <= 128
    return not isinstance(type, ir.LiteralStructType | ir.ArrayType | ir.VectorType)


def _has_empty_array(type: ir.Type) -> bool:
    if isinstance(type, ir.ArrayType):
        return not type.count or _has_empty_array(type.element)
    return isinstance(type, ir.LiteralStructType) and any(map(_has_empty_array, type.elements))


def _words_of(scalar: ir.Type) -> int:
    return 2 if isinstance(scalar, ir.IntType) and scalar.width > 64 else 1
