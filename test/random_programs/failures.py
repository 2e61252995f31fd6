"""Statements that may fail, each with an error that native code reports.

Their results often go unused, and their objects are often new, since that is when a pass would
remove the op and its error with it.
"""

from random_programs.accesses import call, cell_of, container, invoke, observe, touch
from random_programs.control import branch
from random_programs.expressions import create, integer, one_in, pick
from random_programs.kinds import ANY, BOX, EMPTY, INT, INTS, NODE, REF, Array, Class
from random_programs.writer import Slot, Value


def _rarely(w):
    return one_in(w, w.choose([3, 8, 20]))


def _sometimes(w, wrong, right, type):
    """A value that is the wrong one on some runs."""
    test = _rarely(w)
    if w.chance(0.5):
        return w.temporary(f"arith.select {test}, {wrong}, {right} : {type}")
    arms = (f"{{ scf.yield {value} : {type} }}" for value in (wrong, right))
    return w.temporary(f"scf.if {test} -> ({type}) {' else '.join(arms)}")


def _object(w, family):
    found = None if w.chance(0.5) else container(w, family)
    return found or create(w, Slot(INTS if family is Array else w.choose([NODE, BOX]), w.life))


def null_access(w):
    """The reference stays in scope, so any later statement may trip over it too."""
    value = _object(w, w.choose([Class, Class, Array]))
    name = _sometimes(w, w.temporary("obj.null"), value, REF)
    w.scope.append(doubtful := Value(name, value.kind, value.life, value.exact))
    match w.random.randrange(8):
        case 0:
            _, load, _, cell = cell_of(w, doubtful)
            w.temporary(f"{load} {cell}")
        case 1:
            w.temporary(f"obj.{'length' if isinstance(value.kind, Array) else 'copy'} {name}")
        case 2:
            w.line(f"obj.lock {name}")
            w.line(f"obj.unlock {name}")
        case 3:
            invoke(w)
        case 4:
            call(w)
        case 5:
            touch(w, doubtful)


def _with_bad_number(w, wrong, right, use):
    """`use` gets a constant on a rare path, or a number that is only known at run time."""
    wrong = w.constant(wrong, "index") if isinstance(wrong, int) else wrong
    right = w.constant(right, "index")
    if w.chance(0.5):
        branch(w, _rarely(w), lambda: use(wrong))
    else:
        use(_sometimes(w, wrong, right, "index"))


def bad_index(w):
    array = _object(w, Array)
    element = array.kind.element

    def access(index):
        cell = f"{array}[{index}] : {element.type}"
        if w.chance(0.4):
            w.line(f"obj.store_element {pick(w, Slot(element, array.content_life))}, {cell}")
            return
        loaded = w.define(f"obj.load_element {cell}", element, array.life)
        if w.chance(0.5):
            touch(w, loaded)

    length = w.temporary(f"obj.length {array}")
    _with_bad_number(w, w.choose([-1, 3, length, 1000]), 1, access)


def bad_range(w):
    source, target = (pick(w, Slot(INTS, w.life), 0.5) for _ in range(2))
    if w.chance(0.2):
        source = _sometimes(w, w.temporary("obj.null"), source, REF)

    def copy(number):
        numbers = [w.constant(w.choose([0, 1]), "index") for _ in range(3)]
        numbers[w.random.randrange(3)] = number
        start, to, count = numbers
        w.line(f"obj.copy_elements {source}[{start}], {target}[{to}], {count} : i64")

    _with_bad_number(w, w.choose([-1, 2, 3, 1000]), 1, copy)


def negative_length(w):
    def allocate(length):
        array = w.temporary(f"obj.alloc_array {length} : i64")
        if w.chance(0.4):
            size = w.temporary(f"obj.length {array}")
            observe(w, w.define(f"arith.index_cast {size} : index to i64", INT))

    _with_bad_number(w, w.choose([-1, -7]), 2, allocate)


def missing_method(w):
    right, wrong = pick(w, Slot(NODE), 0.5), create(w, Slot(w.choose([EMPTY, BOX, INTS])))
    receiver = _sometimes(w, wrong, right, REF)
    if w.chance(0.3):
        w.line(f"obj.store_global {receiver}, @anything : {REF}")
        receiver = w.temporary(f"obj.load_global @anything : {REF}")
    if w.chance(0.5):
        w.define(f'obj.invoke "link"({receiver}, {right}) : ({REF}, {REF}) -> {REF}', ANY)
    else:
        text = f'obj.invoke "poke"({receiver}, {integer(w)}) : ({REF}, i64) -> i64'
        observe(w, w.define(text, INT))


def stray_unlock(w):
    # Unknown code may release only the locks that it took.
    if w.style.unknown_share and w.signature.name != "@body":
        return
    monitor = _object(w, Class)

    def change(op, helper):
        w.line(
            f"func.call {helper}({monitor}) : ({REF}) -> ()" if w.chance(0.4) else f"{op} {monitor}"
        )

    if w.chance(0.7):
        branch(w, _rarely(w), lambda: None, lambda: change("obj.lock", "@acquire"))
        w.statements(1)
        change("obj.unlock", "@release")
    else:
        branch(w, _rarely(w), lambda: change("obj.unlock", "@release"))


def unused_division(w):
    divisor = _sometimes(w, w.constant(0), w.constant(3), "i64")
    w.temporary(f"arith.{w.choose(['divsi', 'remui'])} {integer(w)}, {divisor} : i64")


STATEMENTS = {
    null_access: 4,
    bad_index: 2,
    bad_range: 1,
    negative_length: 1,
    missing_method: 2,
    stray_unlock: 2,
    unused_division: 0.3,
}
