"""The slots of stack objects: how large each is, and which objects take turns in one.

    %a = obj.alloc stack @Pair          // one slot serves both, since nothing
    func.call @use(%a)                  // needs %a once %b is made
    %b = obj.alloc stack @Triple

An object that unknown code may have seen shares with no other.
"""

from collections.abc import Iterable, Mapping

from xdsl.dialects import func, llvm, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.passes._placement.slots import Frame, Slot
from xdsl_escape.semantics.registry import known_integer
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.layout import array_bytes, object_bytes

_LARGEST_SLOT_BYTES = 2**26
"""A function takes its slots on entry, so a huge one would fail even if its op never ran."""


class Slots:
    """The slots of a module. Make it before flattening, to see the lives that the passes saw."""

    def __init__(self, module: ModuleOp, program: ProgramEscapes):
        classes = (op for op in module.ops if isinstance(op, obj.ClassOp))
        self._largest_object_bytes = max(map(object_bytes, classes), default=0)
        self._slots: dict[Operation, Slot] = {}
        self.single_allocas: set[Operation] = set()
        """The `memref.alloca` ops in loops whose buffer is dead by the time that they run again."""
        for function in (op for op in module.ops if isinstance(op, func.FuncOp | llvm.FuncOp)):
            ops = list(nested_ops(function))
            rooms: dict[Operation, int] = {
                op: self.room(op)
                for op in ops
                if isinstance(op, AllocatingOp) and op.stack is not None
            }
            # One at the start of its function is in no loop, and so needs no analysis.
            allocas = [op for op in ops if isinstance(op, memref.AllocaOp) and not _is_at_start(op)]
            if allocas and (escapes := program.of(function.body)) is not None:
                made = ((op, escapes.points_to.made.get(op, ALL_OBJECTS)) for op in allocas)
                self.single_allocas |= {op for op, node in made if not node & escapes.outliving}
            self._slots |= {op: Slot(None, bytes, [op]) for op, bytes in rooms.items()}
            can_share = len(rooms) > 1 and isinstance(function, func.FuncOp)
            if can_share and (escapes := program.of(function.body)) is not None:
                self._slots |= {op: slot for slot in _shared(escapes, rooms) for op in slot.sites}

    def __getitem__(self, op: Operation) -> Slot:
        return self._slots[op]

    def all(self) -> set[Slot]:
        return set(self._slots.values())

    def room(self, op: AllocatingOp) -> int:
        """Returns the size of the largest object that the op puts in its slot."""
        if op.capacity is not None:
            return min(op.capacity.value.data, _LARGEST_SLOT_BYTES)
        bytes = self._copy_bytes(op) if isinstance(op, obj.CopyOp) else _constant_bytes(op)
        return bytes if bytes <= _LARGEST_SLOT_BYTES else 0

    def _copy_bytes(self, op: obj.CopyOp) -> int:
        """Returns room for any instance, or for a source that is an array of constant length."""
        origin, seen = op.source.owner, {op}
        while isinstance(origin, obj.CopyOp) and origin not in seen:  # Dead code may have a cycle.
            seen.add(origin)
            origin = origin.source.owner
        if isinstance(origin, obj.AllocArrayOp | obj.MaterializeArrayOp):
            return _constant_bytes(origin)
        return self._largest_object_bytes


def _is_at_start(op: Operation) -> bool:
    function = op.parent_op()
    return isinstance(function, func.FuncOp) and op.parent is function.body.first_block


def _constant_bytes(op: AllocatingOp) -> int:
    """Returns the object's size. An array of unknown or negative length counts as empty."""
    if isinstance(op, obj.AllocArrayOp):
        return array_bytes(op.element_type, max(known_integer(op.length) or 0, 0))
    if isinstance(op, obj.MaterializeArrayOp):
        return array_bytes(op.element_type, len(op.values))
    assert isinstance(op, obj.AllocOp | obj.MaterializeOp)
    return object_bytes(op.class_op())


def _shared(escapes: FunctionEscapes, rooms: Mapping[Operation, int]) -> Iterable[Slot]:
    """Returns the shared slots, filled in the order in which the frame's budget was spent."""
    made = escapes.points_to.made
    sites = [op for op in escapes.points_to.graph.meanings if op in rooms]
    frame = Frame(escapes, set(sites))
    for op in sorted(sites, key=lambda op: (not made[op] & escapes.repeated, rooms[op])):
        frame.add(op, rooms[op], None)
    return frame.slots
