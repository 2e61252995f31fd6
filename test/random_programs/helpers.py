"""Small functions with one job each, like those that a front end emits.

A role takes a writer and a kind of container, declares its parameters and gives its results.
A helper's own frame has life 2, so that life 1 can mean "as long as the arguments".
"""

from random_programs.accesses import call, cell_of, copy, load, publish, store
from random_programs.control import branch
from random_programs.expressions import again, any_slots, create, one_in, pick, pick_all
from random_programs.kinds import ANY, BOOL, INT, Buffer
from random_programs.writer import Slot

BORROWED = 1


def _parameter(w, kind, life=None):
    life = w.choose([0, BORROWED]) if life is None else life
    (value,) = w.values_for([Slot(kind, life if kind.is_reference else 0)])
    w.parameters.append(value)
    w.scope.append(value)
    return value


def _ingredients(w, kind, life):
    contents = [*kind.contents, INT]
    for _ in range(w.random.randint(0, 2)):
        _parameter(w, w.choose(contents), life)


def _content(w, source):
    content, op, _, cell = cell_of(w, source)
    return w.define(f"{op} {cell}", content, source.life)


def _merged(w, slot, if_true, if_false, test=None):
    """The value that one of two arms gives."""
    arms = (lambda arm=arm: [arm()] for arm in (if_true, if_false))
    return branch(w, test or one_in(w, 2), *arms, [slot], touched=False)


def factory(w, kind):
    _ingredients(w, kind, life := w.choose([0, BORROWED]))
    return [create(w, Slot(kind, life)) for _ in range(w.choose([1, 1, 1, 2]))]


def optional_factory(w, kind):
    if isinstance(kind, Buffer):
        return factory(w, kind)
    _ingredients(w, kind, life := w.choose([0, BORROWED]))

    def otherwise():
        return pick(w, Slot(ANY, life)) if w.chance(0.3) else w.define("obj.null", ANY)

    return _merged(w, Slot(ANY, life), lambda: create(w, Slot(kind, life)), otherwise)


def constructor(w, kind):
    target = _parameter(w, kind)
    for _ in range(w.random.randint(1, 3)):
        content, _, op, cell = cell_of(w, target)
        value = _parameter(w, content, 0) if w.chance(0.7) else pick(w, Slot(content), 0.7)
        w.line(f"{op} {value}, {cell}")
    return [target] * w.chance(0.3)


def accessor(w, kind):
    source = _parameter(w, kind)
    found = [_content(w, source)]
    if found[0].kind.contents and w.chance(0.5):
        found = [*found[: w.chance(0.3)], _content(w, found[0])]
    return found


def chooser(w, kind):
    first, second = _parameter(w, kind), _parameter(w, kind)
    if w.chance(0.4):
        return [second, first][: w.choose([1, 2])]
    slot = Slot(kind, max(first.life, second.life))
    return _merged(w, slot, lambda: first, lambda: pick(w, slot, 0.4))


def swapper(w, kind):
    """Exchanges a cell of two objects, or moves it one way."""
    first, second = _parameter(w, kind, 0), _parameter(w, kind, 0)
    content, read, write, cell = cell_of(w, first, constant=True)
    cells = [cell, cell.replace(f"{first}[", f"{second}[")]
    values = [w.define(f"{read} {cell}", content) for cell in cells]
    for value, cell in list(zip(values, cells[::-1], strict=True))[: w.choose([1, 2])]:
        w.line(f"{write} {value}, {cell}")
    return []


def meddler(w, kind):
    """Writes through one argument and reads through another, which may be the same object."""
    first, second, _ = _parameter(w, kind), _parameter(w, kind), _parameter(w, ANY, 0)
    for _ in range(w.random.randint(1, 2)):
        store(w, w.choose([first, second]))
    found = _content(w, w.choose([first, second]))
    if found.kind.contents and w.chance(0.5):
        store(w, found)
    return [found]


def publisher(w, kind):
    value = _parameter(w, kind, 0)
    if w.chance(0.5):
        w.scope = [_content(w, value)]
    if w.chance(0.3):
        w.scope = w.scope[-1:]
        copy(w)
        w.scope = w.scope[-1:]
    branch(w, one_in(w, w.choose([1, 2, 8])), lambda: publish(w))
    return []


def comparer(w, kind):
    kind = kind if kind.is_a(ANY) else ANY
    lhs, rhs = _parameter(w, kind), _parameter(w, w.choose([kind, ANY]))
    if kind.contents and w.chance(0.4) and (inner := _content(w, lhs)).kind.is_a(ANY):
        lhs = inner
    return [w.define(f"obj.same {lhs}, {rhs}", BOOL)]


def copier(w, kind):
    source = _parameter(w, kind)
    if isinstance(kind, Buffer):
        _parameter(w, kind, 0)
    copy(w)
    return [w.scope[-1] if w.scope[-1].kind is kind and w.scope[-1].life <= BORROWED else source]


def synchronized(w, kind):
    monitor = target = _parameter(w, kind)
    if isinstance(kind, Buffer):
        return accessor(w, kind)
    if w.chance(0.3) and (inner := _content(w, target)).kind.is_a(ANY) and inner.kind is not ANY:
        monitor = inner
    w.line(f"obj.lock {monitor}")
    w.choose([load, store])(w, target)
    if w.chance(0.5):
        call(w)
    w.line(f"obj.unlock {monitor}")
    return []


def wrapper(w, kind):
    """Passes its arguments on, and some results back."""
    if not w.callees:
        return factory(w, kind)
    callee = w.choose(w.callees)
    for slot in callee.parameters:
        if w.chance(0.7):
            _parameter(w, slot.kind, slot.life)
    results = call(w, callee)
    return [value for value in results if value.life <= BORROWED and w.chance(0.7)]


def recursive(w, kind):
    """Takes and returns objects, and shuffles them on the way down."""
    slot = Slot(kind, w.choose([0, BORROWED]))
    slots = [slot] * w.choose([1, 2]) + any_slots(w, 1)
    w.signature.parameters[:] = [Slot(one.kind, min(one.life, BORROWED)) for one in slots]
    w.signature.results[:] = [slot]
    values = [_parameter(w, one.kind, one.life) for one in w.signature.parameters]
    w.choose([load, store])(w, values[0])

    def deeper():
        arguments = pick_all(w, w.signature.parameters, 0.4)
        (result,) = call(w, w.signature, arguments)
        return result if w.chance(0.6) else pick(w, slot, 0.5)

    return _merged(w, slot, deeper, lambda: pick(w, slot, 0.4), again(w))


def reader(w, kind):
    load(w, _parameter(w, kind, BORROWED))
    return [pick(w, Slot(INT))]


ROLES = (
    *(factory, factory, optional_factory, constructor, accessor, reader, chooser, swapper),
    *(meddler, publisher, comparer, copier, synchronized, wrapper, wrapper, recursive),
)
