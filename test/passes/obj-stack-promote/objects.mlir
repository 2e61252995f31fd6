// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @v : i64
  obj.field @next : !obj.ref
  obj.method "get" = @get
}
obj.global @kept : !obj.ref
func.func private @lent(!obj.ref) attributes {obj.no_capture = array<i64: 0>, obj.no_callback}
func.func private @given(!obj.ref) attributes {obj.no_callback}

func.func private @get(%p: !obj.ref) -> i64 {
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// The slot is cleared on each trip.
// EXEC: (4) allocates 0
// CHECK-LABEL: @in_a_loop(
// CHECK:       scf.for
// CHECK-NEXT:  %p = obj.alloc stack @Box
func.func @in_a_loop(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %p = obj.alloc @Box
    %v = obj.invoke "get"(%p) : (!obj.ref) -> i64
    obj.store %i, %p[@Box::@v] : i64
    %next = arith.addi %sum, %v : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// EXEC: (4) allocates 4
func.func @last_trip_still_live(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Box
  %total, %last = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0, %old = %first) -> (i64, !obj.ref) : i64 {
    %p = obj.alloc @Box
    %v = obj.load %old[@Box::@v] : i64
    obj.store %i, %p[@Box::@v] : i64
    %next = arith.addi %sum, %v : i64
    scf.yield %next, %p : i64, !obj.ref
  }
  func.return %total : i64
}

// EXEC: (4) allocates 4
func.func @held_from_outside_the_loop(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %outer = obj.alloc @Box
  obj.store %outer, %outer[@Box::@next] : !obj.ref
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %p = obj.alloc @Box
    %old = obj.load %outer[@Box::@next] : !obj.ref
    %v = obj.load %old[@Box::@v] : i64
    obj.store %i, %p[@Box::@v] : i64
    obj.store %p, %outer[@Box::@next] : !obj.ref
    %next = arith.addi %sum, %v : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// CHECK-LABEL: @promises(
// CHECK-NEXT:  %p = obj.alloc stack @Box
// CHECK-NEXT:  %q = obj.alloc @Box
func.func @promises() {
  %p = obj.alloc @Box
  %q = obj.alloc @Box
  func.call @lent(%p) : (!obj.ref) -> ()
  func.call @given(%q) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @in_an_unknown_region(
// CHECK:       obj.alloc @Box
func.func @in_an_unknown_region() {
  "test.op"() ({
    %p = obj.alloc @Box
    func.call @lent(%p) : (!obj.ref) -> ()
    "test.termop"() : () -> ()
  }) : () -> ()
  func.return
}

// EXEC: (0) allocates 0
// EXEC: (126) allocates 0
// EXEC: (127) allocates 1
// CHECK-LABEL: @run_time_length(
// CHECK:       obj.alloc_array stack(1024) %n : i64
// CHECK:       else
// CHECK-NEXT:  obj.alloc_array %n : i64 {obj.oversize}
func.func @run_time_length(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %length = obj.length %a
  func.return %length : index
}

// CHECK-LABEL: @copy(
// CHECK:       obj.copy stack(24)
func.func @copy() {
  %p = obj.alloc @Box
  %q = obj.copy %p
  func.call @lent(%q) : (!obj.ref) -> ()
  func.return
}

func.func private @make(%x: i64, %c: i1) -> !obj.ref {
  %null = obj.null
  obj.guard %c else {
    %blank = obj.alloc @Box
    obj.exit %blank : !obj.ref
  }
  %p = obj.materialize @Box(%x, %null : i64, !obj.ref)
  func.return %p : !obj.ref
}

// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 0
// CHECK-LABEL: @built_in_its_callers_slot(
// CHECK:       %slot = obj.materialize stack @Box
// CHECK-NEXT:  func.call @make(%x, %c, %slot)
func.func @built_in_its_callers_slot(%x: i64, %c: i1) -> i64 {
  %p = func.call @make(%x, %c) : (i64, i1) -> !obj.ref
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

func.func private @make_either(%x: i64, %c: i1) -> !obj.ref {
  %null = obj.null
  %p = obj.materialize @Box(%x, %null : i64, !obj.ref)
  %q = obj.alloc @Box
  %either = arith.select %c, %p, %q : !obj.ref
  func.return %either : !obj.ref
}

// One slot cannot serve both.
// EXEC: (5, 0) allocates 2
func.func @two_candidates_at_once(%x: i64, %c: i1) -> i64 {
  %p = func.call @make_either(%x, %c) : (i64, i1) -> !obj.ref
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}
