// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// Two objects that nothing can tell apart become one.
// CHECK-LABEL: @fresh_in_each_arm(
// CHECK-NEXT:  %a_v = scf.if %c -> (i64) {
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %a_v
func.func @fresh_in_each_arm(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = scf.if %c -> (!obj.ref) {
    %a = obj.materialize @Box(%x : i64)
    scf.yield %a : !obj.ref
  } else {
    %b = obj.materialize @Box(%y : i64)
    scf.yield %b : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// So do the objects that they hold.
// CHECK-LABEL: @nested_in_each_arm(
// CHECK-NEXT:  %in_a_v = scf.if %c -> (i64) {
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %in_a_v
func.func @nested_in_each_arm(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = scf.if %c -> (!obj.ref) {
    %in_a = obj.materialize @Box(%x : i64)
    %a = obj.materialize @Node(%x, %in_a : i64, !obj.ref)
    scf.yield %a : !obj.ref
  } else {
    %in_b = obj.materialize @Box(%y : i64)
    %b = obj.materialize @Node(%y, %in_b : i64, !obj.ref)
    scf.yield %b : !obj.ref
  }
  %inner = obj.load %p[@Node::@next] : !obj.ref
  %v = obj.load %inner[@Box::@v] : i64
  func.return %v : i64
}

// A select of objects is a select of their fields.
// CHECK-LABEL: @select(
// CHECK-NEXT:  %v = arith.select %c, %x, %y
// CHECK-NEXT:  func.return %v
func.func @select(%c: i1, %x: i64, %y: i64) -> i64 {
  %a = obj.materialize @Box(%x : i64)
  %b = obj.materialize @Box(%y : i64)
  %p = arith.select %c, %a, %b : !obj.ref
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Here %a can tell them apart: it sees the store only if it was chosen.
// EXEC: (0, 10, 20, 30) allocates 0
// EXEC: (1, 10, 20, 30) allocates 0
// CHECK-LABEL: @select_with_an_alias(
// CHECK-NEXT:  %v = arith.select %c, %z, %x
// CHECK-NEXT:  func.return %v
func.func @select_with_an_alias(%c: i1, %x: i64, %y: i64, %z: i64) -> i64 {
  %a = obj.materialize @Box(%x : i64)
  %b = obj.materialize @Box(%y : i64)
  %p = arith.select %c, %a, %b : !obj.ref
  obj.store %z, %p[@Box::@v] : i64
  %v = obj.load %a[@Box::@v] : i64
  func.return %v : i64
}

// A select of real objects is not ours to touch.
// CHECK-LABEL: @select_of_real(
// CHECK-NEXT:  %p = arith.select %c, %a, %b
// CHECK-NEXT:  func.return %p
func.func @select_of_real(%c: i1, %a: !obj.ref, %b: !obj.ref, %x: i64) -> !obj.ref {
  %holder = obj.materialize @Node(%x, %a : i64, !obj.ref)
  %loaded = obj.load %holder[@Node::@next] : !obj.ref
  %p = arith.select %c, %loaded, %b : !obj.ref
  func.return %p : !obj.ref
}

// The merged object is built once, whichever it was.
// CHECK-LABEL: @merged_then_escapes(
// CHECK-NEXT:  %[[T:.+]] = arith.select %c, %x, %y
// CHECK-NEXT:  scf.if %rare {
// CHECK-NEXT:    %a = obj.materialize @Box(%[[T]] : i64)
// CHECK-NEXT:    obj.store_global %a, @kept
func.func @merged_then_escapes(%c: i1, %rare: i1, %x: i64, %y: i64) {
  %a = obj.materialize @Box(%x : i64)
  %b = obj.materialize @Box(%y : i64)
  %p = arith.select %c, %a, %b : !obj.ref
  scf.if %rare {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// Two references that are one object on one path and two on the other.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 0
// CHECK-LABEL: @aliased_on_one_path(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %q_virtual, %b_v = scf.if %c -> (i1, i64) {
// CHECK-NEXT:    scf.yield %true, %c0
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %false, %x
// CHECK-NEXT:  }
// CHECK-NEXT:  %v = arith.select %q_virtual, %y, %b_v
// CHECK-NEXT:  func.return %v, %q_virtual
func.func @aliased_on_one_path(%c: i1, %x: i64, %y: i64) -> (i64, i1) {
  %p, %q = scf.if %c -> (!obj.ref, !obj.ref) {
    %one = obj.materialize @Box(%x : i64)
    scf.yield %one, %one : !obj.ref, !obj.ref
  } else {
    %a = obj.materialize @Box(%x : i64)
    %b = obj.materialize @Box(%x : i64)
    scf.yield %a, %b : !obj.ref, !obj.ref
  }
  obj.store %y, %p[@Box::@v] : i64
  %v = obj.load %q[@Box::@v] : i64
  %same = obj.same %p, %q
  func.return %v, %same : i64, i1
}
