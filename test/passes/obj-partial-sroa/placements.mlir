// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// Nowhere is better than a frame.
// CHECK-LABEL: @stack(
// CHECK-NEXT:  func.return %x
func.func @stack(%x: i64) -> i64 {
  %p = obj.materialize stack @Box(%x : i64)
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Building it in the branch would move it to the heap or change how long it lives.
// CHECK-LABEL: @stack_escapes(
// CHECK-NEXT:  %p = obj.materialize stack @Box(%x : i64)
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    "test.op"(%p)
func.func @stack_escapes(%c: i1, %x: i64) {
  %p = obj.materialize stack @Box(%x : i64)
  scf.if %c {
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}

// The zone itself is left for a clean-up.
// CHECK-LABEL: @zone(
// CHECK-NEXT:  %z = obj.zone_open
// CHECK-NEXT:  obj.zone_close %z
// CHECK-NEXT:  func.return %x
func.func @zone(%x: i64) -> i64 {
  %z = obj.zone_open
  %p = obj.materialize zone(%z) @Box(%x : i64)
  %v = obj.load %p[@Box::@v] : i64
  obj.zone_close %z
  func.return %v : i64
}

// Like a stack object, a zone object goes altogether or stays.
// CHECK-LABEL: @zone_escapes(
// CHECK-NEXT:  %p = obj.materialize zone(%z) @Box(%x : i64)
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    "test.op"(%p)
func.func @zone_escapes(%z: !obj.zone, %c: i1, %x: i64) {
  %p = obj.materialize zone(%z) @Box(%x : i64)
  scf.if %c {
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}

// A heap copy of a virtual stack object is on the heap.
// CHECK-LABEL: @heap_copy_of_stack(
// CHECK-NEXT:  %copy = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  func.return %copy
func.func @heap_copy_of_stack(%x: i64) -> !obj.ref {
  %p = obj.materialize stack @Box(%x : i64)
  %copy = obj.copy %p
  func.return %copy : !obj.ref
}

// A stack copy that escapes must not become a heap object.
// CHECK-LABEL: @stack_copy_escapes(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  %copy = obj.copy stack %p
// CHECK-NEXT:  "test.op"(%copy)
// CHECK-NEXT:  func.return
func.func @stack_copy_escapes(%x: i64) {
  %p = obj.materialize @Box(%x : i64)
  %copy = obj.copy stack %p
  "test.op"(%copy) : (!obj.ref) -> ()
  func.return
}

// A stack object that is merged with a heap one does not inherit its freedom to move.
// CHECK-LABEL: @stack_meets_heap(
// CHECK-NEXT:  %frame = obj.materialize stack @Box(%y : i64)
// CHECK-NEXT:  scf.if %rare {
// CHECK-NEXT:    %p = scf.if %c -> (!obj.ref) {
// CHECK-NEXT:      %heap = obj.materialize @Box(%x : i64)
// CHECK-NEXT:      scf.yield %heap
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %frame
// CHECK-NEXT:    }
// CHECK-NEXT:    "test.op"(%p)
func.func @stack_meets_heap(%c: i1, %rare: i1, %x: i64, %y: i64) {
  %heap = obj.materialize @Box(%x : i64)
  %frame = obj.materialize stack @Box(%y : i64)
  %p = arith.select %c, %heap, %frame : !obj.ref
  scf.if %rare {
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}
