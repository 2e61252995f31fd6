"""Statements without control flow."""

from random_programs.expressions import (
    any_slot,
    below,
    class_test,
    condition,
    create,
    integer,
    pick,
    pick_all,
)
from random_programs.kinds import (
    ANY,
    BOOL,
    BOX,
    DYNAMIC,
    EMPTY,
    GLOBALS,
    INT,
    LOCK_COUNT,
    MIN_LENGTH,
    NODE,
    REAL,
    REF,
    TRIPLE,
    ZONE,
    Array,
    Buffer,
    Class,
)
from random_programs.writer import Slot, names, types


def container(w, family=Class | Array | Buffer):
    return w.recent(lambda value: isinstance(value.kind, family) and value.kind is not EMPTY)


def observe(w, value):
    """Makes the program's result or output depend on a number."""
    if w.chance(0.1):
        w.line(f'printf.print_format "{{}}\\n", {value} : {value.kind.type}')
        return
    if value.kind is BOOL:
        value = w.temporary(f"arith.extui {value} : i1 to i64")
    elif value.kind is REAL:
        value = w.temporary(f"arith.bitcast {value} : f64 to i64")
    w.line(f"func.call @mix({value}) : (i64) -> ()")


def allocate(w):
    create(w, Slot(w.choose(w.style.kinds), w.life))


def _size(w, target, dimension):
    if isinstance(target.kind, Array):
        return w.temporary(f"obj.length {target}")
    number = w.constant(dimension, "index")
    return w.temporary(f'"memref.dim"({target}, {number}) : ({target.kind.type}, index) -> index')


def cell_of(w, target, constant=False):
    """The kind of a random cell, and the ops that load and store it."""
    kind = target.kind
    if isinstance(kind, Class):
        field, content = w.choose(item for item in kind.fields.items() if item[1] is not LOCK_COUNT)
        return content, "obj.load", "obj.store", f"{target}[{field}] : {content.type}"
    indices = [
        below(w, _size(w, target, dimension))
        if not constant and w.chance(w.style.runtime_index_share)
        else w.constant(w.random.randrange(size or MIN_LENGTH), "index")
        for dimension, size in enumerate(kind.shape if isinstance(kind, Buffer) else [None])
    ]
    cell = f"{target}[{names(indices)}]"
    if isinstance(kind, Buffer):
        return kind.element, "memref.load", "memref.store", f"{cell} : {kind.type}"
    return kind.element, "obj.load_element", "obj.store_element", f"{cell} : {kind.element.type}"


def load(w, source=None):
    if (source := source or container(w)) is None or source.kind is EMPTY:
        return
    content, op, _, cell = cell_of(w, source)
    loaded = w.define(f"{op} {cell}", content, source.life)
    if content in (INT, BOOL, REAL):
        observe(w, loaded)
    elif content is ANY:
        compare(w, loaded)
    else:
        load(w, loaded)


def store(w, target=None):
    if (target := target or container(w)) is None or target.kind is EMPTY:
        return
    content, _, op, cell = cell_of(w, target)
    fresh = 0.5 if content in (INT, BOOL, REAL) else 0.15
    w.line(f"{op} {pick(w, Slot(content, target.content_life), fresh)}, {cell}")


def touch(w, value):
    """Uses a value in the way that its kind allows."""
    if value.kind in (INT, BOOL, REAL):
        observe(w, value)
    elif value.kind is ANY:
        compare(w, value)
    else:
        w.choose([load, load, store])(w, value)


def compare(w, value=None):
    value = value or pick(w, Slot(ANY, w.life))
    if w.chance(0.5):
        observe(w, class_test(w, value)[0])
    else:
        observe(w, w.define(f"obj.same {value}, {pick(w, Slot(ANY, w.life), 0)}", BOOL))


def measure(w):
    target = container(w, Array | Buffer)
    if target is not None and (isinstance(target.kind, Array) or target.kind.shape):
        observe(w, w.define(f"arith.index_cast {_size(w, target, 0)} : index to i64", INT))


def select(w):
    slot = any_slot(w)
    if_true, if_false = pick_all(w, [slot, slot])
    test, known = condition(w)
    if known and slot.accepts(known[0]):
        if_true = known[0]
    text = f"arith.select {test}, {if_true}, {if_false} : {slot.kind.type}"
    touch(w, w.define(text, slot.kind, max(if_true.life, if_false.life)))


def copy(w):
    if (source := container(w)) is None:
        return
    if isinstance(source.kind, Buffer):
        if None not in source.kind.shape:
            origin, type = pick(w, Slot(source.kind, source.content_life), 0.3), source.kind.type
            w.line(f'"memref.copy"({origin}, {source}) : ({type}, {type}) -> ()')
        return
    zone = w.recent(lambda value: value.kind is ZONE and value.life >= source.life)
    place, life = ("", source.life) if zone is None else (f"zone({zone}) ", zone.life)
    made = w.define(f"obj.copy {place}{source}", source.kind, life, True)
    if source.kind.is_a(NODE):
        w.line(f"obj.store {w.constant(0, 'i8')}, {made}[@Node::@held] : i8")


def copy_elements(w):
    if (target := container(w, Array)) is None:
        return
    source = target if w.chance(0.4) else pick(w, Slot(target.kind, target.content_life))
    if source is target and target.life > target.content_life and target.kind.element is ANY:
        return
    if source is target and w.chance(0.6):
        # All but one element, moved up or down by one.
        zero, one = w.constant(0, "index"), w.constant(1, "index")
        start, to = w.choose([(zero, one), (one, zero)])
        count = w.temporary(f"arith.subi {_size(w, target, 0)}, {one} : index")
    else:
        moved = w.random.randint(0, MIN_LENGTH)
        start, to = (w.constant(w.random.randint(0, MIN_LENGTH - moved), "index") for _ in range(2))
        count = w.constant(moved, "index")
    element = target.kind.element.type
    w.line(f"obj.copy_elements {source}[{start}], {target}[{to}], {count} : {element}")


def cast_text(value, source_type, target_type):
    return f'"memref.cast"({value}) : ({source_type}) -> {target_type}'


def cast(w):
    if (source := w.recent(lambda value: value.kind is TRIPLE)) is None:
        return
    view = w.define(cast_text(source, TRIPLE.type, DYNAMIC.type), DYNAMIC, source.life)
    if w.chance(0.4):
        view = w.define(cast_text(view, DYNAMIC.type, TRIPLE.type), TRIPLE, source.life)
    touch(w, view)


def read_global(w):
    name, kind = w.choose(GLOBALS.items())
    touch(w, w.define(f"obj.load_global {name} : {kind.type}", kind))


def publish(w):
    """Lets an object be seen outside for good."""
    value = w.recent(
        lambda value: value.life == 0 and (value.kind.is_a(ANY) or value.kind is TRIPLE)
    )
    if value is None:
        return
    if value.kind is not TRIPLE and w.chance(0.2):
        w.line(f"func.call @keep({value}) : ({REF}) -> ()")
    elif value.kind is not TRIPLE and w.chance(0.2):
        shared = w.temporary(f"obj.load_global @node : {REF}")
        w.line(f"obj.store {value}, {shared}[@Node::@next] : {REF}")
    else:
        name = w.choose(name for name, kind in GLOBALS.items() if value.kind.is_a(kind))
        w.line(f"obj.store_global {value}, {name} : {value.kind.type}")


def lend(w):
    """Passes an object to code that reads, writes and unlocks it, but doesn't keep it."""
    value = w.recent(lambda value: value.kind.is_a(ANY) or value.kind is TRIPLE)
    if value is None:
        return
    if value.kind is TRIPLE:
        w.line(f"func.call @walk_buffer({value}) : ({TRIPLE.type}) -> ()")
    else:
        w.line(f"func.call @walk({value}, {w.constant(3, 'index')}) : ({REF}, index) -> ()")


def invoke(w):
    receiver = w.recent(lambda value: value.kind.is_a(NODE) or value.kind is BOX)
    if receiver is None:
        return
    if receiver.kind is not BOX and receiver.life == 0 and w.chance(0.4):
        other = pick(w, Slot(ANY))
        text = f'obj.invoke "link"({receiver}, {other}) : ({REF}, {REF}) -> {REF}'
        compare(w, w.define(text, ANY))
    else:
        text = f'obj.invoke "poke"({receiver}, {integer(w)}) : ({REF}, i64) -> i64'
        observe(w, w.define(text, INT))


def call(w, callee=None, arguments=None):
    """Gives the results."""
    if callee is None and not w.callees:
        return []
    callee = callee or w.choose(w.callees)
    arguments = arguments or _arguments(w, callee)
    pairs = zip(arguments, callee.parameters, strict=True)
    borrowed = max((value.life for value, slot in pairs if slot.life), default=0)
    results = w.values_for(Slot(slot.kind, slot.life and borrowed) for slot in callee.results)
    op = "func.call" if callee.name.startswith("@") else "obj.invoke"
    text = f"{op} {callee.name}({names(arguments)}) : ({types(arguments)}) -> ({types(results)})"
    w.line(assigned(results, text))
    receive(w, results)
    return results


def _arguments(w, callee):
    arguments = []
    for parameter in callee.parameters:
        # A mortal parameter is only borrowed, so it takes anything.
        slot = Slot(parameter.kind, parameter.life and w.life)
        passed = list(filter(slot.accepts, arguments))
        arguments.append(w.choose(passed) if passed and w.chance(0.25) else pick(w, slot, 0.25))
    return arguments


def assigned(results, text):
    return f"{names(results)} = {text}" if results else text


def receive(w, values):
    """Brings merged values into scope, and uses most of them at once."""
    w.scope += values
    for value in values:
        if w.chance(0.7):
            touch(w, value)
