// RUN: xdsl-opt -p obj-elide-locks,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @v : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// EXEC: (3) allocates 1, locks 0
// CHECK-LABEL: @local(
// CHECK-NOT:   lock
// CHECK:       func.return
func.func @local(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %p = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 : i64 {
    obj.lock %p
    obj.store %i, %p[@Box::@v] : i64
    obj.unlock %p
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// EXEC: (1) allocates 1, locks 1
// CHECK-LABEL: @published_between(
// CHECK:       obj.alloc
// CHECK-NEXT:  obj.store_global
// CHECK-NEXT:  obj.lock
// CHECK-NEXT:  obj.unlock
func.func @published_between(%n: i64) {
  %p = obj.alloc @Box
  obj.lock %p
  obj.unlock %p
  obj.store_global %p, @kept : !obj.ref
  obj.lock %p
  obj.unlock %p
  func.return
}

// EXEC: (0) allocates 1, locks 1
// CHECK-LABEL: @published_while_held(
// CHECK:       obj.lock
// CHECK:       obj.unlock
func.func @published_while_held(%c: i1) {
  %p = obj.alloc @Box
  obj.lock %p
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  obj.unlock %p
  func.return
}

// Each trip has a new object, so the last trip's escape does not count.
// EXEC: (3) allocates 3, locks 0
// CHECK-LABEL: @fresh_on_each_trip(
// CHECK-NOT:   lock
// CHECK:       func.return
func.func @fresh_on_each_trip(%n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %p = obj.alloc @Box
    obj.lock %p
    obj.unlock %p
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// EXEC: (3) allocates 1, locks 3
func.func @published_on_an_earlier_trip(%n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %p = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 : i64 {
    obj.lock %p
    obj.unlock %p
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// EXEC: (1) allocates 2, locks 1
func.func @held_by_what_escapes(%n: i64) {
  %outer = obj.alloc @Box
  %p = obj.alloc @Box
  obj.store %p, %outer[@Box::@next] : !obj.ref
  obj.store_global %outer, @kept : !obj.ref
  obj.lock %p
  obj.unlock %p
  func.return
}

// The second lock may be on either object, and its unlock names only one of them.
// EXEC: (1) allocates 2, locks 2
func.func @tangled_with_a_shared_one(%c: i1) {
  %p = obj.alloc @Box
  %shared = obj.alloc @Box
  obj.store_global %shared, @kept : !obj.ref
  %either = arith.select %c, %p, %shared : !obj.ref
  obj.lock %p
  obj.lock %shared
  obj.unlock %either
  scf.if %c {
    obj.unlock %shared
  } else {
    obj.unlock %p
  }
  func.return
}

// KNOWN MISS: nothing proves that the unlock of %either cannot fail.
// CHECK-LABEL: @tangled_with_a_private_one(
// CHECK:       obj.unlock %either
// CHECK:       func.return
func.func @tangled_with_a_private_one(%c: i1) {
  %p = obj.alloc @Box
  %q = obj.alloc @Box
  %either = arith.select %c, %p, %q : !obj.ref
  obj.lock %p
  obj.lock %q
  obj.unlock %either
  scf.if %c {
    obj.unlock %q
  } else {
    obj.unlock %p
  }
  func.return
}

// CHECK-LABEL: @dies_held_at_an_exit(
// CHECK-NOT:   lock
// CHECK:       func.return
func.func @dies_held_at_an_exit(%ok: i1) {
  %p = obj.alloc @Box
  obj.lock %p
  obj.guard %ok else {
    obj.exit
  }
  obj.unlock %p
  func.return
}

// CHECK-LABEL: @returned_held(
// CHECK:       obj.lock
func.func @returned_held() -> !obj.ref {
  %p = obj.alloc @Box
  obj.lock %p
  func.return %p : !obj.ref
}

// CHECK-LABEL: @returned_released(
// CHECK-NOT:   lock
// CHECK:       func.return
func.func @returned_released() -> !obj.ref {
  %p = obj.alloc @Box
  obj.lock %p
  obj.unlock %p
  func.return %p : !obj.ref
}

// CHECK-LABEL: @given_to_an_unknown_op(
// CHECK:       obj.lock
// CHECK:       obj.unlock
func.func @given_to_an_unknown_op() {
  %p = obj.alloc @Box
  obj.lock %p
  "test.op"(%p) : (!obj.ref) -> ()
  obj.unlock %p
  func.return
}
