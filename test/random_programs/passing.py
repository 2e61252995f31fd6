"""Statements that hand short-lived nodes to and from calls, which may keep or change them."""

from random_programs.accesses import observe
from random_programs.expressions import integer, one_in
from random_programs.kinds import INT, REF


def _node(w):
    node = w.temporary("obj.alloc @Node")
    _write(w, node)
    return node


def _write(w, node):
    w.line(f"obj.store {integer(w)}, {node}[@Node::@value] : i64")


def _read(w, node):
    observe(w, w.define(f"obj.load {node}[@Node::@value] : i64", INT))


def _either(w, first, second):
    return w.temporary(f"arith.select {one_in(w, 2)}, {first}, {second} : {REF}")


def _read_unless_null(w, node):
    observe(w, w.define(f"func.call @value_or_zero({node}) : ({REF}) -> i64", INT))


def aliasing_arguments(w):
    first, other = _node(w), _node(w)
    second = w.choose([first, other, _either(w, first, other)])
    text = f"func.call @write_and_read({first}, {second}) : ({REF}, {REF}) -> i64"
    observe(w, w.define(text, INT))
    _read(w, first)


def optional_argument(w):
    _read_unless_null(w, _either(w, _node(w), w.temporary("obj.null")))


def optional_result(w):
    _read_unless_null(w, w.temporary(f"func.call @node_or_null() : () -> {REF}"))


def attached(w):
    """The callee leaves its argument or its result in a holder, which must see a later write."""
    holder = _node(w) if w.chance(0.5) else w.temporary(f"obj.load_global @node : {REF}")
    if w.chance(0.5):
        node = w.temporary(f"func.call @attach_new({holder}) : ({REF}) -> {REF}")
    else:
        node = _node(w)
        w.line(f"func.call @attach({holder}, {node}) : ({REF}, {REF}) -> ()")
    _write(w, node)
    _read(w, w.temporary(f"obj.load {holder}[@Node::@next] : {REF}"))


def given_up(w):
    """A callee may keep a node that its caller has only filled. Some callers go on to write it."""
    node = _node(w)
    w.line(f"func.call @keep_if({node}, {one_in(w, 2)}) : ({REF}, i1) -> ()")
    if w.chance(0.3):
        _write(w, node)


def lent_to_unknown_code(w):
    w.line(f"func.call @overwrite({(node := _node(w))}) : ({REF}) -> ()")
    _read(w, node)


def copy_kept(w):
    """A node escapes only inside the copy of its holder."""
    holder = _node(w)
    w.line(f"obj.store {_node(w)}, {holder}[@Node::@next] : {REF}")
    w.line(f"func.call @keep({w.temporary(f'obj.copy {holder}')}) : ({REF}) -> ()")


STATEMENTS = {
    aliasing_arguments: 12,
    optional_argument: 8,
    optional_result: 8,
    attached: 24,
    given_up: 10,
    lent_to_unknown_code: 6,
    copy_kept: 6,
}
