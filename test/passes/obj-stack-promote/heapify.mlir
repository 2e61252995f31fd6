// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Node {
  obj.field @v : i64
  obj.field @peer : !obj.ref
}
obj.global @kept : !obj.ref

// EXEC: (0, 5) allocates 0
// EXEC: (1, 5) allocates 1
// CHECK-LABEL: @used_after(
// CHECK:       obj.alloc stack @Node
// CHECK:       scf.if %rare
// CHECK-NEXT:  %[[HEAP:.+]] = obj.heapify
// CHECK-NEXT:  obj.store_global %[[HEAP]]
func.func @used_after(%rare: i1, %x: i64) -> (i64, i1) {
  %p = obj.alloc @Node
  scf.if %rare {
    obj.store_global %p, @kept : !obj.ref
    %kept = obj.load_global @kept : !obj.ref
    obj.store %x, %kept[@Node::@v] : i64
  }
  %v = obj.load %p[@Node::@v] : i64
  %kept = obj.load_global @kept : !obj.ref
  %same = obj.same %p, %kept
  func.return %v, %same : i64, i1
}

// CHECK-LABEL: @escapes_on_the_warm_path(
// CHECK-NEXT:  obj.alloc @Node
func.func @escapes_on_the_warm_path(%ok: i1) {
  %p = obj.alloc @Node
  obj.guard %ok else {
    obj.exit
  }
  obj.store_global %p, @kept : !obj.ref
  func.return
}

// EXEC: (1) allocates 0, locks 2
// EXEC: (0) allocates 2, locks 2
func.func @locked_cycle_at_an_exit(%ok: i1) -> i1 {
  %a = obj.alloc @Node
  %b = obj.alloc @Node
  obj.store %b, %a[@Node::@peer] : !obj.ref
  obj.store %a, %b[@Node::@peer] : !obj.ref
  obj.lock %b
  obj.lock %b
  obj.guard %ok else {
    obj.store_global %a, @kept : !obj.ref
    %kept = obj.load_global @kept : !obj.ref
    %peer = obj.load %kept[@Node::@peer] : !obj.ref
    obj.unlock %peer
    obj.unlock %b
    %back = obj.load %peer[@Node::@peer] : !obj.ref
    %same = obj.same %back, %kept
    obj.exit %same : i1
  }
  func.return %ok : i1
}

// The holder stays on the stack, and its field follows the object.
// EXEC: (0, 5) allocates 0
// EXEC: (1, 5) allocates 1
func.func @held_by_one_that_stays(%rare: i1, %x: i64) -> i64 {
  %p = obj.alloc @Node
  %holder = obj.materialize @Node(%x, %p : i64, !obj.ref)
  scf.if %rare {
    obj.store_global %p, @kept : !obj.ref
  }
  obj.store %x, %p[@Node::@v] : i64
  %held = obj.load %holder[@Node::@peer] : !obj.ref
  %v = obj.load %held[@Node::@v] : i64
  func.return %v : i64
}

// EXEC: (0, 0) allocates 0
// EXEC: (1, 0) allocates 1
// EXEC: (1, 1) allocates 1
func.func @only_the_one_handed_over(%rare: i1, %c: i1) -> (i1, i1) {
  %p = obj.alloc @Node
  %q = obj.alloc @Node
  %either = arith.select %c, %p, %q : !obj.ref
  scf.if %rare {
    obj.store_global %either, @kept : !obj.ref
  }
  %is_p = obj.same %either, %p
  %is_q = obj.same %either, %q
  func.return %is_p, %is_q : i1, i1
}

// EXEC: (0, 0) allocates 0
// EXEC: (0, 1) allocates 1
// EXEC: (1, 1) allocates 1
func.func @escapes_twice(%first: i1, %second: i1) -> i1 {
  %p = obj.alloc @Node
  cf.cond_br %first, ^once, ^between
^once:
  obj.store_global %p, @kept : !obj.ref
  cf.br ^between
^between:
  %before = obj.load_global @kept : !obj.ref
  cf.cond_br %second, ^twice, ^end
^twice:
  obj.store_global %p, @kept : !obj.ref
  cf.br ^end
^end:
  %same = obj.same %before, %p
  func.return %same : i1
}

// What is stored into an object that may have moved must move too.
// EXEC: (1, 1, 5) allocates 2
func.func @stored_into_one_that_moved(%rare: i1, %link: i1, %x: i64) -> i1 {
  %holder = obj.alloc @Node
  %p = obj.alloc @Node
  scf.if %rare {
    obj.store_global %holder, @kept : !obj.ref
  }
  scf.if %link {
    obj.store %p, %holder[@Node::@peer] : !obj.ref
  }
  %held = obj.load %holder[@Node::@peer] : !obj.ref
  %same = obj.same %held, %p
  func.return %same : i1
}
