"""The `obj` dialect: garbage-collected objects and arrays, monitors, side exits and exceptions."""

from xdsl.ir import Dialect

from xdsl_escape.dialects.obj._access import (
    CopyElementsOp,
    LengthOp,
    LoadElementOp,
    LoadGlobalOp,
    LoadOp,
    StoreElementOp,
    StoreGlobalOp,
    StoreOp,
)
from xdsl_escape.dialects.obj._checks import CheckOp, RequireOp
from xdsl_escape.dialects.obj._control import CatchOp, ColdOp, ExitOp, GuardOp, ScopeOp, ThrowOp
from xdsl_escape.dialects.obj._declarations import ClassOp, FieldOp, GlobalOp, InterfaceOp, MethodOp
from xdsl_escape.dialects.obj._references import (
    IdentityHashOp,
    InstanceOfOp,
    InvokeOp,
    IsArrayOp,
    LockOp,
    NullOp,
    SameOp,
    UnlockOp,
)
from xdsl_escape.dialects.obj._types import RefType, ZoneType, ref
from xdsl_escape.dialects.obj.allocation import (
    AllocArrayOp,
    AllocOp,
    CopyOp,
    LifetimeEndOp,
    MaterializeArrayOp,
    MaterializeOp,
    ZoneCloseOp,
    ZoneOpenOp,
    ZoneReleaseOp,
)
from xdsl_escape.dialects.obj.constants import ConstantOp, GetConstantOp
from xdsl_escape.dialects.obj.internal import (
    AuditOp,
    HeapifyOp,
    NoteThrowOp,
    ReuseArrayOp,
    ReuseOp,
    UncaughtOp,
)

__all__ = [
    "AllocArrayOp",
    "AllocOp",
    "AuditOp",
    "CatchOp",
    "CheckOp",
    "ClassOp",
    "ColdOp",
    "ConstantOp",
    "CopyElementsOp",
    "CopyOp",
    "ExitOp",
    "FieldOp",
    "GetConstantOp",
    "GlobalOp",
    "GuardOp",
    "HeapifyOp",
    "IdentityHashOp",
    "InstanceOfOp",
    "InterfaceOp",
    "InvokeOp",
    "IsArrayOp",
    "LengthOp",
    "LifetimeEndOp",
    "LoadElementOp",
    "LoadGlobalOp",
    "LoadOp",
    "LockOp",
    "MaterializeArrayOp",
    "MaterializeOp",
    "MethodOp",
    "NoteThrowOp",
    "NullOp",
    "Obj",
    "RefType",
    "RequireOp",
    "ReuseArrayOp",
    "ReuseOp",
    "SameOp",
    "ScopeOp",
    "StoreElementOp",
    "StoreGlobalOp",
    "StoreOp",
    "ThrowOp",
    "UncaughtOp",
    "UnlockOp",
    "ZoneCloseOp",
    "ZoneOpenOp",
    "ZoneReleaseOp",
    "ZoneType",
    "ref",
]

Obj = Dialect(
    "obj", [globals()[name] for name in __all__ if name.endswith("Op")], [RefType, ZoneType]
)
