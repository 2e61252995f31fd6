// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

// Whatever the order of ops, %list may be what the global holds.
obj.class @Colour { obj.field @name : !obj.ref }
obj.class @Node { obj.field @value : !obj.ref }
obj.class @Other { obj.field @value : !obj.ref }
obj.class @List { obj.field @first : !obj.ref }
obj.global @colour_value : !obj.ref
obj.global @list_value : !obj.ref

// A colour has no such field, so the item does not leak.
// CHECK-LABEL: @colour(
// CHECK:         %item = obj.alloc zone
// EXEC: (3) allocates 1
func.func @colour(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %shared = obj.alloc @Colour
  obj.store_global %shared, @colour_value : !obj.ref
  %value = obj.load_global @colour_value : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %node = obj.materialize @Node(%value : !obj.ref)
    %own = obj.alloc @List
    obj.store %own, %node[@Node::@value] : !obj.ref
    %list = obj.load %node[@Node::@value] : !obj.ref
    %item = obj.alloc @Node
    obj.store %item, %list[@List::@first] : !obj.ref
  }
  func.return
}

// CHECK-LABEL: @list(
// CHECK:         %item = obj.alloc @Node
// EXEC: (3) allocates 4
func.func @list(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %shared = obj.alloc @List
  obj.store_global %shared, @list_value : !obj.ref
  %value = obj.load_global @list_value : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %node = obj.materialize @Other(%value : !obj.ref)
    %own = obj.alloc @List
    obj.store %own, %node[@Other::@value] : !obj.ref
    %list = obj.load %node[@Other::@value] : !obj.ref
    %item = obj.alloc @Node
    obj.store %item, %list[@List::@first] : !obj.ref
  }
  func.return
}

// What a slot holds is still known once the slot has ended, or its object has moved to the heap.
// CHECK-LABEL: @after_a_slot(
// CHECK:         %item = obj.alloc zone
// EXEC: (3) allocates 2
func.func @after_a_slot(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %value = obj.load_global @colour_value : !obj.ref
  %ended = obj.materialize stack @Node(%value : !obj.ref)
  obj.lifetime_end %ended
  %slot = obj.materialize stack @Node(%value : !obj.ref)
  %moved = obj.heapify %slot
  %kept = obj.alloc @Colour
  obj.store_global %kept, @colour_value : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %node = obj.materialize @Node(%value : !obj.ref)
    %own = obj.alloc @List
    obj.store %own, %node[@Node::@value] : !obj.ref
    %list = obj.load %node[@Node::@value] : !obj.ref
    %item = obj.alloc @Node
    obj.store %item, %list[@List::@first] : !obj.ref
  }
  func.return
}
