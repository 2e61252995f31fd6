// RUN: xdsl-opt -p obj-forward,obj-verify %s | xdsl-opt | filecheck %s

obj.class @Box {
  obj.field @v : i64
  obj.field @w : i64
  obj.field @next : !obj.ref
}
obj.global @shared : !obj.ref
obj.global @count : i64

// CHECK-LABEL: @both_arms(
// CHECK:       %v = scf.if
// CHECK:       scf.yield %x
// CHECK:       scf.yield %c0
// CHECK-NOT:   obj.load
// EXEC: (1, 5) allocates 1
// EXEC: (0, 5) allocates 1
func.func @both_arms(%c: i1, %x: i64) -> i64 {
  %p = obj.alloc @Box
  obj.store_global %p, @shared : !obj.ref
  scf.if %c {
    obj.store %x, %p[@Box::@v] : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @one_arm(
// CHECK:       obj.load
func.func @one_arm(%c: i1, %p: !obj.ref, %x: i64) -> i64 {
  scf.if %c {
    obj.store %x, %p[@Box::@v] : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// The object is followed through the block argument, also from a block that never runs.
// CHECK-LABEL: @renamed(
// CHECK:       cf.cond_br %c, ^join(%p, %x : !obj.ref, i64), ^join(%q, %y : !obj.ref, i64)
// CHECK-NOT:   obj.load
// EXEC: (1, 5, 6) allocates 2
// EXEC: (0, 5, 6) allocates 2
func.func @renamed(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.alloc @Box
  %q = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  obj.store %y, %q[@Box::@v] : i64
  cf.cond_br %c, ^join(%p : !obj.ref), ^join(%q : !obj.ref)
^never:
  cf.br ^join(%p : !obj.ref)
^join(%r: !obj.ref):
  obj.store_global %r, @shared : !obj.ref
  %v = obj.load %r[@Box::@v] : i64
  func.return %v : i64
}

// A terminator with no model cannot be made to send more.
// CHECK-LABEL: @unknown_branch(
// CHECK:       obj.load
func.func @unknown_branch(%x: i64) -> i64 {
  %p = obj.alloc @Box
  "test.termop"() [^write, ^join] : () -> ()
^write:
  obj.store %x, %p[@Box::@v] : i64
  cf.br ^join
^join:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @accumulate(
// CHECK:       scf.for {{.*}} iter_args(%[[sum:.*]] = %c0{{.*}})
// CHECK-NEXT:  %new = arith.addi %[[sum]], %i
// CHECK-NOT:   obj.load
// EXEC: (0) allocates 1
// EXEC: (5) allocates 1
func.func @accumulate(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %p = obj.alloc @Box
  obj.store_global %p, @shared : !obj.ref
  scf.for %i = %c0 to %n step %c1 : i64 {
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %i : i64
    obj.store %new, %p[@Box::@v] : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// The loop carries the field that it writes, and not the other.
// CHECK-LABEL: @while(
// CHECK:       scf.while (%{{\w+}} = %c0) : (i64) -> i64
// CHECK-NEXT:  arith.cmpi slt, %{{\w+}}, %n
// CHECK-NOT:   obj.load
// EXEC: (7) allocates 1
func.func @while(%n: i64) -> i64 {
  %three = arith.constant 3 : i64
  %p = obj.alloc @Box
  obj.store_global %p, @shared : !obj.ref
  obj.store %n, %p[@Box::@w] : i64
  scf.while () : () -> () {
    %at = obj.load %p[@Box::@v] : i64
    %end = obj.load %p[@Box::@w] : i64
    %more = arith.cmpi slt, %at, %end : i64
    scf.condition(%more)
  } do {
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %three : i64
    obj.store %new, %p[@Box::@v] : i64
    scf.yield
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A value from inside a region leaves as a result, by a side exit too.
// CHECK-LABEL: @side_exit(
// CHECK:       %v = obj.scope -> i64
// CHECK:       obj.exit %x
// CHECK:       obj.exit %double
// CHECK-NOT:   obj.load
// EXEC: (0, 4) allocates 0
// EXEC: (1, 4) allocates 0
func.func @side_exit(%ok: i1, %x: i64) -> i64 {
  obj.store_global %x, @count : i64
  obj.scope {
    obj.guard %ok else {
      obj.exit
    }
    %double = arith.addi %x, %x : i64
    obj.store_global %double, @count : i64
    obj.exit
  }
  %v = obj.load_global @count : i64
  func.return %v : i64
}

// The last round's %i is another index.
// CHECK-LABEL: @next_index(
// CHECK:       obj.load_element
// EXEC: (3, 7) allocates 1
func.func @next_index(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = obj.alloc_array %n : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (i64) {
    %v = obj.load_element %a[%i] : i64
    obj.store_element %x, %a[%i] : i64
    %new = arith.addi %sum, %v : i64
    scf.yield %new : i64
  }
  func.return %total : i64
}

// One site, two objects: the store to this round's does not reach the last round's.
// CHECK-LABEL: @last_rounds_object(
// CHECK:       %v = obj.load %last
// EXEC: (4) allocates 5
func.func @last_rounds_object(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Box
  %end, %total = scf.for %i = %c0 to %n step %c1 iter_args(%last = %first, %sum = %c0) -> (!obj.ref, i64) : i64 {
    %p = obj.alloc @Box
    obj.store %i, %p[@Box::@v] : i64
    %v = obj.load %last[@Box::@v] : i64
    %new = arith.addi %sum, %v : i64
    scf.yield %p, %new : !obj.ref, i64
  }
  func.return %total : i64
}

// A loop with two ways in.
// CHECK-LABEL: @irreducible(
// CHECK-NOT:   obj.load
// EXEC: (0, 9) allocates 0
// EXEC: (1, 9) allocates 0
func.func @irreducible(%c: i1, %n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  obj.store_global %c1, @count : i64
  cf.cond_br %c, ^add, ^double
^add:
  %a = obj.load_global @count : i64
  %more = arith.addi %a, %c1 : i64
  obj.store_global %more, @count : i64
  cf.br ^double
^double:
  %b = obj.load_global @count : i64
  %twice = arith.addi %b, %b : i64
  obj.store_global %twice, @count : i64
  %again = arith.cmpi slt, %twice, %n : i64
  cf.cond_br %again, ^add, ^end
^end:
  %v = obj.load_global @count : i64
  func.return %v : i64
}
