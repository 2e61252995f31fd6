"""Statements with control flow, in `scf` and in `cf`. All of them terminate."""

from random_programs.accesses import assigned, call, invoke, lend, publish, receive, touch
from random_programs.expressions import (
    again,
    any_slots,
    below,
    condition,
    one_in,
    pick,
    pick_all,
)
from random_programs.kinds import ANY, BOOL, INT, NODE, REF
from random_programs.writer import Slot, declared, names, typed, types


def uses_blocks(w):
    return w.allows_blocks and w.chance(w.style.cf_share)


def edge(label, values):
    return f"{label}({typed(values)})" if values else label


def start_block(w, label, values=()):
    w.line(f"{label}({declared(values)}):" if values else f"{label}:")


def _arrow(results):
    return f" -> ({types(results)})" if results else ""


def branch(w, test, if_true, if_false=lambda: None, slots=(), known=(), *, touched=True):
    """Writes each arm by calling it, and merges a value for each slot.

    Unless `touched`, the arms give those values, and nothing uses the merged ones.
    """
    results = w.values_for(slots)

    def write(arm):
        given = arm()
        return pick_all(w, slots) if touched else given

    if uses_blocks(w):
        labels, join = [w.name("^b"), w.name("^b")], w.name("^b")
        w.line(f"cf.cond_br {test}, {labels[0]}, {labels[1]}")
        for label, arm, values in zip(labels, (if_true, if_false), (known, ()), strict=True):
            start_block(w, label)
            with w.nested(values):
                w.line(f"cf.br {edge(join, write(arm))}")
        start_block(w, join, results)
    else:
        headers = [assigned(results, f"scf.if {test}{_arrow(results)} {{"), "} else {"]
        for header, arm, values in zip(headers, (if_true, if_false), (known, ()), strict=True):
            w.line(header)
            with w.region(values):
                w.line(f"scf.yield {typed(write(arm))}")
        w.line("}")
    if touched:
        receive(w, results)
    return results


def conditional(w):
    test, known = condition(w)

    def if_true():
        for value in known:
            touch(w, value)
        w.statements(3)

    branch(w, test, if_true, lambda: w.statements(2), any_slots(w, 3), known)


def escape(w):
    """Mostly on a rare path, and mostly with a use of some alias afterwards."""

    def leak():
        w.choose([publish, publish, publish, lend, invoke, call])(w)
        w.statements(1)

    if w.chance(0.85):
        branch(w, one_in(w, w.choose([2, 4, 8])), leak)
    else:
        leak()
    if (alias := w.recent(lambda value: value.kind in w.style.kinds)) is not None:
        touch(w, alias)


def recurse(w):
    branch(w, again(w), lambda: call(w, w.choose(w.peers)))


def index_switch(w):
    slots, selector = any_slots(w, 2), below(w, 4)
    results = w.values_for(slots)
    w.line(assigned(results, f"scf.index_switch {selector}{f' -> {types(slots)}' * bool(slots)}"))
    cases = w.random.sample(range(4), w.random.randint(1, 3))
    for header in (*(f"case {case}" for case in cases), "default"):
        w.line(f"{header} {{")
        with w.region():
            w.statements(2)
            w.line(f"scf.yield {typed(pick_all(w, slots))}")
        w.line("}")
    receive(w, results)


def _iteration(w, carried, slots):
    """A loop body. It gives what the next iteration carries."""
    receive(w, carried)
    w.statement()
    w.statements(3)
    if len(carried) > 1 and w.chance(0.4):
        rotated = [*carried[1:], pick(w, slots[-1], 0.7)]
        return [
            value if slot.accepts(value) else pick(w, slot)
            for value, slot in zip(rotated, slots, strict=True)
        ]
    return pick_all(w, slots)


def counted_loop(w, slots=None, iteration=_iteration):
    slots = any_slots(w, 3) if slots is None else slots
    initial, carried, results = pick_all(w, slots), w.values_for(slots), w.values_for(slots)
    zero, one = w.constant(0, "index"), w.constant(1, "index")
    counter = w.name("%unknown" if w.chance(w.style.unknown_share) else "%v")
    trips = below(w, 4) if w.chance(0.5) else w.constant(w.choose([0, 1, 2, 3, 3]), "index")
    if uses_blocks(w):
        header, body, done = (w.name("^b") for _ in range(3))

        def enter(count, values):
            operands = names([count, *values])
            signature = names(["index", *(slot.kind.type for slot in slots)])
            w.line(f"cf.br {header}({operands} : {signature})")

        enter(zero, initial)
        w.line(f"{header}({counter} : index{', ' * bool(slots)}{declared(carried)}):")
        more = w.temporary(f"arith.cmpi slt, {counter}, {trips} : index")
        w.line(f"cf.cond_br {more}, {body}, {done}")
        start_block(w, body)
        with w.nested(mortal=True):
            following = iteration(w, carried, slots)
            enter(w.temporary(f"arith.addi {counter}, {one} : index"), following)
        start_block(w, done)
        receive(w, carried)
        return
    pairs = names(f"{inner} = {outer}" for inner, outer in zip(carried, initial, strict=True))
    arguments = f" iter_args({pairs}){_arrow(slots)}" if slots else ""
    w.line(assigned(results, f"scf.for {counter} = {zero} to {trips} step {one}{arguments} {{"))
    with w.region(mortal=True):
        w.line(f"scf.yield {typed(iteration(w, carried, slots))}")
    w.line("}")
    receive(w, results)


def growing_list(w):
    def push(w, carried, slots):
        w.scope += carried
        head = w.define("obj.alloc @Node", NODE)
        w.line(f"obj.store {carried[0]}, {head}[@Node::@next] : {REF}")
        w.line(f"obj.store {pick(w, Slot(INT), 0.7)}, {head}[@Node::@value] : i64")
        w.statements(1)
        return [head]

    counted_loop(w, [Slot(w.choose([NODE, ANY]))], push)


def while_loop(w):
    before = any_slots(w, 3)
    after = before if w.chance(0.5) else any_slots(w, 3)
    initial, carried = pick_all(w, before), w.values_for(before)
    forwarded, results = w.values_for(after), w.values_for(after)
    pairs = names(f"{inner} = {outer}" for inner, outer in zip(carried, initial, strict=True))
    w.line(assigned(results, f"scf.while ({pairs}) : ({types(before)}) -> ({types(after)}) {{"))
    with w.region(mortal=True):
        receive(w, carried)
        w.statements(2)
        values = carried if after is before and w.chance(0.6) else pick_all(w, after)
        w.line(f"scf.condition({again(w)}) {typed(values)}")
    w.line("} do {")
    start_block(w, w.name("^b"), forwarded)
    with w.region(mortal=True):
        if after is before:
            following = _iteration(w, forwarded, before)
        else:
            receive(w, forwarded)
            w.statements(3)
            following = pick_all(w, before)
        w.line(f"scf.yield {typed(following)}")
    w.line("}")
    receive(w, results)


def execute_region(w, body=lambda w: w.statements(4)):
    # It always has a result, because xDSL cannot parse what it prints for one that has none.
    slots = any_slots(w, 2) or [Slot(INT)]
    results = w.values_for(slots)
    w.line(assigned(results, f"scf.execute_region{_arrow(results)} {{"))
    with w.region(allows_blocks=True):
        body(w)
        w.line(f"scf.yield {typed(pick_all(w, slots))}")
    w.line("}")
    receive(w, results)


def scope(w):
    slots = any_slots(w, 2)
    results = w.values_for(slots)
    w.line(assigned(results, f"obj.scope{f' -> {types(slots)}' * bool(slots)} {{"))
    with w.region(allows_blocks=True, exit_slots=slots):
        w.statements(2)
        guard(w)
        w.statements(3)
        _exit(w)
    w.line("}")
    receive(w, results)


def _exit(w):
    w.line(f"obj.exit {typed(pick_all(w, w.exit_slots, 0.15))}")


def guard(w):
    # An exit from the function cuts the rest of it short, so it is rarer than one from a scope.
    if w.exit_slots is not w.signature.results and w.chance(0.5):
        holds, known = condition(w)
    else:
        true = w.temporary("arith.constant true")
        holds, known = w.define(f"arith.xori {one_in(w, 8)}, {true} : i1", BOOL), []

    def leave():
        w.choose([publish, lend, lambda w: None])(w)
        w.statements(2)
        _exit(w)

    if uses_blocks(w) and w.chance(0.5):
        stay, out = w.name("^b"), w.name("^b")
        w.line(f"cf.cond_br {holds}, {stay}, {out}")
        start_block(w, out)
        with w.nested():
            leave()
        start_block(w, stay)
    else:
        w.line(f"obj.guard {holds} else {{")
        with w.region(allows_blocks=True):
            leave()
        w.line("}")
    w.scope += known
