// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.class @Pair {
  obj.field @l : !obj.ref
  obj.field @r : !obj.ref
}
obj.global @kept : !obj.ref
obj.class @Point3 extends @Point { obj.field @z : i64 }
obj.class @Mixed {
  obj.field @real : f64
  obj.field @link : !obj.ref
  obj.field @wide : vector<2xi32>
}

// A load gives the latest store.
// CHECK-LABEL: @overwritten(
// CHECK-NEXT:  func.return %y
func.func @overwritten(%x: i64, %y: i64) -> i64 {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  obj.store %y, %p[@Box::@v] : i64
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// An argument may alias anything, so its accesses stay.
// CHECK-LABEL: @not_ours(
// CHECK-NEXT:  obj.store %x, %p[@Box::@v]
// CHECK-NEXT:  %v = obj.load %p[@Box::@v]
// CHECK-NEXT:  func.return %v
func.func @not_ours(%p: !obj.ref, %x: i64) -> i64 {
  obj.store %x, %p[@Box::@v] : i64
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Numbers and references start as zero and null; anything else starts undefined.
// CHECK-LABEL: @fresh_fields(
// CHECK-NEXT:  %[[WIDE:.+]] = arith.constant dense<0> : vector<2xi32>
// CHECK-NEXT:  %[[REAL:.+]] = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:  %[[LINK:.+]] = obj.null
// CHECK-NEXT:  func.return %[[REAL]], %[[LINK]], %[[WIDE]]
func.func @fresh_fields() -> (f64, !obj.ref, vector<2xi32>) {
  %p = obj.alloc @Mixed
  %real = obj.load %p[@Mixed::@real] : f64
  %link = obj.load %p[@Mixed::@link] : !obj.ref
  %wide = obj.load %p[@Mixed::@wide] : vector<2xi32>
  func.return %real, %link, %wide : f64, !obj.ref, vector<2xi32>
}

// Inherited fields come first.
// CHECK-LABEL: @inherited(
// CHECK-NEXT:  func.return %z, %y
func.func @inherited(%x: i64, %y: i64, %z: i64) -> (i64, i64) {
  %p = obj.materialize @Point3(%x, %y, %z : i64, i64, i64)
  %a = obj.load %p[@Point3::@z] : i64
  %b = obj.load %p[@Point::@y] : i64
  func.return %a, %b : i64, i64
}

// Inlining leaves loads like this one in code that never runs. It must compile.
// CHECK-LABEL: @field_of_another_class(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  %v = obj.load %p[@Point::@x]
// CHECK-NEXT:  func.return %v
func.func @field_of_another_class(%x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  %v = obj.load %p[@Point::@x] : i64
  func.return %v : i64
}

// A write through a loaded alias reaches the inner object.
// CHECK-LABEL: @nested(
// CHECK-NEXT:  func.return %y
func.func @nested(%x: i64, %y: i64) -> i64 {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  %alias = obj.load %outer[@Node::@next] : !obj.ref
  obj.store %y, %alias[@Box::@v] : i64
  %v = obj.load %inner[@Box::@v] : i64
  func.return %v : i64
}

// The inner object's escape does not take its holder along.
// CHECK-LABEL: @inner_escapes(
// CHECK-NEXT:  %inner = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.store_global %inner, @kept
// CHECK-NEXT:  func.return %y
func.func @inner_escapes(%x: i64, %y: i64) -> i64 {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Node(%y, %inner : i64, !obj.ref)
  %alias = obj.load %outer[@Node::@next] : !obj.ref
  obj.store_global %alias, @kept : !obj.ref
  %v = obj.load %outer[@Node::@n] : i64
  func.return %v : i64
}

// The holder's escape does take the inner object along, and one held twice is built once.
// CHECK-LABEL: @outer_escapes(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %inner = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    %outer = obj.materialize @Pair(%inner, %inner : !obj.ref, !obj.ref)
// CHECK-NEXT:    obj.store_global %outer, @kept
func.func @outer_escapes(%c: i1, %x: i64) {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Pair(%inner, %inner : !obj.ref, !obj.ref)
  scf.if %c {
    obj.store_global %outer, @kept : !obj.ref
  }
  func.return
}

// An object that was let go before the escape is not built.
// CHECK-LABEL: @released(
// CHECK-NEXT:  %outer = obj.materialize @Node(%x, %other : i64, !obj.ref)
// CHECK-NEXT:  obj.store_global %outer, @kept
// CHECK-NEXT:  func.return
func.func @released(%x: i64, %other: !obj.ref) {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  obj.store %other, %outer[@Node::@next] : !obj.ref
  obj.store_global %outer, @kept : !obj.ref
  func.return
}

// A store into a real object is an escape.
// CHECK-LABEL: @stored_in_real(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.store %p, %other[@Node::@next]
// CHECK-NEXT:  func.return
func.func @stored_in_real(%x: i64, %other: !obj.ref) {
  %p = obj.materialize @Box(%x : i64)
  obj.store %p, %other[@Node::@next] : !obj.ref
  func.return
}

// A cycle that nothing else reaches keeps nothing alive.
// CHECK-LABEL: @cycle(
// CHECK-NEXT:  func.return %x
func.func @cycle(%x: i64, %y: i64) -> i64 {
  %a = obj.alloc @Node
  %b = obj.materialize @Node(%y, %a : i64, !obj.ref)
  obj.store %b, %a[@Node::@next] : !obj.ref
  obj.store %x, %a[@Node::@n] : i64
  %to_b = obj.load %a[@Node::@next] : !obj.ref
  %to_a = obj.load %to_b[@Node::@next] : !obj.ref
  %v = obj.load %to_a[@Node::@n] : i64
  func.return %v : i64
}

// A cycle is closed by a store before it is published.
// CHECK-LABEL: @cycle_escapes(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       scf.if %c {
// CHECK-NEXT:    %b = obj.materialize @Node(%y, %null : i64, !obj.ref)
// CHECK-NEXT:    %a = obj.materialize @Node(%c0, %b : i64, !obj.ref)
// CHECK-NEXT:    obj.store %a, %b[@Node::@next]
// CHECK-NEXT:    obj.store_global %a, @kept
func.func @cycle_escapes(%c: i1, %y: i64) {
  %a = obj.alloc @Node
  %b = obj.materialize @Node(%y, %a : i64, !obj.ref)
  obj.store %b, %a[@Node::@next] : !obj.ref
  scf.if %c {
    obj.store_global %a, @kept : !obj.ref
  }
  func.return
}

// So is the shortest cycle.
// CHECK-LABEL: @self_cycle_escapes(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       scf.if %c {
// CHECK-NEXT:    %a = obj.materialize @Node(%c0, %null : i64, !obj.ref)
// CHECK-NEXT:    obj.store %a, %a[@Node::@next]
// CHECK-NEXT:    obj.store_global %a, @kept
func.func @self_cycle_escapes(%c: i1) {
  %a = obj.alloc @Node
  obj.store %a, %a[@Node::@next] : !obj.ref
  scf.if %c {
    obj.store_global %a, @kept : !obj.ref
  }
  func.return
}
