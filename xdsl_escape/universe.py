"""The plugin entry point. Every `xdsl-opt` run imports it, so it holds only names."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from xdsl.dialects import get_all_dialects
from xdsl.universe import Universe

from xdsl_escape.support.python_gc import collect_rarely_in_xdsl_opt


def _lazy(module: str, name: str) -> Callable[[], Any]:
    return lambda: getattr(import_module(f"xdsl_escape.{module}"), name)


def _lazy_pass(module: str, name: str) -> Callable[[], Any]:
    def load() -> Any:
        collect_rarely_in_xdsl_opt()
        return _lazy(f"passes.{module}", name)()

    return load


_dialects = {"obj": _lazy("dialects.obj", "Obj")}
if "ub" not in get_all_dialects():
    _dialects["ub"] = _lazy("support.xdsl_versions", "UB")

UNIVERSE = Universe(
    all_dialects=_dialects,
    all_passes={
        "convert-obj-to-llvm": _lazy_pass("convert_obj_to_llvm", "ConvertObjToLLVMPass"),
        "obj-elide-locks": _lazy_pass("obj_elide_locks", "ObjElideLocksPass"),
        "obj-escape-analysis": _lazy_pass("obj_escape_analysis", "ObjEscapeAnalysisPass"),
        "obj-flatten-calls": _lazy_pass("obj_flatten_calls", "ObjFlattenCallsPass"),
        "obj-forward": _lazy_pass("obj_forward", "ObjForwardPass"),
        "obj-inline": _lazy_pass("obj_inline", "ObjInlinePass"),
        "obj-lower-control": _lazy_pass("obj_lower_control", "ObjLowerControlPass"),
        "obj-lower-exceptions": _lazy_pass("obj_lower_exceptions", "ObjLowerExceptionsPass"),
        "obj-optimize": _lazy_pass("obj_optimize", "ObjOptimizePass"),
        "obj-partial-sroa": _lazy_pass("obj_partial_sroa", "ObjPartialSROAPass"),
        "obj-reuse": _lazy_pass("obj_reuse", "ObjReusePass"),
        "obj-simplify": _lazy_pass("obj_simplify", "ObjSimplifyPass"),
        "obj-stack-promote": _lazy_pass("obj_stack_promote", "ObjStackPromotePass"),
        "obj-verify": _lazy_pass("obj_verify", "ObjVerifyPass"),
        "obj-zone-promote": _lazy_pass("obj_zone_promote", "ObjZonePromotePass"),
    },
    all_targets={"obj-llvm": _lazy("cli._opt_target", "ObjLLVMTarget")},
)
