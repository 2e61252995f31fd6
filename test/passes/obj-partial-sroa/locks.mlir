// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// No other thread can reach a virtual object.
// CHECK-LABEL: @elided(
// CHECK-NEXT:  func.return %x
func.func @elided(%x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  obj.lock %p
  %v = obj.load %p[@Box::@v] : i64
  obj.unlock %p
  func.return %v : i64
}

// One can reach this.
// CHECK-LABEL: @published_first(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.store_global %p, @kept
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  obj.unlock %p
// CHECK-NEXT:  func.return
func.func @published_first(%x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.store_global %p, @kept : !obj.ref
  obj.lock %p
  obj.unlock %p
  func.return
}

// Three locks and one unlock leave two to retake, before the object is published.
// CHECK-LABEL: @depth_retaken(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    obj.lock %p
// CHECK-NEXT:    obj.lock %p
// CHECK-NEXT:    obj.store_global %p, @kept
func.func @depth_retaken(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.lock %p
  obj.lock %p
  obj.lock %p
  obj.unlock %p
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// A lock that was released is not retaken.
// CHECK-LABEL: @released_first(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    obj.store_global %p, @kept
func.func @released_first(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.lock %p
  obj.unlock %p
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// An object that escapes within another gets its lock back too.
// CHECK-LABEL: @inner_is_locked(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %inner = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    %outer = obj.materialize @Node(%x, %inner : i64, !obj.ref)
// CHECK-NEXT:    obj.lock %inner
// CHECK-NEXT:    obj.store_global %outer, @kept
func.func @inner_is_locked(%c: i1, %x: i64) {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  obj.lock %inner
  scf.if %c {
    obj.store_global %outer, @kept : !obj.ref
  }
  func.return
}

// A copy starts unlocked.
// CHECK-LABEL: @copy_of_locked(
// CHECK-NEXT:  %copy = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  func.return %copy
func.func @copy_of_locked(%x: i64) -> !obj.ref {
  %p = obj.materialize @Box(%x : i64)
  obj.lock %p
  %copy = obj.copy %p
  func.return %copy : !obj.ref
}

// A depth that depends on the path is counted, and retaken by a loop.
// EXEC: (0, 3) allocates 0, locks 0
// EXEC: (1, 0) allocates 1, locks 0
// EXEC: (1, 3) allocates 1, locks 3
// CHECK-LABEL: @run_time_depth(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %p_locks = scf.for %i {{.*}} iter_args(%p_locks_1 = %c0_1)
// CHECK-NEXT:    %[[T:.+]] = arith.addi %p_locks_1, %c1
// CHECK-NEXT:    scf.yield %[[T]]
// CHECK-NEXT:  }
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%c0 : i64)
// CHECK-NEXT:    scf.for {{.*}} = %c0_1 to %p_locks step %c1 {
// CHECK-NEXT:      obj.lock %p
// CHECK-NEXT:    }
// CHECK-NEXT:    obj.store_global %p, @kept
func.func @run_time_depth(%c: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 {
    obj.lock %p
  }
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// An error that may never run must compile.
// CHECK-LABEL: @unlock_without_lock(
// CHECK-NEXT:  %false = arith.constant false
// CHECK-NEXT:  obj.require %false, "unlock of an object that this thread does not hold"
// CHECK-NEXT:  func.return
func.func @unlock_without_lock() {
  %p = obj.alloc @Box
  obj.unlock %p
  func.return
}
