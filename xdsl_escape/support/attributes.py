"""The attributes of MLIR's ops that change what an op does, and that xDSL does not define.

xDSL keeps such an attribute without reading it. Both engines read it here, and either honour it or
refuse it by name. A promise or a hint, such as `fastmath`, `overflow` or `nontemporal`, may be
dropped: the op then has one of the results that it was allowed to have.
"""

import re
from collections.abc import Iterator
from enum import Enum

from xdsl.dialects import arith, dlti, llvm, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntElementsAttr,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    Signedness,
    StringAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

BAD_STEP = "the step of scf.for must be positive"
"""The assertion with which both engines stop such a loop, if it would make a trip."""

_PLACING = frozenset(
    f"llvm.{name}"
    for name in ("byref", "byval", "inalloca", "inreg", "nest", "preallocated", "sret")
)
_OF_CONVENTION = _PLACING | {"llvm.signext", "llvm.zeroext"}

ROUNDING = "roundingmode"
UNSIGNED = "unsignedCmp"


class Rounding(Enum):
    """A rounding mode, numbered as in MLIR."""

    TO_NEAREST_EVEN = 0
    DOWNWARD = 1
    UPWARD = 2
    TOWARD_ZERO = 3
    TO_NEAREST_AWAY = 4


def is_unsigned(loop: scf.ForOp) -> bool:
    """Returns whether the loop takes its bounds and its step as unsigned numbers."""
    return loop.get_attr_or_prop(UNSIGNED) is not None


def is_unsigned_type(type: Attribute) -> bool:
    """Returns whether a type is printed and given to C as unsigned. Of signless ones, `i1` is."""
    if not isa(type, IntegerType):
        return False
    if type.signedness.data is Signedness.SIGNLESS:
        return type.bitwidth == 1
    return type.signedness.data is Signedness.UNSIGNED


def rounding_of(op: Operation) -> Rounding | None:
    """Returns the op's rounding mode, or None for a mode that MLIR does not have."""
    mode = op.get_attr_or_prop(ROUNDING)
    if mode is None:
        return Rounding.TO_NEAREST_EVEN
    if isa(mode, IntegerAttr) and 0 <= mode.value.data < len(Rounding):
        return Rounding(mode.value.data)
    return None


def convention_in(dictionaries: Attribute | None) -> set[tuple[int, str]]:
    """Returns the attributes that affect how a value is passed, each after its position."""
    listed = dictionaries.data if isa(dictionaries, ArrayAttr[DictionaryAttr]) else ()
    return {(at, name) for at, each in enumerate(listed) for name in _OF_CONVENTION & {*each.data}}


def placing_attributes(function: Operation) -> list[str]:
    """Returns the attributes that move an argument or a result, or give the callee a copy."""
    found = (convention_in(function.get_attr_or_prop(name)) for name in ("arg_attrs", "res_attrs"))
    return sorted(name for each in found for _, name in each if name in _PLACING)


def unlike_callee(call: Operation, callee: Operation) -> str | None:
    """Returns what a call asks of the calling convention that its callee does not declare."""
    for name in ("arg_attrs", "res_attrs"):
        asked, declared = (convention_in(op.get_attr_or_prop(name)) for op in (call, callee))
        if missing := asked - declared:
            return f"{min(missing)[1]} on the call alone"
    return None


def refusal_of(op: Operation) -> str | None:
    """Returns why neither engine can do what an attribute of the op asks, if that is so."""
    if (mode := op.get_attr_or_prop(ROUNDING)) is not None:
        rounding = rounding_of(op)
        if rounding is None or not (
            isinstance(op, arith.TruncFOp) or rounding is Rounding.TO_NEAREST_EVEN
        ):
            return f"{ROUNDING} = {mode} is not supported on {op.name}"
    if isinstance(op, arith.CmpiOp | arith.CmpfOp) and not has_known_predicate(op):
        return f"predicate = {op.predicate} is not supported on {op.name}"
    if isinstance(op, ModuleOp):
        return next(_layout_conflicts(op), None)
    return None


def has_known_predicate(op: arith.CmpiOp | arith.CmpfOp) -> bool:
    """Returns whether the comparison's predicate exists, which xDSL does not verify."""
    is_integer = isinstance(op, arith.CmpiOp)
    known = arith.CMPI_COMPARISON_OPERATIONS if is_integer else arith.CMPF_COMPARISON_OPERATIONS
    return 0 <= op.predicate.value.data < len(known)


def _layout_conflicts(module: ModuleOp) -> Iterator[str]:
    """Yields where a data layout is not ours: little-endian, with 64-bit indices and pointers."""
    text = module.attributes.get("llvm.data_layout")
    for part in text.data.split("-") if isinstance(text, StringAttr) else ():
        if re.fullmatch(r"E|p0?:(?!64\b).*", part):
            yield f"{part} in llvm.data_layout is not supported"
    layout = module.attributes.get("dlti.dl_spec")
    for entry in layout.entries if isinstance(layout, dlti.DataLayoutSpecAttr) else ():
        key, value = entry.key, entry.value
        if key == IndexType() and isa(value, IntegerAttr):
            is_ours = value.value.data == 64
        elif key == llvm.LLVMPointerType() and isa(value, DenseIntElementsAttr):
            is_ours = value.get_values()[:1] == (64,)
        else:
            is_ours = (key, value) != (StringAttr("dlti.endianness"), StringAttr("big"))
        if not is_ours:
            yield f"{key} = {value} in dlti.dl_spec is not supported"
