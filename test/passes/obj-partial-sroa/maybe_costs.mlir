// When a tag is worth making, and how much code it may cost.
// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// The object is needed after the join whatever happened before it, so a tag would buy nothing.
// CHECK-LABEL: @useless_tag(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    obj.store_global %p, @kept
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p
func.func @useless_tag(%c: i1, %x: i64) -> !obj.ref {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return %p : !obj.ref
}

// Here it pays only up to the first branch.
// CHECK-LABEL: @useless_tag_on_one_side(
// CHECK-NEXT:  scf.if %needed {
// CHECK-NEXT:    %p = scf.if %c -> (!obj.ref) {
// CHECK-NOT:   scf.if
// CHECK:         "test.op"(%p)
func.func @useless_tag_on_one_side(%needed: i1, %c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %needed {
    scf.if %c {
      obj.store_global %p, @kept : !obj.ref
    }
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}

// The first trip is sure to build the array, so the others should not test a tag.
// CHECK-LABEL: @built_by_the_first_trip(
// CHECK:       %a = obj.alloc_array %c8 : i64
// CHECK-NEXT:  scf.for %i
// CHECK-NEXT:    obj.store_element %x, %a[%i]
func.func @built_by_the_first_trip(%n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = obj.alloc_array %c8 : i64
  scf.for %i = %c0 to %n step %c1 {
    obj.store_element %x, %a[%i] : i64
  }
  func.return
}

// An access to an object that has escaped is marked cold.
// CHECK-LABEL: @escaped_is_cold(
// CHECK:       %v = scf.if
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  } else {
// CHECK-NEXT:    obj.cold
// CHECK-NEXT:    obj.load
func.func @escaped_is_cold(%c: i1, %x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Nothing says that an object from outside is rare.
// CHECK-LABEL: @outsider_is_not_cold(
// CHECK-NEXT:  %v = scf.if %c
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  } else {
// CHECK-NEXT:    obj.load %other
func.func @outsider_is_not_cold(%c: i1, %x: i64, %other: !obj.ref) -> i64 {
  %fresh = obj.materialize @Box(%x : i64)
  %p = arith.select %c, %fresh, %other : !obj.ref
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A long recipe that is needed once stays in line.
// CHECK-LABEL: @rebuilt_once(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       obj.guard %ok else {
// CHECK-NEXT:    %b = obj.materialize @Node(%x, %nil : i64, !obj.ref)
// CHECK-NEXT:    %a = obj.materialize @Node(%x, %b : i64, !obj.ref)
// CHECK-NEXT:    obj.store %a, %b[@Node::@next]
// CHECK-NEXT:    obj.lock %b
// CHECK-NEXT:    obj.lock %a
// CHECK-NEXT:    obj.lock %a
// CHECK-NEXT:    obj.exit %a
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %nil
func.func @rebuilt_once(%ok: i1, %x: i64) -> !obj.ref {
  %nil = obj.null
  %a = obj.materialize @Node(%x, %nil : i64, !obj.ref)
  %b = obj.materialize @Node(%x, %a : i64, !obj.ref)
  obj.store %b, %a[@Node::@next] : !obj.ref
  obj.lock %a
  obj.lock %a
  obj.lock %b
  obj.guard %ok else {
    obj.exit %a : !obj.ref
  }
  func.return %nil : !obj.ref
}

// Needed twice, it becomes one function.
// EXEC: (1, 1, 10) allocates 0, locks 0
// EXEC: (0, 1, 10) allocates 2, locks 3
// EXEC: (1, 0, 10) allocates 2, locks 3
// CHECK-LABEL: @rebuilt_twice(
// CHECK:       obj.guard %first
// CHECK-NEXT:    func.call @[[REBUILD:[a-z.0-9]+]](%x, %x)
// CHECK:       obj.guard %second
// CHECK-NEXT:    func.call @[[REBUILD]](%x, %x)
// CHECK:       func.func private @[[REBUILD]](
// CHECK:         %b = obj.materialize @Node
// CHECK-NEXT:    %a = obj.materialize @Node
// CHECK-NEXT:    obj.store %a, %b
// CHECK-NEXT:    obj.lock %b
// CHECK-NEXT:    obj.lock %a
// CHECK-NEXT:    obj.lock %a
// CHECK-NEXT:    func.return
func.func @rebuilt_twice(%first: i1, %second: i1, %x: i64) {
  %nil = obj.null
  %a = obj.materialize @Node(%x, %nil : i64, !obj.ref)
  %b = obj.materialize @Node(%x, %a : i64, !obj.ref)
  obj.store %b, %a[@Node::@next] : !obj.ref
  obj.lock %a
  obj.lock %a
  obj.lock %b
  obj.guard %first else {
    obj.store_global %a, @kept : !obj.ref
    obj.exit
  }
  obj.guard %second else {
    obj.store_global %a, @kept : !obj.ref
    obj.exit
  }
  func.return
}
