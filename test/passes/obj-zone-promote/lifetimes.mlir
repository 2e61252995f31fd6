// RUN: xdsl-opt -p obj-stack-promote,obj-zone-promote,obj-verify %s | filecheck %s

obj.class @Link {
  obj.field @v : index
  obj.field @next : !obj.ref
}

func.func private @step(%old: !obj.ref) -> !obj.ref {
  %v = obj.load %old[@Link::@v] : index
  %more = arith.addi %v, %v : index
  %null = obj.null
  %last = obj.materialize @Link(%v, %null : index, !obj.ref)
  %new = obj.materialize @Link(%more, %last : index, !obj.ref)
  func.return %new : !obj.ref
}

// Two zones take turns.
// EXEC: (9) allocates 0
// CHECK-LABEL: @generations(
// CHECK:       scf.for
// CHECK:       func.call @step
// CHECK-NEXT:  obj.zone_close
// CHECK-NEXT:  obj.zone_open
// CHECK-NEXT:  scf.yield
func.func @generations(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %first = obj.materialize @Link(%c1, %null : index, !obj.ref)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %new = func.call @step(%old) : (!obj.ref) -> !obj.ref
    scf.yield %new : !obj.ref
  }
  %v = obj.load %last[@Link::@v] : index
  func.return %v : index
}

func.func private @inherit(%old: !obj.ref, %new: !obj.ref) {
  %next = obj.load %old[@Link::@next] : !obj.ref
  obj.store %next, %new[@Link::@next] : !obj.ref
  func.return
}

// A part of the first generation is handed down to the last.
// EXEC: (9) allocates 0
// CHECK-LABEL: @heirloom(
// CHECK:       scf.for
// CHECK-NOT:   obj.zone_close
// CHECK:       func.call @inherit
// CHECK-NOT:   obj.zone_close
// CHECK:       obj.load
func.func @heirloom(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %first = obj.materialize @Link(%c1, %null : index, !obj.ref)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %new = func.call @step(%old) : (!obj.ref) -> !obj.ref
    %later = arith.cmpi ne, %i, %c0 : index
    scf.if %later {
      func.call @inherit(%old, %new) : (!obj.ref, !obj.ref) -> ()
    }
    scf.yield %new : !obj.ref
  }
  %part = obj.load %last[@Link::@next] : !obj.ref
  %v = obj.load %part[@Link::@v] : index
  func.return %v : index
}

// No level of the recursion holds what it has finished with.
// EXEC: (5) allocates 0
// CHECK-LABEL: @deep(
// CHECK:       obj.load_element
// CHECK-NEXT:  obj.zone_close
// CHECK:       func.call @deep
func.func @deep(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1000 = arith.constant 1000 : index
  %more = arith.cmpi ne, %n, %c0 : index
  obj.guard %more else {
    obj.exit %c0 : index
  }
  %scratch = obj.alloc_array %c1000 : index
  %cell = obj.load_element %scratch[%n] : index
  %less = arith.subi %n, %c1 : index
  %rest = func.call @deep(%less) : (index) -> index
  %sum = arith.addi %cell, %rest : index
  func.return %sum : index
}

// The first link has no slot, where it would keep all the others. Alone, it is not worth a zone.
// EXEC: (5) allocates 1
func.func @front_dropped(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc @Link
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %first) -> (!obj.ref) {
    %link = obj.alloc @Link
    obj.store %link, %tail[@Link::@next] : !obj.ref
    scf.yield %link : !obj.ref
  }
  %v = obj.load %last[@Link::@v] : index
  func.return %v : index
}

// The ring is needed throughout, and has a slot.
// EXEC: (5) allocates 0
func.func @window(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %ring = obj.alloc_array %c4 : !obj.ref
  %first = obj.alloc @Link
  obj.store_element %first, %ring[%c0] : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %at = arith.remui %i, %c4 : index
    %j = arith.addi %i, %c1 : index
    %to = arith.remui %j, %c4 : index
    %tail = obj.load_element %ring[%at] : !obj.ref
    %link = obj.alloc @Link
    obj.store %link, %tail[@Link::@next] : !obj.ref
    obj.store_element %link, %ring[%to] : !obj.ref
  }
  func.return
}

// Links that point only at older ones keep nothing, however they are popped.
// EXEC: (9) allocates 0
func.func @push_and_pop(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %top = scf.for %i = %c0 to %n step %c1 iter_args(%old = %null) -> (!obj.ref) {
    %lower = obj.materialize @Link(%i, %old : index, !obj.ref)
    %upper = obj.materialize @Link(%n, %lower : index, !obj.ref)
    %popped = obj.load %upper[@Link::@next] : !obj.ref
    scf.yield %popped : !obj.ref
  }
  %v = obj.load %top[@Link::@v] : index
  func.return %v : index
}

func.func private @at_least(%old: !obj.ref, %n: index) -> !obj.ref {
  %room = obj.length %old
  %new = obj.alloc_array %n : i64
  %fits = arith.cmpi ule, %n, %room : index
  obj.guard %fits else {
    obj.exit %new : !obj.ref
  }
  func.return %old : !obj.ref
}

// A slot in the callee would mean a copy to the heap, where the caller's zone needs none.
// EXEC: (9) allocates 0
func.func @grown_by_callee(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %small = obj.alloc_array %c1 : i64
  %grown = func.call @at_least(%small, %n) : (!obj.ref, index) -> !obj.ref
  %length = obj.length %grown
  func.return %length : index
}
