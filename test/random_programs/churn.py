"""Statements that make short-lived objects, in the shapes that frames, reuse and zones serve."""

from random_programs.accesses import call, cell_of, lend, load, observe, publish, store, touch
from random_programs.control import branch, counted_loop
from random_programs.expressions import below, create, integer, new_buffer, one_in, pick, pick_all
from random_programs.kinds import ANY, BOOL, INT, INTS, MIN_LENGTH, NODE, REF, REFS, TRIPLE
from random_programs.writer import Slot


def _rarely_escape(w):
    if w.chance(0.3):
        branch(w, one_in(w, 4), lambda: w.choose([publish, publish, lend, call])(w))


def build(w, seed):
    for builder in (w.choose(["@list", "@tree"]), *["@prefix"] * w.chance(0.3)):
        text = f"func.call {builder}({below(w, 3)}, {seed}) : (index, {REF}) -> {REF}"
        seed = w.define(text, NODE, seed.life)
    return seed


def observe_sum(w, root):
    depth = w.constant(4, "index")
    observe(w, w.define(f"func.call @sum({root}, {depth}) : ({REF}, index) -> i64", INT))


def structure(w):
    """A list or tree that callees build, and that mostly dies with its iteration."""

    def iteration(w, carried, slots):
        w.scope += carried
        root = build(w, pick(w, Slot(ANY, w.life)) if w.chance(0.5) else w.define("obj.null", ANY))
        _rarely_escape(w)
        w.statements(1)
        for value in (root, *carried):
            observe_sum(w, value)
        return pick_all(w, slots, 0)

    if w.chance(0.25):
        iteration(w, [], [])
    else:
        counted_loop(w, [Slot(NODE)] * w.chance(0.25), iteration)


def generations(w):
    """Each iteration makes an object while that of the last one, or two, is still live."""
    slot = Slot(w.choose(w.style.kinds))

    def iteration(w, carried, slots):
        w.scope += carried * w.chance(0.3)
        makers = [callee for callee in w.callees if any(map(slot.accepts, callee.results))]
        if makers and w.chance(0.5):
            made = next(filter(slot.accepts, call(w, w.choose(makers))))
        else:
            made = create(w, slot)
        store(w, made)
        _rarely_escape(w)
        for old in carried:
            load(w, old)
        if w.chance(0.3):
            text = f"arith.select {one_in(w, 2)}, {made}, {carried[-1]} : {slot.kind.type}"
            made = w.define(text, slot.kind)
        return [*carried[1:], made]

    counted_loop(w, [slot] * w.choose([1, 1, 2]), iteration)


def scratch_array(w):
    """Its length is mostly small, and sometimes too large for any slot."""
    bound = w.choose([3, 12, 40, 300])
    length = w.temporary(f"arith.addi {below(w, bound)}, {w.constant(MIN_LENGTH, 'index')} : index")
    kind = REFS if bound < 40 and w.chance(0.3) else INTS
    array = w.define(f"obj.alloc_array {length} : {kind.element.type}", kind, 0, True)
    cell = f"{array}[{below(w, length)}] : {kind.element.type}"
    touch(w, w.define(f"obj.load_element {cell}", kind.element))
    w.line(f"obj.store_element {pick(w, Slot(kind.element))}, {cell}")
    w.statements(2)
    touch(w, w.define(f"obj.load_element {cell}", kind.element))


def growing_array(w):
    def iteration(w, carried, slots):
        text = f"func.call @append({carried[0]}, {integer(w)}) : ({REF}, i64) -> {REF}"
        return [w.define(text, INTS)]

    counted_loop(w, [Slot(INTS)], iteration)


def reload_after_call(w):
    """Writes a cell, lets a callee at its object, and reads the cell again."""
    target = create(w, Slot(w.choose([NODE, INTS, TRIPLE]), w.life))
    content, read, write, cell = cell_of(w, target, constant=True)
    w.line(f"{write} {pick(w, Slot(content, target.content_life))}, {cell}")
    w.scope.append(target)
    w.choose([lend, lend, call])(w)
    touch(w, w.define(f"{read} {cell}", content, target.life))


def dead_copy(w):
    """A copy of an array or buffer that is mostly not used again."""
    kind = w.choose([INTS, INTS, REFS, TRIPLE])
    original = create(w, Slot(kind))
    store(w, original)
    holder = None
    if kind is not TRIPLE and w.chance(0.3):
        holder = w.temporary(f"obj.materialize_array [{original}, {original}] : {REF}")
    w.statements(1)
    if kind is TRIPLE:
        made = new_buffer(w, kind, 0, filled=w.chance(0.2))
        w.line(f'"memref.copy"({original}, {made}) : ({kind.type}, {kind.type}) -> ()')
    elif w.chance(0.6):
        made = w.define(f"obj.copy {original}", kind, 0, True)
    else:
        length, zero = w.temporary(f"obj.length {original}"), w.constant(0, "index")
        element = kind.element.type
        made = w.define(f"obj.alloc_array {length} : {element}", kind, 0, True)
        w.line(f"obj.copy_elements {original}[{zero}], {made}[{zero}], {length} : {element}")
    store(w, made)
    if w.chance(0.25):
        load(w, original)
    else:
        w.scope.remove(original)
    if holder is not None:
        # A run-time index keeps this load from being forwarded.
        found = w.define(f"obj.load_element {holder}[{below(w, 2)}] : {REF}", kind)
        observe(w, w.define(f"obj.same {found}, {made}", BOOL))
    load(w, made)
