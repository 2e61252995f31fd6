// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Error { obj.field @about : !obj.ref }
obj.class @Box { obj.field @v : i64 }

func.func private @reads(%box: !obj.ref) -> i64 {
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

// An exception that is caught in its own function has a slot like any object.
// CHECK-LABEL: func.func @caught_here
// CHECK:         obj.alloc stack @Box
func.func @caught_here() -> i64 {
  %e = obj.catch {
    %box = obj.alloc @Box
    obj.throw %box
  }
  %v = func.call @reads(%e) : (!obj.ref) -> i64
  func.return %v : i64
}

// One that leaves the function would outlive its frame.
// CHECK-LABEL: func.func private @thrown_out
// CHECK:         obj.alloc @Box
func.func private @thrown_out() {
  %box = obj.alloc @Box
  obj.throw %box
}

// What an exception holds moves to the heap on that path alone.
// CHECK-LABEL: func.func private @held_by_the_exception
// CHECK:         obj.alloc stack @Box
// CHECK:         obj.guard %ok else {
// CHECK:           obj.heapify
func.func private @held_by_the_exception(%ok: i1) -> i64 {
  %box = obj.alloc @Box
  %v = func.call @reads(%box) : (!obj.ref) -> i64
  obj.guard %ok else {
    %e = obj.materialize @Error(%box : !obj.ref)
    obj.throw %e
  }
  func.return %v : i64
}

// A callee that may throw still builds its result in its caller's slot.
// CHECK-LABEL: func.func private @makes(%ok: i1, %slot: !obj.ref)
// CHECK:           obj.alloc @Error
// CHECK-NOT:     obj.alloc
// CHECK:         func.return %slot
func.func private @makes(%ok: i1) -> !obj.ref {
  obj.guard %ok else {
    %e = obj.alloc @Error
    obj.throw %e
  }
  %box = obj.alloc @Box
  func.return %box : !obj.ref
}

// Unless the result may be thrown as well, and then go on up.
// CHECK-LABEL: func.func private @makes_or_throws(
// CHECK:         obj.alloc @Box
func.func private @makes_or_throws(%ok: i1) -> !obj.ref {
  %box = obj.alloc @Box
  obj.guard %ok else { obj.throw %box }
  func.return %box : !obj.ref
}

// CHECK-LABEL: func.func private @provides
// CHECK:         %slot = obj.materialize stack @Box
// CHECK:         func.call @makes_or_throws(
func.func private @provides(%n: i64, %ok: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %one = func.call @makes(%ok) : (i1) -> !obj.ref
    %v = func.call @reads(%one) : (!obj.ref) -> i64
    %two = func.call @makes_or_throws(%ok) : (i1) -> !obj.ref
    %w = func.call @reads(%two) : (!obj.ref) -> i64
  }
  func.return
}

func.func @main(%n: i64, %ok: i1) -> !obj.ref {
  %e = obj.catch {
    %v = func.call @held_by_the_exception(%ok) : (i1) -> i64
    func.call @provides(%n, %ok) : (i64, i1) -> ()
    func.call @thrown_out() : () -> ()
    obj.exit
  }
  func.return %e : !obj.ref
}
