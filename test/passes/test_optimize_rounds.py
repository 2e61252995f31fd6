"""The rounds of obj-optimize must come to an end by themselves, and not by running out."""

from xdsl.parser import Parser

from xdsl_escape import interpreter
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes

# The cell travels as a field only in the first call, so the flat copy lies outside the cycle.
RECURSION = """
obj.class @Box { obj.field @v : i64 }
func.func private @descend(%n: i64, %cell: memref<1x!obj.ref>, %other: memref<1x!obj.ref>)
    -> memref<1x!obj.ref> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %box = obj.materialize @Box(%n : i64)
  memref.store %box, %cell[%c0] : memref<1x!obj.ref>
  %goes_on = arith.cmpi sgt, %n, %zero : i64
  %last = scf.if %goes_on -> (memref<1x!obj.ref>) {
    %next = memref.alloc() : memref<1x!obj.ref>
    %m = arith.subi %n, %one : i64
    %found = func.call @descend(%m, %next, %next)
      : (i64, memref<1x!obj.ref>, memref<1x!obj.ref>) -> memref<1x!obj.ref>
    scf.yield %found : memref<1x!obj.ref>
  } else {
    scf.yield %other : memref<1x!obj.ref>
  }
  func.return %last : memref<1x!obj.ref>
}
func.func @main(%n: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %cell = memref.alloc() : memref<1x!obj.ref>
  %last = func.call @descend(%n, %cell, %cell)
    : (i64, memref<1x!obj.ref>, memref<1x!obj.ref>) -> memref<1x!obj.ref>
  %box = memref.load %last[%c0] : memref<1x!obj.ref>
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}
"""


def after(pipeline):
    context = new_context()
    module = Parser(context, RECURSION).parse_module()
    apply_passes(context, module, parse_passes(pipeline))
    return module


def test_flattening_and_inlining_do_not_unroll_a_recursion():
    module = after("obj-optimize,obj-verify")
    assert str(module) == str(after("obj-optimize{max-rounds=4}"))
    assert interpreter.run(module, "main", [20]).results == (0,)
