"""The optimisations in rounds. Each round tries the next stage only if those before it are spent.

Inlining shows SROA an object, which shows the inliner a receiver's class, and so on. Only calls
that outlast that are worth a copy of their callee.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.flow_graph import root_regions
from xdsl_escape.passes.obj_elide_locks import ObjElideLocksPass, elide_locks
from xdsl_escape.passes.obj_flatten_calls import ObjFlattenCallsPass, flatten_calls
from xdsl_escape.passes.obj_forward import forward
from xdsl_escape.passes.obj_inline import ObjInlinePass, inline
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa._driver import replace_objects
from xdsl_escape.passes.obj_reuse import ObjReusePass
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass
from xdsl_escape.passes.obj_zone_promote import ObjZonePromotePass

__all__ = ["ObjOptimizePass"]

_Stage = Callable[[ModuleOp], bool]
"""Says whether it changed anything."""


@dataclass(frozen=True)
class ObjOptimizePass(ModulePass):
    """Runs all our optimisations, in the order that works best."""

    name = "obj-optimize"

    max_rounds: int = 12
    """How often it may go back to scalar replacement after another pass has made progress."""

    profile: str | None = None
    """For obj-inline."""

    def __post_init__(self) -> None:
        if self.max_rounds < 0:
            raise ValueError(f"{self.name}: max-rounds cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        stages: Sequence[_Stage] = (
            lambda module: inline(ObjInlinePass(profile=self.profile), module),
            lambda module: elide_locks(module, ObjElideLocksPass.max_growth),
            lambda module: flatten_calls(module, ObjFlattenCallsPass()),
            forward,
        )
        for round in range(self.max_rounds):
            if not any(stage(op) for stage in stages) and round:
                break
            _replace_scalars(op)
        for placement in (ObjStackPromotePass(), ObjReusePass(), ObjZonePromotePass()):
            placement.apply(ctx, op)


def _replace_scalars(module: ModuleOp) -> None:
    for root in root_regions(module):
        # Simplifying first removes escapes on paths that cannot run.
        simplify(root)
        if replace_objects(ObjPartialSROAPass(), root):
            simplify(root)
