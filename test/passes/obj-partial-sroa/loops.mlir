// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// An immutable value that is replaced on each trip.
// CHECK-LABEL: @carried(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %first_v = scf.for %i {{.*}} iter_args(%first_v_1 = %x)
// CHECK-NEXT:    %new = arith.addi %first_v_1, %x
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %first_v :
func.func @carried(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.materialize @Box(%x : i64)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%p = %first) -> (!obj.ref) {
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %x : i64
    %q = obj.materialize @Box(%new : i64)
    scf.yield %q : !obj.ref
  }
  %v = obj.load %last[@Box::@v] : i64
  func.return %v : i64
}

// Only the last of them is needed.
// EXEC: (0, 7) allocates 1
// EXEC: (5, 7) allocates 1
// CHECK-LABEL: @carried_then_escapes(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %first_v = scf.for %i {{.*}} iter_args(%first_v_1 = %x)
// CHECK-NEXT:    %new = arith.addi %first_v_1, %x
// CHECK-NEXT:    scf.yield %new
// CHECK-NEXT:  }
// CHECK-NEXT:  %first = obj.materialize @Box(%first_v : i64)
// CHECK-NEXT:  obj.store_global %first, @kept
// CHECK-NEXT:  %v = obj.load %first[@Box::@v]
// CHECK-NEXT:  func.return %v
func.func @carried_then_escapes(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.materialize @Box(%x : i64)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%p = %first) -> (!obj.ref) {
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %x : i64
    %q = obj.materialize @Box(%new : i64)
    scf.yield %q : !obj.ref
  }
  obj.store_global %last, @kept : !obj.ref
  %v = obj.load %last[@Box::@v] : i64
  func.return %v : i64
}

// Two objects of one site are alive at once, and must not be confused.
// EXEC: (10, 1) allocates 0
// CHECK-LABEL: @rotated(
// CHECK-NOT:   obj.
// CHECK:       %[[LAST:.+]], %{{.+}} = scf.for {{.*}} iter_args(%[[A:.+]] = %c0, %[[B:.+]] = %x)
// CHECK-NEXT:    %sum = arith.addi %[[A]], %[[B]]
// CHECK-NEXT:    scf.yield %[[B]], %sum
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %[[LAST]] :
func.func @rotated(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a0 = obj.alloc @Box
  %b0 = obj.materialize @Box(%x : i64)
  %a1, %b1 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %a0, %b = %b0) -> (!obj.ref, !obj.ref) {
    %c = obj.alloc @Box
    %u = obj.load %a[@Box::@v] : i64
    %w = obj.load %b[@Box::@v] : i64
    %sum = arith.addi %u, %w : i64
    obj.store %sum, %c[@Box::@v] : i64
    scf.yield %b, %c : !obj.ref, !obj.ref
  }
  %v = obj.load %a1[@Box::@v] : i64
  func.return %v : i64
}

// A swap moves all fields at once.
// CHECK-LABEL: @swapped(
// CHECK-NOT:   obj.
// CHECK:       %[[LAST:.+]], %{{.+}} = scf.for {{.*}} iter_args(%[[A:.+]] = %x, %[[B:.+]] = %y)
// CHECK-NEXT:    scf.yield %[[B]], %[[A]]
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %[[LAST]] :
func.func @swapped(%n: index, %x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a0 = obj.materialize @Box(%x : i64)
  %b0 = obj.materialize @Box(%y : i64)
  %a1, %b1 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %a0, %b = %b0) -> (!obj.ref, !obj.ref) {
    scf.yield %b, %a : !obj.ref, !obj.ref
  }
  %v = obj.load %a1[@Box::@v] : i64
  func.return %v : i64
}

// An object made in a loop starts from zero on every trip.
// CHECK-LABEL: @fresh_on_each_trip(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       scf.for %i
// CHECK-NEXT:    "test.op"(%c0)
func.func @fresh_on_each_trip(%n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = obj.alloc @Box
    %v = obj.load %p[@Box::@v] : i64
    "test.op"(%v) : (i64) -> ()
    obj.store %x, %p[@Box::@v] : i64
  }
  func.return
}

// A list has no bound, so its nodes stay.
// CHECK-LABEL: @growing_list(
// CHECK:       %list = scf.for {{.*}} iter_args(%tail = %nil)
// CHECK-NEXT:    %head = obj.materialize @Node(%x, %tail
// CHECK-NEXT:    scf.yield %head
// CHECK-NEXT:  }
// CHECK-NEXT:  obj.load %list
func.func @growing_list(%n: index, %x: i64) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nil = obj.null
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %nil) -> (!obj.ref) {
    %head = obj.materialize @Node(%x, %tail : i64, !obj.ref)
    scf.yield %head : !obj.ref
  }
  %second = obj.load %list[@Node::@next] : !obj.ref
  func.return %second : !obj.ref
}

// One that is cut after two nodes has a bound.
// EXEC: (5, 7) allocates 0
// CHECK-LABEL: @list_that_is_cut(
// CHECK-NOT:   obj.materialize
// CHECK:       scf.for {{.*}} -> (i64, i1, i64)
// CHECK-NOT:   obj.{{materialize|load|store}}
// CHECK:       obj.require {{.*}}, "null reference"
// CHECK-NEXT:  func.return
func.func @list_that_is_cut(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nil = obj.null
  %first = obj.materialize @Node(%x, %nil : i64, !obj.ref)
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %first) -> (!obj.ref) {
    obj.store %nil, %tail[@Node::@next] : !obj.ref
    %old = obj.load %tail[@Node::@n] : i64
    %new = arith.addi %old, %x : i64
    %head = obj.materialize @Node(%new, %tail : i64, !obj.ref)
    scf.yield %head : !obj.ref
  }
  %second = obj.load %list[@Node::@next] : !obj.ref
  %v = obj.load %second[@Node::@n] : i64
  func.return %v : i64
}

// So has a fixed nest of one class, however deep, that the first trip brings in.
// EXEC: (5, 7) allocates 0
// CHECK-LABEL: @nest_replaces_null(
// CHECK-NOT:   obj.materialize
// CHECK:       func.return
func.func @nest_replaces_null(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nil = obj.null
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%previous = %nil) -> (!obj.ref) {
    %v = arith.index_cast %i : index to i64
    %inner = obj.materialize @Node(%v, %nil : i64, !obj.ref)
    %middle = obj.materialize @Node(%x, %inner : i64, !obj.ref)
    %outer = obj.materialize @Node(%x, %middle : i64, !obj.ref)
    scf.yield %outer : !obj.ref
  }
  %second = obj.load %last[@Node::@next] : !obj.ref
  %third = obj.load %second[@Node::@next] : !obj.ref
  %result = obj.load %third[@Node::@n] : i64
  func.return %result : i64
}

// The field is carried by both loops.
// CHECK-LABEL: @nested_loops(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %p_v = scf.for %i {{.*}} iter_args(%p_v_1 = %x)
// CHECK-NEXT:    %p_v_2 = scf.for %j {{.*}} iter_args(%p_v_3 = %p_v_1)
// CHECK-NEXT:      %new = arith.addi %p_v_3, %x
// CHECK-NEXT:      scf.yield %new
// CHECK-NEXT:    }
// CHECK-NEXT:    scf.yield %p_v_2
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p_v :
func.func @nested_loops(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = obj.materialize @Box(%x : i64)
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %old = obj.load %p[@Box::@v] : i64
      %new = arith.addi %old, %x : i64
      obj.store %new, %p[@Box::@v] : i64
    }
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}
