"""Nothing recurses on the length of a function, a chain of objects or a chain of calls.

Long inputs would make slow tests. So Python gets only as many frames as a chain has links.
"""

import inspect
import sys
from contextlib import contextmanager

import pytest
from native.programs import parse
from xdsl.context import Context

from xdsl_escape import api, interpreter, native
from xdsl_escape.universe import UNIVERSE

LINKS = 60


@contextmanager
def few_frames():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + LINKS)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def repeated(link, count):
    return "\n".join(link.format(i=i, j=i + 1) for i in range(count))


def program(body, functions=""):
    return f"""
    obj.class @Node {{
      obj.field @v : i64
      obj.field @next : !obj.ref
    }}
    obj.global @kept : !obj.ref
    {functions}
    func.func @main(%n: i64, %rare: i1) -> i64 {{
      %p0 = obj.alloc @Node
      obj.store %n, %p0[@Node::@v] : i64
      {body}
      %v = obj.load %p0[@Node::@v] : i64
      func.return %v : i64
    }}"""


def escape(count):
    return f"\nscf.if %rare {{ obj.store_global %p{count}, @kept : !obj.ref }}"


def blocks(count):
    link = """cf.br ^b{j}(%p{i} : !obj.ref)
    ^b{j}(%q{j}: !obj.ref):
      %p{j} = arith.select %rare, %p0, %q{j} : !obj.ref"""
    return program(repeated(link, count) + escape(count))


def objects(count):
    link = "%p{j} = obj.materialize @Node(%n, %p{i} : i64, !obj.ref)"
    return program(repeated(link, count) + escape(count))


def calls(count):
    link = """func.func private @f{i}(%p: !obj.ref) attributes {{no_inline}} {{
      func.call @f{j}(%p) : (!obj.ref) -> ()
      func.return
    }}"""
    last = f"""func.func private @f{count}(%p: !obj.ref) {{
      obj.lock %p
      obj.unlock %p
      func.return
    }}"""
    return program("func.call @f0(%p0) : (!obj.ref) -> ()", repeated(link, count) + last)


def use_in_every_way(module):
    # Alone, a pass sees the whole chain, which an earlier one might have dissolved.
    for name, load in UNIVERSE.all_passes.items():
        if name != "obj-optimize":
            load()().apply(Context(), module.clone())
    assert interpreter.run(module, "main", [7, 1]).results == (7,)
    assert "%p0" in api.explain(module).text()
    assert native.run(module, "main", [7, 1]).results == (7,)


@pytest.mark.parametrize("chain", [blocks, objects, calls])
def test_a_chain(chain):
    use_in_every_way(parse(chain(1)))  # Importing takes frames too.
    module = parse(chain(LINKS))
    with few_frames():
        use_in_every_way(module)
