"""All that differs between the versions of xDSL that we support, which are 0.63 to 0.75.

Other modules use only what every version has, and take the rest from here. Each entry names the
version that makes it needless. Entries test for the feature, as many users pin xDSL to a commit.
"""

import re
from functools import cache
from importlib import metadata
from types import ModuleType
from typing import TYPE_CHECKING, Any

from xdsl.dialects import get_all_dialects, llvm, memref
from xdsl.dialects.builtin import IndexType, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, Dialect, Operation, ParametrizedAttribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import IsTerminator, Pure

from xdsl_escape.support.errors import UserError

__all__ = [
    "UB",
    "FPTruncOp",
    "access_map",
    "dim_op",
    "indexing_maps",
    "op_class",
    "require_llvm_dialect",
    "require_native_code",
    "static_offset",
    "ub",
]

_FIRST_WITH_LLVM_GLOBALS = (0, 68)
_FIRST_WITH_OUR_BITCODE = (0, 50)
"""The llvmlite that reads the runtime's bitcode. `xdsl[llvm]` pins an older one before 0.73."""


def require_llvm_dialect() -> None:
    _require("xdsl", _FIRST_WITH_LLVM_GLOBALS, "lowering to LLVM")


def require_native_code() -> None:
    _require("xdsl", _FIRST_WITH_LLVM_GLOBALS, "native code")
    _require("llvmlite", _FIRST_WITH_OUR_BITCODE, "native code")


def _require(package: str, oldest: tuple[int, int], purpose: str) -> None:
    if (installed := _version_of(package)) < oldest:
        raise UserError(
            f"{purpose} needs {package} {oldest[0]}.{oldest[1]} or later, and this is "
            f"{installed[0]}.{installed[1]}; the other passes, explain and run --engine interp work"
        )


@cache
def _version_of(package: str) -> tuple[int, int]:
    major, minor, *_ = re.findall(r"\d+", metadata.version(package))
    return int(major), int(minor)


def op_class(dialect: ModuleType, name: str) -> type[Any]:
    """Returns an op class that not every version has, or else a class that no op is of."""
    return getattr(dialect, name, None) or type(name, (Operation,), {"name": f"<no {name}>"})


def access_map(op: Any) -> AffineMap:
    """Returns the map of an `affine.load` or `affine.store`, which may have none before 0.70."""
    return AffineMap.identity(len(op.indices)) if op.map is None else op.map.data


def dim_op(buffer: SSAValue, axis: SSAValue) -> memref.DimOp:
    """Returns a `memref.dim`, whose class had no constructor at first."""
    return memref.DimOp.create(operands=[buffer, axis], result_types=[IndexType()])


def indexing_maps(op: Any) -> list[AffineMap] | None:
    """Returns the maps of a `linalg` op, if this version knows them. Older ones know fewer."""
    try:
        maps = op.get_indexing_maps() if hasattr(op, "get_indexing_maps") else None
    except NotImplementedError:
        return None
    return None if maps is None else [getattr(map, "data", map) for map in maps]


def static_offset(type: MemRefType[Attribute]) -> int | None:
    """Returns the offset of the layout, if it states one. It is `MemRefType.get_offset` in 0.65."""
    if isinstance(type.layout, StridedLayoutAttr):
        return type.layout.get_offset()
    return 0 if isinstance(type.layout, NoneAttr) else None


# The `ub` dialect came in 0.66. Before that, `universe.py` registers this one.
if TYPE_CHECKING or "ub" in get_all_dialects():
    from xdsl.dialects import ub
else:

    @irdl_attr_definition
    class PoisonAttr(ParametrizedAttribute):
        name = "ub.poison"

    @irdl_op_definition
    class PoisonOp(IRDLOperation):
        name = "ub.poison"
        value = prop_def(Attribute, default_value=PoisonAttr())
        result = result_def()
        traits = traits_def(Pure())
        assembly_format = "attr-dict (`<` $value^ `>`)? `:` type($result)"

        def __init__(self, type: Attribute):
            super().__init__(result_types=[type])

    @irdl_op_definition
    class UnreachableOp(IRDLOperation):
        name = "ub.unreachable"
        traits = traits_def(IsTerminator())
        assembly_format = "attr-dict"

    ub = ModuleType("ub")
    ub.PoisonOp, ub.UnreachableOp = PoisonOp, UnreachableOp
    ub.UB = Dialect("ub", [PoisonOp, UnreachableOp], [PoisonAttr])

UB = ub.UB

# `llvm.fptrunc` came in 0.71.
if TYPE_CHECKING or hasattr(llvm, "FPTruncOp"):
    FPTruncOp = llvm.FPTruncOp
else:

    @irdl_op_definition
    class FPTruncOp(llvm.GenericCastOp):
        name = "llvm.fptrunc"
