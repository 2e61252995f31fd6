"""A program may hold a dead or undefined reference, so no pass may add a test of it."""

import pytest
from xdsl.parser import Parser

from xdsl_escape import interpreter
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes

MODULE = """
obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref
obj.global @parked : !obj.ref

func.func private @get(%box: !obj.ref) -> i64 attributes {no_inline} {
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}
func.func private @source() -> !obj.ref attributes {no_inline} {
  SOURCE
  func.return %held : !obj.ref
}
func.func private @user(%given: !obj.ref, %yes: i1, %x: i64) -> i64 attributes {no_inline} {
  %returned = func.call @source() : () -> !obj.ref
  %loaded = obj.load_global @parked : !obj.ref
  USER
  func.return %result : i64
}
func.func @main(%yes: i1, %x: i64) -> i64 {
  %held = func.call @source() : () -> !obj.ref
  obj.store_global %held, @parked : !obj.ref
  %result = func.call @user(%held, %yes, %x) : (!obj.ref, i1, i64) -> i64
  func.return %result : i64
}
"""

SOURCES = {
    "heap": "%held = obj.alloc @Box",
    "stack": "%held = obj.alloc stack @Box",
    "zone": "%zone = obj.zone_open  %held = obj.alloc zone(%zone) @Box  obj.zone_close %zone",
    "undefined": """
      %cell = memref.alloca() : memref<!obj.ref>
      %held = memref.load %cell[] : memref<!obj.ref>
    """,
}

USERS = {
    "obj-stack-promote": """
      %box = obj.materialize @Box(%x : i64)
      %either = arith.select %yes, HELD, %box : !obj.ref
      scf.if %yes { obj.store_global %box, @kept : !obj.ref }
      %result = scf.if %yes -> (i64) {
        scf.yield %x : i64
      } else {
        %v = func.call @get(%either) : (!obj.ref) -> i64
        scf.yield %v : i64
      }
    """,
    "obj-reuse": """
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c9 = arith.constant 9 : index
      %last, %result = scf.for %i = %c0 to %c9 step %c1
          iter_args(%old = HELD, %seen = %x) -> (!obj.ref, i64) {
        %box = obj.materialize @Box(%x : i64)
        %is_late = arith.cmpi sgt, %i, %c1 : index
        %read = arith.select %is_late, %old, %box : !obj.ref
        %v = func.call @get(%read) : (!obj.ref) -> i64
        %is_first = arith.cmpi eq, %i, %c0 : index
        %next = arith.select %is_first, %old, %box : !obj.ref
        scf.yield %next, %v : !obj.ref, i64
      }
    """,
}


def optimised(source, held, user, pipeline):
    text = MODULE.replace("SOURCE", SOURCES[source]).replace("USER", USERS[user])
    context = new_context()
    module = Parser(context, text.replace("HELD", held)).parse_module()
    apply_passes(context, module, parse_passes(pipeline))
    return module


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("held", ["%given", "%returned", "%loaded"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_reference_from_another_function(source, held, user):
    for pipeline in ("obj-verify", user, "obj-optimize"):
        module = optimised(source, held, user, pipeline)
        assert interpreter.run(module, "main", [1, 7]).results == (7,)


@pytest.mark.parametrize(
    ("user", "op"), [("obj-stack-promote", "obj.heapify"), ("obj-reuse", "obj.reuse")]
)
def test_an_argument_is_compared_if_none_can_be_stale(user, op):
    assert op in str(optimised("heap", "%given", user, user))
