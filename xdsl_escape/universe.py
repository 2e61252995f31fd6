"""The plugin entry point. Every `xdsl-opt` run imports it, so it holds only names."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from xdsl.universe import Universe


def _lazy(module: str, name: str) -> Callable[[], Any]:
    return lambda: getattr(import_module(f"xdsl_escape.{module}"), name)


UNIVERSE = Universe(
    all_dialects={"obj": _lazy("dialects.obj", "Obj")},
    all_passes={
        "convert-obj-to-llvm": _lazy("passes.convert_obj_to_llvm", "ConvertObjToLLVMPass"),
        "obj-elide-locks": _lazy("passes.obj_elide_locks", "ObjElideLocksPass"),
        "obj-escape-analysis": _lazy("passes.obj_escape_analysis", "ObjEscapeAnalysisPass"),
        "obj-flatten-calls": _lazy("passes.obj_flatten_calls", "ObjFlattenCallsPass"),
        "obj-forward": _lazy("passes.obj_forward", "ObjForwardPass"),
        "obj-inline": _lazy("passes.obj_inline", "ObjInlinePass"),
        "obj-lower-control": _lazy("passes.obj_lower_control", "ObjLowerControlPass"),
        "obj-optimize": _lazy("passes.obj_optimize", "ObjOptimizePass"),
        "obj-partial-sroa": _lazy("passes.obj_partial_sroa", "ObjPartialSROAPass"),
        "obj-reuse": _lazy("passes.obj_reuse", "ObjReusePass"),
        "obj-simplify": _lazy("passes.obj_simplify", "ObjSimplifyPass"),
        "obj-stack-promote": _lazy("passes.obj_stack_promote", "ObjStackPromotePass"),
        "obj-verify": _lazy("passes.obj_verify", "ObjVerifyPass"),
        "obj-zone-promote": _lazy("passes.obj_zone_promote", "ObjZonePromotePass"),
    },
    all_targets={"obj-llvm": _lazy("cli._opt_target", "ObjLLVMTarget")},
)
