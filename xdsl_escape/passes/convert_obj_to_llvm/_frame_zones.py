"""Which zones can start in their function's frame, and take chunks only when that is full.

    %zone = obj.zone_open
    %list = func.call @build(%zone)     // @build only allocates in it
    obj.zone_close %zone                // before any return, and before the op runs again

Such a zone costs nothing to open, and LLVM keeps its pointer in a register unless a call that stays
is given it. A function in a cycle of calls has none, since every level would hold the room.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from xdsl.dialects import func, llvm
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.loops import LoopForest
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.passes.convert_obj_to_llvm._sealed_zones import is_sealed
from xdsl_escape.support.graphs import post_order

FRAME_ZONE_BYTES = 1024

_MOST_ZONES = 8
"""In one frame. Those in loops come first."""

_MOST_CANDIDATES = 64
"""Each may cost a walk of the function."""


class FrameZones:
    def __init__(self, functions: Sequence[func.FuncOp], ops: Sequence[Operation]):
        self.zones: set[SSAValue] = set()
        self.sealed: set[SSAValue] = set()
        self.never_inlined: set[Operation] = set()
        """The functions whose room LLVM might otherwise move into a cycle of calls."""
        opened = defaultdict[Operation | None, list[obj.ZoneOpenOp]](list)
        for op in ops:
            if isinstance(op, obj.ZoneOpenOp):
                opened[op.parent_op()].append(op)
        if not opened:
            return

        calls = CallGraph()
        recursive = calls.recursive(functions)
        below_cycles = calls.reachable(recursive)
        kept = _kept_zones(functions, ops)
        for function in functions:
            if function in recursive or function not in opened:
                continue
            repeating = LoopForest.of_blocks(function.body).innermost
            candidates = [op for op in opened[function] if op.results[0] not in kept]
            candidates.sort(key=lambda op: op.parent not in repeating)
            lives = ((op.results[0], _while_open(op)) for op in candidates[:_MOST_CANDIDATES])
            chosen = dict(islice(((zone, life) for zone, life in lives if life), _MOST_ZONES))
            self.zones.update(chosen)
            self.sealed.update(zone for zone, life in chosen.items() if is_sealed(zone, life))
            if chosen and function in below_cycles:
                self.never_inlined.add(function)

    def may_include(self, zone: SSAValue) -> bool:
        is_parameter = isinstance(zone.owner, Block) and zone.owner.first_use is None
        return zone in self.zones or (is_parameter and bool(self.zones))


def _kept_zones(functions: Sequence[func.FuncOp], ops: Sequence[Operation]) -> set[SSAValue]:
    """Those that are used but to allocate, here or in a callee, and to close them where made."""
    bodies = {op.sym_name.data: op.body.blocks[0] for op in functions if not op.is_declaration}
    sources = defaultdict[SSAValue, list[SSAValue]](list)
    kept: list[SSAValue] = []
    for op in ops:
        for index, operand in enumerate(op.operands):
            if not isinstance(operand.type, obj.ZoneType):
                continue
            if isinstance(op, func.CallOp) and op.callee.string_value() in bodies:
                sources[bodies[op.callee.string_value()].args[index]].append(operand)
            elif not _is_plain_use(op, operand):
                kept.append(operand)
    return set(post_order(kept, sources.__getitem__))


def _is_plain_use(op: Operation, zone: SSAValue) -> bool:
    if isinstance(op, obj.ZoneCloseOp):
        return isinstance(zone.owner, obj.ZoneOpenOp)
    # It may also be the value of a field.
    return isinstance(op, AllocatingOp) and op.zone is zone and list(op.operands).count(zone) == 1


def _while_open(op: obj.ZoneOpenOp) -> list[Operation] | None:
    """What may run until it closes. None if it may outlive the frame, or the next run of its op."""
    zone = op.results[0]

    def following(at: Operation) -> Sequence[Operation]:
        if isinstance(at, obj.ZoneCloseOp) and at.zone is zone:
            return ()
        ops = [at.next_op, *(block.first_op for block in at.successors)]
        return [first for first in ops if first is not None]

    ops = post_order(following(op), following)
    leaves = any(at is op or isinstance(at, func.ReturnOp | llvm.ReturnOp) for at in ops)
    return None if leaves else ops
