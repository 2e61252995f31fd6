"""Keeps LLVM from growing the frames of a recursion, where a pass has taken care not to."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.frames.pressure import Room
from xdsl_escape.dialects.obj.allocation import IN_MEMORY, AllocatingOp


def bar_inlining(function: FuncOp) -> None:
    """Keeps LLVM from inlining the function, which would give each level its frame."""
    function.attributes["no_inline"] = UnitAttr()


def mark_decisions(room: Room | None) -> None:
    """Marks in the IR what the room has decided, once a pass has asked all its questions."""
    if room is None:
        return
    if room.bars_inlining:
        bar_inlining(room.function)
    for site in room.left_in_memory:
        if isinstance(site, AllocatingOp):
            site.attributes[IN_MEMORY] = UnitAttr()
