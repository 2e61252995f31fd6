// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref
func.func private @resume(!obj.ref) -> i64

// Each exit rebuilds the state at its own guard, and the hot path allocates nothing.
// CHECK-LABEL: @state_at_each_guard(
// CHECK-NEXT:  obj.guard %ok else {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    %early = func.call @resume(%p)
// CHECK-NEXT:    obj.exit %early
// CHECK-NEXT:  }
// CHECK-NEXT:  obj.guard %still_ok else {
// CHECK-NEXT:    %p_1 = obj.materialize @Box(%y : i64)
// CHECK-NEXT:    %late = func.call @resume(%p_1)
// CHECK-NEXT:    obj.exit %late
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %y
func.func @state_at_each_guard(%ok: i1, %still_ok: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    %early = func.call @resume(%p) : (!obj.ref) -> i64
    obj.exit %early : i64
  }
  obj.store %y, %p[@Box::@v] : i64
  obj.guard %still_ok else {
    %late = func.call @resume(%p) : (!obj.ref) -> i64
    obj.exit %late : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// An exit that only reads builds nothing, and its stores don't reach the hot path.
// CHECK-LABEL: @exit_only_reads(
// CHECK-NEXT:  obj.guard %ok else {
// CHECK-NEXT:    obj.exit %y
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %x
func.func @exit_only_reads(%ok: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    obj.store %y, %p[@Box::@v] : i64
    %seen = obj.load %p[@Box::@v] : i64
    obj.exit %seen : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// An exit from a loop sees the value of this trip, and unlocks nothing.
// CHECK-LABEL: @exit_from_a_loop(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %p_v = scf.for %i {{.*}} iter_args(%p_v_1 = %c0)
// CHECK-NEXT:    %ok = arith.cmpi slt, %p_v_1, %x
// CHECK-NEXT:    obj.guard %ok else {
// CHECK-NEXT:      %p = obj.materialize @Box(%p_v_1 : i64)
// CHECK-NEXT:      obj.lock %p
// CHECK-NEXT:      obj.exit %p :
// CHECK-NEXT:    }
// CHECK-NEXT:    %new = arith.addi %p_v_1, %x
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:  }
// CHECK-NEXT:  %nil = obj.null
// CHECK-NEXT:  func.return %nil
func.func @exit_from_a_loop(%n: index, %x: i64) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 {
    obj.lock %p
    %old = obj.load %p[@Box::@v] : i64
    %ok = arith.cmpi slt, %old, %x : i64
    obj.guard %ok else {
      obj.exit %p : !obj.ref
    }
    %new = arith.addi %old, %x : i64
    obj.store %new, %p[@Box::@v] : i64
    obj.unlock %p
  }
  %nil = obj.null
  func.return %nil : !obj.ref
}

// Leaving a scope is no escape: the exits merge like any other paths.
// CHECK-LABEL: @scope_gives_an_object(
// CHECK-NEXT:  %slow_v = obj.scope -> i64 {
// CHECK-NEXT:    obj.guard %ok else {
// CHECK-NEXT:      obj.exit %x
// CHECK-NEXT:    }
// CHECK-NEXT:    obj.exit %y
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %slow_v
func.func @scope_gives_an_object(%ok: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.scope -> !obj.ref {
    obj.guard %ok else {
      %slow = obj.materialize @Box(%x : i64)
      obj.exit %slow : !obj.ref
    }
    %fast = obj.materialize @Box(%y : i64)
    obj.exit %fast : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// An exit carries the fields as they are, across scf, to the nearest scope only.
// EXEC: (0, 0, 10, 20) allocates 0
// EXEC: (1, 0, 10, 20) allocates 0
// EXEC: (1, 1, 10, 20) allocates 0
// CHECK-LABEL: @nested_scopes(
// CHECK-NEXT:  %p_v = obj.scope -> i64 {
// CHECK-NEXT:    %p_v_1 = obj.scope -> i64 {
// CHECK-NEXT:      scf.if %c {
// CHECK-NEXT:        obj.guard %ok else {
// CHECK-NEXT:          obj.exit %x
// CHECK-NEXT:        }
// CHECK-NEXT:      }
// CHECK-NEXT:      obj.exit %y
// CHECK-NEXT:    }
// CHECK-NEXT:    %new = arith.addi %p_v_1, %p_v_1
// CHECK-NEXT:    obj.exit %new
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p_v :
func.func @nested_scopes(%c: i1, %ok: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  obj.scope {
    obj.scope {
      scf.if %c {
        obj.guard %ok else {
          obj.exit
        }
      }
      obj.store %y, %p[@Box::@v] : i64
      obj.exit
    }
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %old : i64
    obj.store %new, %p[@Box::@v] : i64
    obj.exit
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}
