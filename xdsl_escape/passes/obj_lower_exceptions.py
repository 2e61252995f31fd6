"""Lowers throws and catches, as `rewrite.exceptions` does ahead of every other pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.passes._standalone import running_alone

__all__ = ["ObjLowerExceptionsPass"]


@dataclass(frozen=True)
class ObjLowerExceptionsPass(ModulePass):
    """Turns `obj.throw` and `obj.catch` into extra results, guards and exits."""

    name = "obj-lower-exceptions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            pass  # Every pass begins with this one's work.
