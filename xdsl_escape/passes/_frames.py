"""Keeps a frame that has grown out of the recursions that call it."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.frames.pressure import Room


def bar_inlining(function: FuncOp) -> None:
    """If LLVM inlined it, every level of the recursion would have its frame."""
    function.attributes["no_inline"] = UnitAttr()


def bar_inlining_if_outgrown(room: Room | None) -> None:
    """For a pass that has used what the room granted."""
    if room is not None and room.bars_inlining:
        bar_inlining(room.function)
