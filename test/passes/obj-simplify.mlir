// RUN: xdsl-opt -p obj-simplify,obj-verify %s | xdsl-opt | filecheck %s

obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.class @Box {
  obj.field @v : i64
  obj.method "get" = @get
}
obj.class @Point3 extends @Point {}
func.func private @get(!obj.ref) -> i64

// Folding follows a chain, at the width of the type.
// CHECK-LABEL: @wraps(
// CHECK-NEXT:  %sum = arith.constant -56 : i8
// CHECK-NEXT:  %signed = arith.constant true
// CHECK-NEXT:  %unsigned = arith.constant false
// CHECK-NEXT:  func.return %sum, %signed, %unsigned
func.func @wraps() -> (i8, i1, i1) {
  %a = arith.constant 100 : i8
  %sum = arith.addi %a, %a : i8
  %signed = arith.cmpi slt, %sum, %a : i8
  %unsigned = arith.cmpi ult, %sum, %a : i8
  func.return %sum, %signed, %unsigned : i8, i1, i1
}

// Signed division rounds towards zero, unlike Python's.
// CHECK-LABEL: @division(
// CHECK-NEXT:  %quotient = arith.constant -3 : i64
// CHECK-NEXT:  %remainder = arith.constant -1 : i64
// CHECK-NEXT:  %floor = arith.constant -4 : i64
// CHECK-NEXT:  func.return %quotient, %remainder, %floor
func.func @division() -> (i64, i64, i64) {
  %a = arith.constant -7 : i64
  %b = arith.constant 2 : i64
  %quotient = arith.divsi %a, %b : i64
  %remainder = arith.remsi %a, %b : i64
  %floor = arith.floordivsi %a, %b : i64
  func.return %quotient, %remainder, %floor : i64, i64, i64
}

// These have no value, and may be in code that never runs.
// CHECK-LABEL: @errors(
// CHECK-NEXT:  %zero = arith.constant 0 : i8
// CHECK-NEXT:  %least = arith.constant -128 : i8
// CHECK-NEXT:  %minus_one = arith.constant -1 : i8
// CHECK-NEXT:  %by_zero = arith.divsi %least, %zero
// CHECK-NEXT:  %overflow = arith.divsi %least, %minus_one
// CHECK-NEXT:  %too_far = arith.shli %least, %minus_one
// CHECK-NEXT:  func.return %by_zero, %overflow, %too_far
func.func @errors() -> (i8, i8, i8) {
  %zero = arith.constant 0 : i8
  %least = arith.constant -128 : i8
  %minus_one = arith.constant -1 : i8
  %by_zero = arith.divsi %least, %zero : i8
  %overflow = arith.divsi %least, %minus_one : i8
  %too_far = arith.shli %least, %minus_one : i8
  func.return %by_zero, %overflow, %too_far : i8, i8, i8
}

// Zero is neutral on either side of a sum, but only on the right of a difference.
// CHECK-LABEL: @identities(
// CHECK-NEXT:  %zero = arith.constant 0 : i64
// CHECK-NEXT:  %left = arith.subi %zero, %x
// CHECK-NEXT:  func.return %x, %zero, %x, %left
func.func @identities(%x: i64) -> (i64, i64, i64, i64) {
  %zero = arith.constant 0 : i64
  %sum = arith.addi %zero, %x : i64
  %product = arith.muli %x, %zero : i64
  %right = arith.subi %x, %zero : i64
  %left = arith.subi %zero, %x : i64
  func.return %sum, %product, %right, %left : i64, i64, i64, i64
}

// Adding zero changes a negative zero.
// CHECK-LABEL: @floats(
// CHECK-NEXT:  %zero = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:  %sum = arith.addf %x, %zero
// CHECK-NEXT:  func.return %sum
func.func @floats(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %sum = arith.addf %x, %zero : f64
  func.return %sum : f64
}

// Tags leave selects like the first three.
// CHECK-LABEL: @selects(
// CHECK-NEXT:  %true = arith.constant true
// CHECK-NEXT:  %false = arith.constant false
// CHECK-NEXT:  %negated = arith.select %c, %false, %true
// CHECK-NEXT:  func.return %y, %x, %c, %negated
func.func @selects(%c: i1, %x: i64, %y: i64) -> (i64, i64, i1, i1) {
  %true = arith.constant true
  %false = arith.constant false
  %decided = arith.select %false, %x, %y : i64
  %either = arith.select %c, %x, %x : i64
  %itself = arith.select %c, %true, %false : i1
  %negated = arith.select %c, %false, %true : i1
  func.return %decided, %either, %itself, %negated : i64, i64, i1, i1
}

// An object's class and a length are known from its op, even after an escape.
// CHECK-LABEL: @class_tests(
// CHECK-NEXT:  %c3 = arith.constant 3 : index
// CHECK-NEXT:  %p = obj.alloc @Point3
// CHECK-NEXT:  %a = obj.alloc_array %c3 : i64
// CHECK-NEXT:  "test.op"(%p, %a)
// CHECK-NEXT:  %is = arith.constant true
// CHECK-NEXT:  %exactly = arith.constant false
// CHECK-NEXT:  %unknown = obj.instance_of %other, @Point
// CHECK-NEXT:  func.return %is, %exactly, %exactly, %unknown, %c3
func.func @class_tests(%other: !obj.ref) -> (i1, i1, i1, i1, index) {
  %c3 = arith.constant 3 : index
  %p = obj.alloc @Point3
  %a = obj.alloc_array %c3 : i64
  %nil = obj.null
  "test.op"(%p, %a) : (!obj.ref, !obj.ref) -> ()
  %is = obj.instance_of %p, @Point
  %exactly = obj.instance_of exact %p, @Point
  %of_null = obj.instance_of %nil, @Point
  %unknown = obj.instance_of %other, @Point
  %n = obj.length %a
  func.return %is, %exactly, %of_null, %unknown, %n : i1, i1, i1, i1, index
}

// Two allocations differ. A reference from elsewhere may be either.
// CHECK-LABEL: @identity(
// CHECK-NEXT:  %a = obj.alloc @Box
// CHECK-NEXT:  %back = "test.op"(%a)
// CHECK-NEXT:  %itself = arith.constant true
// CHECK-NEXT:  %twin = arith.constant false
// CHECK-NEXT:  %unknown = obj.same %a, %back
// CHECK-NEXT:  func.return %itself, %twin, %unknown
func.func @identity() -> (i1, i1, i1) {
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  %back = "test.op"(%a) : (!obj.ref) -> !obj.ref
  %itself = obj.same %back, %back
  %twin = obj.same %a, %b
  %unknown = obj.same %a, %back
  func.return %itself, %twin, %unknown : i1, i1, i1
}

// A known class makes a call of an invoke, if it has a method of that signature.
// CHECK-LABEL: @invokes(
// CHECK-NEXT:  %p = obj.alloc @Box
// CHECK-NEXT:  %known = func.call @get(%p)
// CHECK-NEXT:  %mistyped = obj.invoke "get"(%p)
// CHECK-NEXT:  %unknown = obj.invoke "get"(%other)
// CHECK-NEXT:  func.return
func.func @invokes(%other: !obj.ref) {
  %p = obj.alloc @Box
  %known = obj.invoke "get"(%p) : (!obj.ref) -> i64
  %mistyped = obj.invoke "get"(%p) : (!obj.ref) -> f64
  %unknown = obj.invoke "get"(%other) : (!obj.ref) -> i64
  func.return
}

// A repeat is reused where the first dominates it. Loads are not: memory may change.
// CHECK-LABEL: @repeats(
// CHECK-NEXT:  %before = obj.load %p[@Box::@v]
// CHECK-NEXT:  %sum = arith.addi %x, %before
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %square = arith.muli %x, %x
// CHECK-NEXT:    "test.op"(%sum, %sum, %square)
// CHECK-NEXT:  }
// CHECK-NEXT:  %square_again = arith.muli %x, %x
// CHECK-NEXT:  %after = obj.load %p[@Box::@v]
// CHECK-NEXT:  func.return %square_again, %after
func.func @repeats(%c: i1, %x: i64, %p: !obj.ref) -> (i64, i64) {
  %before = obj.load %p[@Box::@v] : i64
  %sum = arith.addi %x, %before : i64
  scf.if %c {
    %sum_again = arith.addi %x, %before : i64
    %square = arith.muli %x, %x : i64
    "test.op"(%sum, %sum_again, %square) : (i64, i64, i64) -> ()
  }
  %square_again = arith.muli %x, %x : i64
  %after = obj.load %p[@Box::@v] : i64
  func.return %square_again, %after : i64, i64
}

// A decided branch drops the other side, which decides the next, and the blocks merge.
// CHECK-LABEL: @branches(
// CHECK-NEXT:  func.return %y
func.func @branches(%x: i64, %y: i64) -> i64 {
  %true = arith.constant true
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  cf.cond_br %true, ^join(%one : i32), ^dead
^dead:
  "test.op"() : () -> ()
  cf.br ^join(%two : i32)
^join(%k: i32):
  cf.switch %k : i32, [
    default: ^done(%x : i64),
    1: ^done(%y : i64)
  ]
^done(%result: i64):
  func.return %result : i64
}

// Of these arguments one is always %x, one repeats another, and one is unused.
// CHECK-LABEL: @arguments(
// CHECK-NEXT:  cf.cond_br %c, ^join(%x : i64), ^join(%y : i64)
// CHECK-NEXT:  ^join(%varies: i64):
// CHECK-NEXT:  func.return %x, %varies, %varies
func.func @arguments(%c: i1, %x: i64, %y: i64) -> (i64, i64, i64) {
  cf.cond_br %c, ^join(%x, %x, %x, %y : i64, i64, i64, i64), ^join(%x, %y, %y, %x : i64, i64, i64, i64)
^join(%fixed: i64, %varies: i64, %twin: i64, %unused: i64):
  func.return %fixed, %varies, %twin : i64, i64, i64
}

// A region op with one way through it is replaced by that way.
// CHECK-LABEL: @decided_regions(
// CHECK-NEXT:  func.return %y, %x, %x
func.func @decided_regions(%x: i64, %y: i64) -> (i64, i64, i64) {
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  %if = scf.if %false -> (i64) {
    scf.yield %x : i64
  } else {
    scf.yield %y : i64
  }
  %switch = scf.index_switch %c1 -> i64
  case 1 {
    scf.yield %x : i64
  }
  default {
    scf.yield %y : i64
  }
  %for = scf.for %i = %c1 to %c1 step %c1 iter_args(%carried = %x) -> (i64) {
    %next = "test.op"(%carried) : (i64) -> i64
    scf.yield %next : i64
  }
  func.return %if, %switch, %for : i64, i64, i64
}

// A cold mark must not spread to the block around a dissolved region.
// CHECK-LABEL: @cold_mark(
// CHECK-NEXT:  "test.op"()
// CHECK-NEXT:  func.return
func.func @cold_mark() {
  %true = arith.constant true
  scf.if %true {
    obj.cold
    "test.op"() : () -> ()
  }
  func.return
}

// With its guard gone, a scope is straight code.
// CHECK-LABEL: @scope_dissolves(
// CHECK-NEXT:  func.return %y
func.func @scope_dissolves(%x: i64, %y: i64) -> i64 {
  %true = arith.constant true
  %result = obj.scope -> i64 {
    obj.guard %true else {
      obj.exit %x : i64
    }
    %inner = scf.execute_region -> (i64) {
      scf.yield %y : i64
    }
    obj.exit %inner : i64
  }
  func.return %result : i64
}

// Without the scope, this exit would leave the function.
// CHECK-LABEL: @scope_stays(
// CHECK-NEXT:  obj.scope {
// CHECK-NEXT:    obj.guard %ok else {
// CHECK-NEXT:      obj.exit
// CHECK-NEXT:    }
// CHECK-NEXT:    "test.op"()
// CHECK-NEXT:    obj.exit
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return
func.func @scope_stays(%ok: i1) {
  obj.scope {
    obj.guard %ok else {
      obj.exit
    }
    "test.op"() : () -> ()
    obj.exit
  }
  func.return
}

// A language's own checks go only when they are sure to pass.
// CHECK-LABEL: @checks(
// CHECK-NEXT:  %false = arith.constant false
// CHECK-NEXT:  cf.assert %false, "fails"
// CHECK-NEXT:  obj.guard %c else {
// CHECK-NEXT:    obj.exit
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return
func.func @checks(%c: i1) {
  %true = arith.constant true
  %false = arith.constant false
  cf.assert %true, "passes"
  cf.assert %false, "fails"
  obj.guard %c else {
    obj.exit
  }
  cf.assert %c, "passes, after the guard"
  obj.guard %c else {
    obj.exit
  }
  func.return
}

// An arm knows the condition that led to it, but a block with two ways in does not.
// CHECK-LABEL: @checks_in_arms(
// CHECK-NOT:   "known"
// CHECK:       "fails"
// CHECK-NOT:   "known"
// CHECK:       "either way"
func.func @checks_in_arms(%c: i1, %d: i1) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  scf.if %not {
    cf.assert %c, "fails"
  } else {
    cf.assert %c, "known"
  }
  cf.cond_br %d, ^then, ^join
^then:
  cf.assert %d, "known"
  cf.cond_br %c, ^join, ^join
^join:
  cf.assert %c, "either way"
  func.return
}

// A check in one arm says nothing of the code after it.
// CHECK-LABEL: @check_that_does_not_dominate(
// CHECK:       cf.assert %c, "first"
// CHECK:       cf.assert %c, "second"
func.func @check_that_does_not_dominate(%c: i1, %d: i1) {
  scf.if %d {
    cf.assert %c, "first"
  }
  cf.assert %c, "second"
  func.return
}

// Allocating and reading can't be observed. Writing, locking and failing can.
// CHECK-LABEL: @dead_code(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    obj.check %p
// CHECK:       obj.lock %p
// CHECK-NEXT:  obj.store %x, %p[@Box::@v]
// CHECK-NEXT:  func.return
func.func @dead_code(%c: i1, %p: !obj.ref, %x: i64) {
  %fresh = obj.materialize @Box(%x : i64)
  %copy = obj.copy %fresh
  %unused = scf.if %c -> (i64) {
    %v = obj.load %p[@Box::@v] : i64
    scf.yield %v : i64
  } else {
    scf.yield %x : i64
  }
  obj.lock %p
  obj.store %x, %p[@Box::@v] : i64
  func.return
}

// A value that only feeds itself round a loop is dead, and so is its allocation.
// CHECK-LABEL: @dead_cycle(
// CHECK-NEXT:  cf.br ^loop
// CHECK-NEXT:  ^loop:
// CHECK-NEXT:  %again = "test.op"()
// CHECK-NEXT:  cf.cond_br %again, ^loop, ^done
// CHECK-NEXT:  ^done:
// CHECK-NEXT:  func.return
func.func @dead_cycle(%x: i64) {
  %first = obj.materialize @Box(%x : i64)
  cf.br ^loop(%first : !obj.ref)
^loop(%p: !obj.ref):
  %next = obj.copy %p
  %again = "test.op"() : () -> i1
  cf.cond_br %again, ^loop(%next : !obj.ref), ^done
^done:
  func.return
}

// An scf.execute_region with no result would not parse again.
// CHECK-LABEL: @dead_result(
// CHECK-NEXT:  %false = arith.constant false
// CHECK-NEXT:  %unused = scf.execute_region -> (i1) {
// CHECK-NEXT:    cf.cond_br %c, ^work, ^done
// CHECK-NEXT:  ^work:
// CHECK-NEXT:    "test.op"()
// CHECK-NEXT:    cf.br ^done
// CHECK-NEXT:  ^done:
// CHECK-NEXT:    scf.yield %false
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return
func.func @dead_result(%c: i1, %x: i64) {
  %result = scf.execute_region -> (i64) {
    cf.cond_br %c, ^work, ^done
  ^work:
    "test.op"() : () -> ()
    cf.br ^done
  ^done:
    scf.yield %x : i64
  }
  func.return
}

// A counted loop always ends.
// CHECK-LABEL: @empty_for(
// CHECK-NEXT:  func.return
func.func @empty_for(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
  }
  func.return
}

// This one may not, and neither may whatever holds it.
// CHECK-LABEL: @empty_while(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    scf.while ()
// CHECK-NEXT:      scf.condition(%again)
// CHECK-NEXT:    } do {
// CHECK-NEXT:      scf.yield
// CHECK-NEXT:    }
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return
func.func @empty_while(%c: i1, %again: i1) {
  scf.if %c {
    scf.while () : () -> () {
      scf.condition(%again)
    } do {
      scf.yield
    }
  }
  func.return
}

// Stock canonicalize hangs on this.
// CHECK-LABEL: @empty_blocks(
// CHECK-NEXT:  cf.br ^a
// CHECK-NEXT:  ^a:
// CHECK-NEXT:  cf.br ^a
func.func @empty_blocks() {
  cf.br ^a
^a:
  cf.br ^b
^b:
  cf.br ^a
}

// Only its own back edge still leads to the loop, so the select must not become its own operand.
// CHECK-LABEL: func.func @loop_cut_off
// CHECK-NEXT:    func.return
func.func @loop_cut_off(%x: i64) {
  %false = arith.constant false
  cf.cond_br %false, ^loop(%x : i64), ^end
^loop(%carried: i64):
  %next = arith.select %false, %x, %carried : i64
  "test.op"(%next) : (i64) -> ()
  cf.br ^loop(%next : i64)
^end:
  func.return
}
