"""An op with no model is unknown code, which can keep every object of a program on the heap."""

from xdsl.dialects import cf, func, memref, scf
from xdsl.traits import NoMemoryEffect

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.translation import _BEHAVIOURS
from xdsl_escape.passes.convert_obj_to_llvm.module import _RULES
from xdsl_escape.semantics.registry import _models
from xdsl_escape.support.xdsl_versions import ub

WITHOUT_A_MODEL = {
    "builtin.unrealized_conversion_cast": "it may hide a reference in any type",
    "bufferization.clone": "it is lowered first",
    "memref.assume_alignment": "it is about the buffer's address",
    "memref.get_global": "anybody may reach its buffer",
    "obj.audit": "it must keep the object that it checks",
    "obj.heapify": "it may give its operand or a copy, and only placement makes it",
    "obj.reuse": "it ends one life and starts another, and only placement makes it",
    "obj.reuse_array": "as obj.reuse",
}
# Both engines handle these outside their tables.
CONTROL = {
    *cf.Cf.operations,
    *ub.UB.operations,
    *(func.CallOp, func.ReturnOp, memref.AllocaScopeOp, memref.AllocaScopeReturnOp),
    *(scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp, scf.ForOp, scf.WhileOp),
    *(scf.ConditionOp, scf.YieldOp, obj.ScopeOp, obj.GuardOp, obj.ExitOp, obj.ColdOp),
}


def is_harmless_arithmetic(op):
    is_pure = any(isinstance(trait, NoMemoryEffect) for trait in op.traits)
    return is_pure and op.name.startswith(("arith.", "math."))


def test_every_op_that_runs_has_a_model_or_a_reason():
    unknown = {*_RULES, *_BEHAVIOURS, *CONTROL} - _models.keys()
    names = {op.name for op in unknown if not is_harmless_arithmetic(op)}
    # The llvm dialect works on addresses, so all of it is unknown code.
    assert {name for name in names if not name.startswith("llvm.")} == WITHOUT_A_MODEL.keys()
