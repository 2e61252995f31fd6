"""Statements whose objects mostly die in place and sometimes leave, as placement must allow for.

Each keeps its objects out of scope until it is done, or later statements would let them escape on
every path.
"""

from random_programs.accesses import load
from random_programs.churn import build, generations, observe_sum
from random_programs.control import branch, counted_loop
from random_programs.expressions import below, integer, new_buffer, one_in, pick
from random_programs.kinds import ANY, INT, NODE, REF, SCALAR, TRIPLE
from random_programs.writer import Slot, typed


def _once_or_in_a_loop(w, body):
    def iteration(w, carried, slots):
        with w.nested():
            body(w)
        return []

    if w.chance(0.5):
        iteration(w, [], [])
    else:
        counted_loop(w, [], iteration)


def _rarely_leave(w, node):
    """Publishes the node, or returns it if the function has a result that can take it."""
    slots = w.exit_slots
    if w.chance(0.3) and any(slot.accepts(node) for slot in slots):
        stays = w.temporary(f"arith.xori {one_in(w, 3)}, {w.constant(1, 'i1')} : i1")
        w.line(f"obj.guard {stays} else {{")
        with w.region(allows_blocks=True):
            results = [node if slot.accepts(node) else pick(w, slot) for slot in slots]
            w.line(f"obj.exit {typed(results)}")
        w.line("}")
        return
    ways = [f"obj.store_global {node}, @node : {REF}", f"func.call @keep({node}) : ({REF}) -> ()"]
    branch(w, one_in(w, 3), lambda: w.line(w.choose(ways)))


def _node(w, next):
    node = w.define("obj.alloc @Node", NODE)
    w.line(f"obj.store {next}, {node}[@Node::@next] : {REF}")
    _write(w, node)
    return node


def _write(w, node):
    w.line(f"obj.store {integer(w)}, {node}[@Node::@value] : i64")


def _new_number(w):
    """The cells that are filled next mostly get it, and so differ from trip to trip."""
    w.scope = [value for value in w.scope if value.kind is not INT]
    w.define("func.call @random() : () -> i64", INT)


def _grow(w, node):
    w.line(f"func.call @grow({node}, {below(w, 3)}) : ({REF}, index) -> ()")


def escaping_structure(w):
    """A structure that sometimes leaves, and that a callee may grow before or after that."""

    def body(w):
        null = w.define("obj.null", ANY)
        root = build(w, null) if w.chance(0.6) else _node(w, null)
        steps = [_rarely_leave, *w.random.choices([_grow, _grow, _write, _rarely_leave], k=2)]
        for step in w.random.sample(steps, w.choose([2, 3])):
            step(w, root)
        observe_sum(w, root)

    _once_or_in_a_loop(w, body)


def moving_holders(w):
    """A chain of nodes, of which some leave while the others and an alias still refer to them."""

    def body(w):
        null = w.define("obj.null", ANY)
        # A holder of a whole structure has its lifetime ended.
        nodes = [_node(w, build(w, null) if w.chance(0.5) else null)]
        for _ in range(w.choose([1, 2])):
            nodes.append(_node(w, nodes[-1]))
        first, second = w.random.sample(nodes, 2)
        nodes.append(w.define(f"arith.select {one_in(w, 2)}, {first}, {second} : {REF}", NODE))
        for _ in range(w.choose([1, 2])):
            _rarely_leave(w, w.choose(nodes))
            _write(w, w.choose(nodes))
        if w.chance(0.5):
            # Its holder may have left by now.
            store = f"obj.store {_node(w, null)}, {w.choose(nodes)}[@Node::@next] : {REF}"
            branch(w, one_in(w, 2), lambda: w.line(store))
        for node in w.random.sample(nodes, w.choose([1, 2, 3])):
            observe_sum(w, node)

    _once_or_in_a_loop(w, body)


def handed_down(w):
    """Each trip builds a structure while the last is live, and may share a part of that one."""

    def iteration(w, carried, slots):
        (old,) = carried
        new = build(w, old if w.chance(0.5) else w.define("obj.null", ANY))
        if w.chance(0.3):
            _rarely_leave(w, w.choose([old, new]))
        observe_sum(w, old)
        return [new]

    with w.nested():
        counted_loop(w, [Slot(NODE)], iteration)


def rarely_kept_temporary(w):
    """Each trip fills a node or a buffer, and the next must not overwrite one that has left."""

    def iteration(w, carried, slots):
        _new_number(w)
        if w.chance(0.5):
            _rarely_leave(w, _node(w, w.define("obj.null", ANY)))
        else:
            keep = f"obj.store_global {new_buffer(w, TRIPLE, 0)}, @buffer : {TRIPLE.type}"
            branch(w, one_in(w, 3), lambda: w.line(keep))
        return []

    counted_loop(w, [], iteration)
    load(w, w.define(f"obj.load_global @buffer : {TRIPLE.type}", TRIPLE))


def unwritten_field(w):
    """Each trip reads a field of a new node before it writes it, so old memory would show."""

    def iteration(w, carried, slots):
        node = w.define("obj.alloc @Node", NODE)
        observe_sum(w, node)
        _write(w, node)
        observe_sum(w, node)
        return []

    counted_loop(w, [], iteration)


def carried_alloca(w):
    """A buffer lasts as long as its function, so each trip may read that of the last."""

    def iteration(w, carried, slots):
        _new_number(w)
        new = new_buffer(w, SCALAR, w.life, on_stack=True)
        load(w, carried[0])
        return [new]

    with w.nested():
        counted_loop(w, [Slot(SCALAR, w.life)], iteration)


STATEMENTS = {
    escaping_structure: 20,
    moving_holders: 20,
    handed_down: 12,
    generations: 12,
    rarely_kept_temporary: 12,
    unwritten_field: 6,
    carried_alloca: 6,
}
