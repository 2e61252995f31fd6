"""Each error names its cause and its op. In each case here, that is the one marked with `loc`."""

import pytest

from xdsl_escape.support.errors import UserError

PROGRAM = """
obj.class @A {
  obj.field @x : i64
  obj.field @buffer : memref<i64>
  obj.method "get" = @get
}
obj.class @B {}
"memref.global"() <{sym_name = "table", sym_visibility = "private", type = memref<i64>,
                    initial_value = dense<1> : tensor<i64>, constant}> : () -> ()
func.func private @external()
func.func @get(%self: !obj.ref) -> i64 {
  %x = obj.load %self[@A::@x] : i64
  func.return %x : i64
}
func.func @dangling() -> (!obj.ref, memref<i64>) {
  %object = obj.alloc stack @A
  %buffer = memref.alloca() : memref<i64>
  func.return %object, %buffer : !obj.ref, memref<i64>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %minus = arith.constant -1 : index
  %least = arith.constant -9223372036854775808 : index
  %i = arith.constant 64 : i64
  %false = arith.constant false
  %undefined = ub.poison : index
  %maybe = ub.poison : i1
  %nowhere = ub.poison : !obj.ref
  %null = obj.null
  %a = obj.alloc @A
  %b = obj.alloc @B
  %array = obj.alloc_array %c2 : i64
  %m = memref.alloc(%c2) : memref<?xi64>
  %table = memref.get_global @table : memref<i64>
  %z = obj.zone_open
  %zoned = obj.alloc zone(%z) @A
  obj.zone_close %z
  %stale, %stale_buffer = func.call @dangling() : () -> (!obj.ref, memref<i64>)
  BODY
  func.return
}
"""
FREE = "memref.dealloc %m : memref<?xi64>"
RELEASED = "%y = obj.zone_open %released = obj.alloc zone(%y) @A obj.zone_release %y"
UNDEFINED = "use of an undefined value"

CASES = {
    "obj.load %null[@A::@x] : i64 HERE": "null reference",
    "obj.lock %null HERE": "null reference",
    "obj.copy %null HERE": "null reference",
    'obj.invoke "get"(%null) : (!obj.ref) -> i64 HERE': "null reference",
    "obj.store %i, %b[@A::@x] : i64 HERE": "an object of class @B has no field @A::@x",
    "obj.load %array[@A::@x] : i64 HERE": "an array of i64 has no field @A::@x",
    "obj.length %a HERE": "expected an array, found an object of class @A",
    "obj.load_element %array[%c0] : f64 HERE": "expected an array of f64, found an array of i64",
    "obj.load_element %array[%c2] : i64 HERE": "index 2 is out of range for length 2",
    "obj.store_element %i, %array[%minus] : i64 HERE": "index -1 is out of range",
    "obj.copy_elements %array[%c0], %array[%c1], %c2 : i64 HERE": "2 elements from index 1",
    "obj.copy_elements %array[%c1], %array[%c1], %minus : i64 HERE": "negative length -1",
    "obj.alloc_array %minus : i64 HERE": "negative length -1",
    "%n = arith.subi %least, %c1 : index obj.alloc_array %n : i8 HERE": "interpreter's limit",
    'obj.invoke "get"(%b) : (!obj.ref) -> i64 HERE': 'the object has no method "get"',
    'obj.invoke "get"(%a) : (!obj.ref) -> f64 HERE': "of type (!obj.ref) -> f64",
    "obj.lock %a obj.unlock %a obj.unlock %a HERE": "does not hold",
    "obj.lock %a %copy = obj.copy %a obj.unlock %copy HERE": "does not hold",
    "obj.load %zoned[@A::@x] : i64 HERE": "past its life: its zone was closed",
    "obj.same %null, %zoned HERE": "past its life",
    "obj.instance_of %stale, @A HERE": "past its life: its function returned",
    "obj.lock %stale HERE": "past its life",
    "obj.alloc zone(%z) @A HERE": "allocation in a closed zone",
    "obj.zone_close %z HERE": "zone closed twice",
    "obj.zone_release %z HERE": "release of a closed zone",
    f"{RELEASED} %late = obj.alloc zone(%y) @A obj.zone_close %y obj.lock %late HERE": "was closed",
    "%s = obj.alloc stack @A obj.lifetime_end %s obj.lock %s HERE": "its lifetime was ended",
    "%y = obj.zone_open %o = obj.alloc zone(%y) @A obj.reuse %o as @A HERE": "cannot take over",
    "obj.lifetime_end %a HERE": "only a stack object's lifetime",
    "obj.lifetime_end %zoned HERE": "only a stack object's lifetime",
    f"{RELEASED} obj.lifetime_end %released HERE": "only a stack object's lifetime",
    """%last = scf.for %k = %c0 to %c2 step %c1 iter_args(%old = %a) -> (!obj.ref) {
         %new = obj.alloc stack @A
         obj.load %old[@A::@x] : i64 HERE
         scf.yield %new : !obj.ref
       }""": "the op that put it on the stack ran again",
    "memref.alloc(%minus) : memref<?xi8> HERE": "negative length -1",
    "memref.load %m[%c2] : memref<?xi64> HERE": "index 2 is out of range for length 2",
    f"{FREE} {FREE} HERE": "buffer freed twice",
    f"{FREE} memref.load %m[%c0] : memref<?xi64> HERE": "past its life: it was freed",
    "memref.load %stale_buffer[] : memref<i64> HERE": "past its life: its function returned",
    """%gone = memref.alloca_scope -> memref<i64> {
         %cell = memref.alloca() : memref<i64>
         memref.alloca_scope.return %cell : memref<i64>
       }
       memref.load %gone[] : memref<i64> HERE""": "its alloca_scope ended",
    "memref.dealloc %stale_buffer : memref<i64> HERE": "cannot free a stack buffer",
    "memref.store %i, %table[] : memref<i64> HERE": "write to a constant global",
    '"memref.cast"(%m) : (memref<?xi64>) -> memref<3xi64> HERE': "is not a memref<3xi64>",
    '"memref.dim"(%m, %c1) : (memref<?xi64>, index) -> index HERE': "out of range for rank 1",
    """%n = memref.alloc(%c1) : memref<?xi64>
       "memref.copy"(%m, %n) : (memref<?xi64>, memref<?xi64>) -> () HERE""": "[2] to sizes [1]",
    """memref.subview %m[1] [2] [1]
       : memref<?xi64> to memref<2xi64, strided<[1], offset: 1>> HERE""": "out of range",
    """memref.subview %m[0] [1] [1]
       : memref<?xi64> to memref<1xi64, strided<[1], offset: 1>> HERE""": "offset 0 is not a",
    """memref.subview %m[0, 0] [1, 1] [1, 1]
       : memref<?xi64> to memref<1x1xi64> HERE""": "a stride for each dimension",
    "memref.subview %m[0] [1] [] : memref<?xi64> to memref<1xi64> HERE": "as many strides as",
    """memref.reinterpret_cast %m to offset: [1], sizes: [1], strides: [1]
       : memref<?xi64> to memref<1xi64> HERE""": "offset 1 is not a memref<1xi64>",
    """memref.collapse_shape %m [[0, 1]]
       : memref<?xi64> into memref<?xi64> HERE""": "[[0, 1]] do not divide 1 dimensions",
    "memref.collapse_shape %m [[0]] : memref<?xi64> into memref<3xi64> HERE": "not a memref<3x",
    """memref.expand_shape %m [[0], [1]] output_shape [2, 1]
       : memref<?xi64> into memref<2x1xi64> HERE""": "a group for each dimension",
    """memref.expand_shape %m [[0, 1]] output_shape [2, 1]
       : memref<?xi64> into memref<1x2xi64> HERE""": "is not a memref<1x2xi64>",
    "arith.divui %c1, %c0 : index HERE": "division by zero",
    "arith.remsi %c1, %c0 : index HERE": "division by zero",
    "arith.divsi %least, %minus : index HERE": "division overflow",
    'cf.assert %false, "oh no" HERE': "assertion failed: oh no",
    "arith.divui %c0, %undefined : index HERE": UNDEFINED,
    "arith.divsi %undefined, %minus : index HERE": UNDEFINED,
    "math.ipowi %undefined, %minus : index HERE": UNDEFINED,
    "arith.select %maybe, %a, %b : !obj.ref HERE": UNDEFINED,
    "%p = arith.muli %c0, %undefined : index memref.load %m[%p] : memref<?xi64> HERE": UNDEFINED,
    "%p = arith.select %maybe, %false, %false : i1 scf.if %p {} HERE": UNDEFINED,
    "scf.if %maybe {} HERE": UNDEFINED,
    "scf.for %k = %c0 to %c0 step %undefined {} HERE": UNDEFINED,
    "obj.same %nowhere, %null HERE": UNDEFINED,
    "obj.store %i, %nowhere[@A::@x] : i64 HERE": UNDEFINED,
    'obj.invoke "get"(%nowhere) : (!obj.ref) -> i64 HERE': UNDEFINED,
    '%s = arith.shli %i, %i : i64 printf.print_format "{}", %s : i64 HERE': UNDEFINED,
    "%v = memref.load %m[%c0] : memref<?xi64> arith.remui %i, %v : i64 HERE": UNDEFINED,
    "%v = obj.load %a[@A::@buffer] : memref<i64> memref.load %v[] : memref<i64> HERE": UNDEFINED,
    "func.call @external() : () -> () HERE": "cannot call the external function @external",
    '"test.op"() : () -> () HERE': "does not support test.op",
    "arith.constant dense<1> : vector<2xi8> HERE": "only scalar constants",
}


@pytest.mark.parametrize(("body", "cause"), CASES.items(), ids=range(len(CASES)))
def test_error(run, body, cause):
    with pytest.raises(UserError) as raised:
        run(PROGRAM.replace("BODY", body.replace("HERE", 'loc("here":4:2)')))
    assert str(raised.value).startswith("here:4:2: error: ")
    assert cause in str(raised.value)


def test_errors_that_are_not_reached_are_none(run):
    bodies = "\n".join(f"scf.if %false {{ {body} }}" for body in CASES).replace("HERE", "")
    assert run(PROGRAM.replace("BODY", bodies)).counters.heap_allocations == 4


def test_undefined_values_may_be_moved_but_not_returned(run):
    text = """
    obj.class @A { obj.field @x : i64 }
    obj.global @g : i64
    func.func @same(%x: i64) -> i64 { func.return %x : i64 }
    func.func @main(%defined: i1) -> i64 {
      %cell = memref.alloca() : memref<i64>
      %0 = memref.load %cell[] : memref<i64>
      %a = obj.materialize @A(%0 : i64)
      %1 = obj.load %a[@A::@x] : i64
      obj.store_global %1, @g : i64
      %2 = obj.load_global @g : i64
      %3 = func.call @same(%2) : (i64) -> i64
      %4 = obj.scope -> i64 { obj.exit %3 : i64 }
      %seven = arith.constant 7 : i64
      %5 = arith.select %defined, %seven, %4 : i64
      func.return %5 : i64
    }"""
    assert run(text, 1).results == (7,)
    with pytest.raises(UserError, match=UNDEFINED):
        run(text, 0)
