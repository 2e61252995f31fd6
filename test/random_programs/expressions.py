"""Ways to get a value that a slot accepts: one in scope, or a new one."""

from itertools import product

from random_programs.kinds import (
    ANY,
    BOOL,
    INT,
    LOCK_COUNT,
    MIN_LENGTH,
    REAL,
    ZONE,
    Array,
    Buffer,
    Class,
)
from random_programs.writer import Slot, Value, names, typed


def pick(w, slot, fresh=0.15):
    if slot.kind is ANY and w.chance(0.15):
        return w.define("obj.null", ANY)
    found = None if w.chance(fresh) else w.recent(slot.accepts)
    return found or create(w, slot)


def pick_all(w, slots, fresh=0.3):
    return [pick(w, slot, fresh) for slot in slots]


def integer(w):
    return pick(w, Slot(INT), 0.4)


def below(w, bound):
    """An index under a bound, which is a number or a value, that is only known at run time."""
    bound = w.constant(bound, "index") if isinstance(bound, int) else bound
    number = w.temporary(f"arith.index_cast {pick(w, Slot(INT), 0.6)} : i64 to index")
    return w.temporary(f"arith.remui {number}, {bound} : index")


def one_in(w, odds):
    return w.define(f"func.call @one_in({w.constant(odds)}) : (i64) -> i1", BOOL)


def again(w):
    return w.temporary("func.call @again() : () -> i1")


def class_test(w, value):
    """The test's result, and what the value is known to be where it holds."""
    kinds = [kind for kind in w.style.kinds if kind.is_a(ANY)]
    kind = w.choose(kinds)
    if isinstance(kind, Array):
        test = f"obj.is_array {value} : {kind.element.type}"
    else:
        test = f"obj.instance_of {w.choose(['', '', 'exact '])}{value}, @{kind.name}"
    return w.define(test, BOOL), Value(value.name, kind, value.life, value.exact)


def condition(w):
    """An i1, and the values that are known better where it is true."""
    reference = w.recent(lambda value: value.kind is ANY)
    if reference is not None and w.chance(0.5):
        test, narrowed = class_test(w, reference)
        return test, [narrowed]
    return pick(w, Slot(BOOL), 0.8), []


def any_slot(w):
    kind = w.choose([INT, ANY, *w.style.kinds, *w.style.kinds])
    return Slot(kind, w.life if kind is not INT and w.chance(w.style.mortal_share) else 0)


def any_slots(w, most):
    """Often alike, so that values can trade places."""
    slots = []
    for _ in range(w.random.randint(0, most)):
        slots.append(w.choose(slots) if slots and w.chance(0.5) else any_slot(w))
    return slots


def create(w, slot):
    kind = slot.kind
    if kind is INT:
        return _new_integer(w)
    if kind is BOOL:
        return _new_boolean(w)
    if kind is REAL:
        return w.define(f"arith.sitofp {integer(w)} : i64 to f64", REAL)
    if kind is LOCK_COUNT:
        return Value(w.constant(0, "i8"), LOCK_COUNT)
    kinds = [other for other in w.style.kinds if other.is_a(kind)]
    kind = kind if kind is not ANY and w.chance(0.6) else w.choose(kinds or [kind])
    if isinstance(kind, Buffer):
        on_stack = slot.life >= w.life and w.chance(0.6)
        return new_buffer(w, kind, w.life if on_stack else _heap_life(w, slot), on_stack=on_stack)
    place = placement(w, slot)
    return _new_object(w, kind, *place) if isinstance(kind, Class) else _new_array(w, kind, *place)


def _new_integer(w):
    lhs, rhs = w.recent(Slot(INT).accepts), w.recent(Slot(INT).accepts)
    if lhs is not None and w.chance(0.3):
        return w.define(f"arith.{w.choose(['addi', 'subi', 'xori'])} {lhs}, {rhs} : i64", INT)
    if w.chance(0.5):
        return w.define(f"arith.constant {w.random.randint(-9, 99)} : i64", INT)
    return w.define("func.call @random() : () -> i64", INT)


def _new_boolean(w):
    lhs, rhs = (w.recent(lambda value: value.kind.is_a(ANY)) for _ in range(2))
    roll = w.random.random()
    if roll < 0.06:
        return w.define(f"arith.constant {w.choose(['true', 'false'])}", BOOL)
    if roll < 0.2 and lhs is not None:
        other = w.temporary("obj.null") if w.chance(0.3) else rhs
        return w.define(f"obj.same {lhs}, {other}", BOOL)
    if roll < 0.35:
        return w.define(f"arith.cmpi slt, {integer(w)}, {integer(w)} : i64", BOOL)
    return one_in(w, w.choose([2, 2, 3]))


def _heap_life(w, slot):
    """A heap object that is treated as mortal can hold mortal ones, and is never published."""
    return min(slot.life, w.life) if w.chance(w.style.mortal_share) else 0


def placement(w, slot):
    """How an allocating op spells it, and the life of its object."""
    zone = w.recent(lambda value: value.kind is ZONE and value.life <= slot.life)
    if zone is not None and w.chance(0.6):
        return f"zone({zone}) ", zone.life
    if slot.life >= w.life and w.chance(w.style.mortal_share / 2):
        return "stack ", w.life
    return "", _heap_life(w, slot)


def _new_object(w, kind, place, life):
    slots = {field: Slot(content, life) for field, content in kind.fields.items()}
    if w.chance(0.2):
        values = pick_all(w, slots.values(), 0.15)
        return w.define(f"obj.materialize {place}@{kind.name}({typed(values)})", kind, life, True)
    made = w.define(f"obj.alloc {place}@{kind.name}", kind, life, True)
    for field, slot in slots.items():
        needed = isinstance(slot.kind, Class | Array | Buffer)
        if needed or (slot.kind is not LOCK_COUNT and w.chance(0.6)):
            w.line(f"obj.store {pick(w, slot)}, {made}[{field}] : {slot.kind.type}")
    return made


def _new_array(w, kind, place, life):
    element, length = kind.element, w.random.randint(MIN_LENGTH, 4)
    if w.chance(0.3):
        values = names(pick_all(w, [Slot(element, life)] * length, 0.1))
        text = f"obj.materialize_array {place}[{values}]"
    elif place != "stack " and w.chance(w.style.runtime_index_share):
        text = f"obj.alloc_array {place}{_runtime_length(w)}"
    else:
        length = 70 if element is INT and w.chance(0.03) else length
        text = f"obj.alloc_array {place}{w.constant(length, 'index')}"
    return w.define(f"{text} : {element.type}", kind, life, True)


def _runtime_length(w):
    return w.temporary(f"arith.addi {below(w, 2)}, {w.constant(MIN_LENGTH, 'index')} : index")


def new_buffer(w, kind, life, *, on_stack=False, filled=True):
    op = "memref.alloca" if on_stack else "memref.alloc"
    if None in kind.shape:
        length = _runtime_length(w) if w.chance(0.5) else w.constant(3, "index")
        made = w.define(f"{op}({length}) : {kind.type}", kind, life, True)
        last = w.temporary(f"arith.subi {length}, {w.constant(1, 'index')} : index")
        cells = [w.constant(0, "index"), w.constant(1, "index"), last]
    else:
        made = w.define(f"{op}() : {kind.type}", kind, life, True)
        cells = [
            names([w.constant(index, "index") for index in indices])
            for indices in product(*map(range, kind.shape))
        ]
    for cell in cells if filled else ():
        w.line(f"memref.store {pick(w, Slot(kind.element, life))}, {made}[{cell}] : {kind.type}")
    return made
