"""Statements that take something and give it back: locks, zones and buffers."""

from random_programs.accesses import allocate, call, cast_text, container, observe
from random_programs.control import branch, escape
from random_programs.expressions import create, integer, new_buffer, pick
from random_programs.kinds import (
    BOOL,
    DYNAMIC,
    INT,
    NODE,
    REF,
    SCALAR,
    TRIPLE,
    ZONE,
    Array,
    Buffer,
    Class,
)
from random_programs.writer import Slot


def _if(w, test, text):
    branch(w, test, lambda: w.line(text))


def locked(w):
    if (monitor := container(w, Class | Array)) is None:
        return
    if w.chance(0.3):
        test = pick(w, Slot(BOOL), 0.8)
        _if(w, test, f"obj.lock {monitor}")
        w.statements(3)
        _if(w, test, f"obj.unlock {monitor}")
        return
    w.line(f"obj.lock {monitor}")
    w.statement()
    w.statements(2)
    if w.chance(0.2):
        unlock = f"obj.unlock {monitor}"
        branch(w, pick(w, Slot(BOOL), 0.8), lambda: w.line(unlock), lambda: w.line(unlock))
    else:
        w.line(f"obj.unlock {monitor}")


def escape_while_locked(w):
    """A new node is locked to a depth that depends on the path, and may escape meanwhile."""
    node = create(w, Slot(NODE))
    tests = [pick(w, Slot(BOOL), 0.8) if w.chance(0.6) else None for _ in range(w.choose([1, 2]))]
    for op in ("obj.lock", "obj.unlock"):
        for test in tests:
            if test is None:
                w.line(f"{op} {node}")
            else:
                _if(w, test, f"{op} {node}")
        w.scope.append(node)
        escape(w)


def locked_across_calls(w):
    """The lock and the unlock may each be in a callee, and so may a nested lock."""
    if (monitor := container(w, Class | Array)) is None:
        return

    def change(op, function):
        through_call = f"func.call {function}({monitor}) : ({REF}) -> ()"
        w.line(through_call if w.chance(0.6) else f"{op} {monitor}")

    depth = w.choose([1, 1, 2])
    for _ in range(depth):
        change("obj.lock", "@acquire")
        w.scope.append(monitor)
        w.choose([call, call, lambda w: w.statements(2)])(w)
    for _ in range(depth):
        change("obj.unlock", "@release")


def unbalanced_lock(w):
    """A lock or an unlock on its own. The node counts these, so any alias can release them."""
    if (node := w.recent(lambda value: value.kind.is_a(NODE))) is None:
        return
    held = w.temporary(f"obj.load {node}[@Node::@held] : i8")
    op, change, limit = w.choose([("obj.lock", 1, 100), ("obj.unlock", -1, 0)])

    def step():
        w.line(f"{op} {node}")
        count = w.temporary(f"arith.addi {held}, {w.constant(change, 'i8')} : i8")
        w.line(f"obj.store {count}, {node}[@Node::@held] : i8")

    if change > 0 and w.chance(0.6):
        # Setting the count forgets earlier locks, which then stay held.
        w.line(f"obj.lock {node}")
        w.line(f"obj.store {w.constant(1, 'i8')}, {node}[@Node::@held] : i8")
    else:
        branch(w, w.temporary(f"arith.cmpi ne, {held}, {w.constant(limit, 'i8')} : i8"), step)


def zone(w):
    with w.nested(mortal=True):
        opened = w.define("obj.zone_open", ZONE, w.life)
        allocate(w)
        w.statements(5)
        w.line(f"obj.zone_close {opened}")


def freed_buffers(w):
    kind = w.choose([kind for kind in w.style.kinds if isinstance(kind, Buffer)] or [TRIPLE])
    with w.nested(mortal=True):
        buffers = [new_buffer(w, kind, w.life) for _ in range(w.choose([1, 1, 2]))]
        w.statement()
        w.statements(4)
        if len(buffers) == 2 and w.chance(0.6):
            test = pick(w, Slot(BOOL), 0.8)
            buffers = [
                w.temporary(f"arith.select {test}, {first}, {second} : {kind.type}")
                for first, second in (buffers, buffers[::-1])
            ]
        for buffer in buffers:
            _free(w, buffer, kind)


def _free(w, buffer, kind):
    if kind is TRIPLE and w.chance(0.3):
        buffer, kind = w.temporary(cast_text(buffer, TRIPLE.type, DYNAMIC.type)), DYNAMIC
    free = f"memref.dealloc {buffer} : {kind.type}"
    if w.chance(0.2):
        _if(w, pick(w, Slot(BOOL), 0.8), free)
    else:
        w.line(free)


def maybe_defined_cell(w):
    """Copies a cell that may be undefined, and looks at the copy only if it is not."""
    type = SCALAR.type
    cell, copy = (w.temporary(f"memref.{w.choose(['alloc', 'alloca'])}() : {type}") for _ in "12")
    test = pick(w, Slot(BOOL), 0.8)
    _if(w, test, f"memref.store {integer(w)}, {cell}[] : {type}")
    w.statements(1)
    content = w.temporary(f"memref.load {cell}[] : {type}")
    w.line(f"memref.store {content}, {copy}[] : {type}")
    branch(w, test, lambda: observe(w, w.define(f"memref.load {copy}[] : {type}", INT)))
