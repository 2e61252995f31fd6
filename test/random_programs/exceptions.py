"""Statements that throw, catch and throw again, and helpers that let an exception through.

What is thrown lives for ever, since any caller may catch it. A throw skips the unlocks and the
closing of zones on its way, as an exit does.
"""

import re

from random_programs.accesses import assigned, call, publish, receive, touch
from random_programs.control import branch, counted_loop, start_block, uses_blocks
from random_programs.expressions import any_slots, class_test, one_in, pick, pick_all
from random_programs.kinds import ANY, BOOL, BOX, INT, INTS, NODE, PAIR, REF
from random_programs.writer import Slot, Value, names, typed, types


def _unless(w, holds, leave):
    """Writes a side path, in one of the three ways that a front end can."""
    if uses_blocks(w):
        stay, out = w.name("^b"), w.name("^b")
        w.line(f"cf.cond_br {holds}, {stay}, {out}")
        start_block(w, out)
        with w.nested():
            leave()
        start_block(w, stay)
    elif w.chance(0.85):
        w.line(f"obj.guard {holds} else {{")
        with w.region(allows_blocks=True):
            leave()
        w.line("}")
    else:
        w.line(f"scf.if {holds} {{}} else {{")
        w.line(f"  {w.name()} = scf.execute_region -> (i1) {{")
        with w.region(allows_blocks=True):
            leave()
        w.line("}}")


def _mostly(w, odds):
    true = w.temporary("arith.constant true")
    return w.temporary(f"arith.xori {one_in(w, odds)}, {true} : i1")


def throw(w):
    def leave():
        w.statements(1)
        kind = w.choose([NODE, NODE, NODE, PAIR, BOX, INTS])
        exception = pick(w, Slot(kind), 0.75)
        if kind.is_a(NODE) and w.chance(0.4):
            w.line(f"obj.store {pick(w, Slot(ANY))}, {exception}[@Node::@next] : {REF}")
        w.line(f"obj.throw {exception}")

    _unless(w, _mostly(w, w.choose([2, 4, 8])), leave)


def _catching(w, body):
    """Returns the results, the exception, and a test for there being none."""
    exception, start = Value(w.name(), ANY), len(w.lines)
    with w.region(allows_blocks=True, exit_slots=(slots := any_slots(w, 2))):
        given = body(slots)
        w.line(f"obj.exit {typed(given)}")
    results = w.values_for(slots)
    arrow = f" -> {types(slots)}" * bool(slots)
    w.lines.insert(start, f"  {names([*results, exception])} = obj.catch{arrow} {{")
    w.line("}")
    is_fine = w.define(f"obj.same {exception}, {w.temporary('obj.null')}", BOOL)
    return results, exception, is_fine


def _anything(w):
    def body(slots):
        w.statements(2)
        w.choose([throw, call, call])(w)
        w.statements(2)
        return pick_all(w, slots)

    return body


def _one_call(w):
    """As a JVM front end writes it: the catch gives just what the call does."""
    if not w.callees:
        return _anything(w)

    def body(slots):
        lines = len(w.lines)
        results = call(w)
        # What follows the call only uses its results.
        last = max(i for i in range(lines, len(w.lines)) if _is_to_a_helper(w.lines[i]))
        if not any(line.lstrip().startswith(("^", "}")) for line in w.lines[last:]):
            del w.lines[last + 1 :]
        slots[:] = (Slot(value.kind, value.life) for value in results)
        return results

    return body


def catch(w):
    results, exception, is_fine = _catching(w, w.choose([_anything, _one_call])(w))

    def handle():
        w.scope.append(exception)
        test, narrowed = class_test(w, exception)
        if w.chance(0.3):
            _unless(w, test, lambda: w.line(f"obj.throw {exception}"))
            receive(w, [narrowed])
        else:
            branch(w, test, lambda: touch(w, narrowed), known=[narrowed])
        if w.chance(0.15):
            publish(w)
        w.statements(2)

    branch(w, is_fine, lambda: receive(w, results), handle, any_slots(w, 2))
    # After a throw, numbers are zero and references null.
    receive(w, [value for value in results if value.kind in (INT, ANY)])


def synchronized(w):
    """A `finally` that unlocks, and then throws again."""
    monitor = pick(w, Slot(NODE, w.life), 0.4)
    w.line(f"obj.lock {monitor}")
    results, exception, is_fine = _catching(w, w.choose([_anything, _one_call])(w))

    def rethrow():
        w.line(f"obj.unlock {monitor}")
        w.line(f"obj.throw {exception}")

    if w.chance(0.5):
        _unless(w, is_fine, rethrow)
        w.line(f"obj.unlock {monitor}")
    else:
        w.line(f"obj.unlock {monitor}")
        _unless(w, is_fine, lambda: w.line(f"obj.throw {exception}"))
    receive(w, results)


def retry(w):
    def trip(w, carried, slots):
        receive(w, carried)
        catch(w)
        return pick_all(w, slots)

    counted_loop(w, iteration=trip)


def hand_on(w, callee):
    """Writes the body of a function like `callee`, which ends in tail calls. Gives its results."""
    op = "func.call" if callee.name.startswith("@") else "obj.invoke"
    type = f"({types(callee.parameters)}) -> ({types(callee.results)})"

    def tail_call():
        results = w.values_for(callee.results)
        w.line(assigned(results, f"{op} {callee.name}({names(w.parameters)}) : {type}"))
        return results

    def otherwise():
        return pick_all(w, callee.results) if w.chance(0.6) else tail_call()

    if w.chance(0.3):
        return tail_call()
    return branch(w, _mostly(w, 4), tail_call, otherwise, callee.results, touched=False)


def _is_to_a_helper(line):
    return bool(re.search(r'call @\w+\d\(|invoke "\w+\d"', line))


def may_throw(lines):
    return any(_is_to_a_helper(line) or "obj.throw" in line for line in lines)


def with_a_last_catch(prelude):
    """Has `@main` catch what `@body` throws, and look at it as it does at a result."""
    old = "%number, %result = func.call @body(%given) : (!obj.ref) -> (i64, !obj.ref)"
    new = f"""%number, %result, %thrown = obj.catch -> i64, !obj.ref {{
      {old.replace("%number, %result", "%n, %r")}
      obj.exit %n, %r : i64, !obj.ref
    }}"""
    assert old in prelude
    return prelude.replace(old, new).replace("[%result, ", "[%thrown, %result, ")


STATEMENTS = {throw: 5, catch: 5, synchronized: 2, retry: 1.5}
