// RUN: xdsl-opt -p obj-forward,obj-verify %s | xdsl-opt | filecheck %s

// A store that an error could expose is in errors.mlir.
builtin.module attributes {obj.assume_no_errors} {
obj.class @Box {
  obj.field @v : i64
  obj.field @w : i64
  obj.field @next : !obj.ref
}
obj.global @shared : !obj.ref
obj.global @count : i64
obj.global @other : i64
func.func private @unknown()
func.func private @borrow(!obj.ref) attributes {obj.no_capture = array<i64: 0>}
func.func private @get_v(%p: !obj.ref) -> i64 {
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}
func.func private @set_v(%p: !obj.ref, %x: i64) {
  obj.store %x, %p[@Box::@v] : i64
  func.return
}

func.func private @check(%ok: i1) {
  cf.assert %ok, "no"
  func.return
}

// Overwritten, with no read between that may be of this cell.
// CHECK-LABEL: @other_field(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @other_field(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %w = obj.load %q[@Box::@w] : i64
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @same_field(
// CHECK:       obj.store %x
func.func @same_field(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %v = obj.load %q[@Box::@v] : i64
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// A load that is forwarded no longer reads.
// CHECK-LABEL: @forwarded_load(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @forwarded_load(%p: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %v = obj.load %p[@Box::@v] : i64
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @callee_writes(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @callee_writes(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  func.call @set_v(%q, %y) : (!obj.ref, i64) -> ()
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @callee_reads(
// CHECK:       obj.store %x
func.func @callee_reads(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %v = func.call @get_v(%q) : (!obj.ref) -> i64
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @copied(
// CHECK:       obj.store %x
func.func @copied(%p: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %q = obj.copy %p
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// Unknown code reads all that has escaped.
// CHECK-LABEL: @unknown_code_shared(
// CHECK:       obj.store %x
func.func @unknown_code_shared(%p: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  func.call @unknown() : () -> ()
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @unknown_code_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @unknown_code_private(%x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  func.call @unknown() : () -> ()
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// An unlock shows shared memory to the next thread.
// CHECK-LABEL: @unlock_shared(
// CHECK:       obj.store %x
func.func @unlock_shared(%p: !obj.ref, %lock: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  obj.unlock %lock
  obj.lock %lock
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @unlock_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @unlock_private(%lock: !obj.ref, %x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  obj.unlock %lock
  obj.lock %lock
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// The caller sees it after a side exit.
// CHECK-LABEL: @side_exit_shared(
// CHECK:       obj.store %x
func.func @side_exit_shared(%p: !obj.ref, %ok: i1, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  obj.guard %ok else {
    obj.exit
  }
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @side_exit_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @side_exit_private(%ok: i1, %x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  obj.guard %ok else {
    obj.exit
  }
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// The second store may never be reached.
// CHECK-LABEL: @assertion_shared(
// CHECK:       obj.store %x
func.func @assertion_shared(%p: !obj.ref, %ok: i1, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  cf.assert %ok, "no"
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @assertion_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @assertion_private(%ok: i1, %x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  cf.assert %ok, "no"
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// CHECK-LABEL: @callee_assertion_shared(
// CHECK:       obj.store %x
func.func @callee_assertion_shared(%p: !obj.ref, %ok: i1, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  func.call @check(%ok) : (i1) -> ()
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @callee_assertion_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @callee_assertion_private(%ok: i1, %x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  func.call @check(%ok) : (i1) -> ()
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// CHECK-LABEL: @endless_loop_shared(
// CHECK:       obj.store %x
func.func @endless_loop_shared(%p: !obj.ref, %c: i1, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @endless_loop_private(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @endless_loop_private(%c: i1, %x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// This loop ends.
// CHECK-LABEL: @counted_loop(
// CHECK-NOT:   obj.store %x
// CHECK:       obj.store %y
func.func @counted_loop(%p: !obj.ref, %n: index, %m: index, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  scf.for %i = %n to %m step %n {
    obj.store_global %y, @count : i64
  }
  obj.store %y, %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @lent(
// CHECK:       obj.store %x
func.func @lent(%x: i64, %y: i64) {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  func.call @borrow(%p) : (!obj.ref) -> ()
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.return
}

// CHECK-LABEL: @overwritten_on_one_path(
// CHECK:       obj.store_global %x
func.func @overwritten_on_one_path(%c: i1, %x: i64, %y: i64) {
  obj.store_global %x, @count : i64
  scf.if %c {
    obj.store_global %y, @count : i64
  }
  func.return
}

// CHECK-LABEL: @overwritten_on_both(
// CHECK-NEXT:  cf.cond_br
func.func @overwritten_on_both(%c: i1, %x: i64, %y: i64) {
  obj.store_global %x, @count : i64
  cf.cond_br %c, ^left, ^right
^left:
  obj.store_global %y, @count : i64
  func.return
^right:
  obj.store_global %x, @count : i64
  func.return
}

// The second store comes after the last read.
// CHECK-LABEL: @dies(
// CHECK:       obj.store %x
// CHECK-NOT:   obj.store
// EXEC: (1, 2) allocates 1
func.func @dies(%x: i64, %y: i64) -> i64 {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  %v = func.call @get_v(%p) : (!obj.ref) -> i64
  obj.store %y, %p[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @returned_in_another(
// CHECK:       obj.store %x
func.func @returned_in_another(%x: i64) -> !obj.ref {
  %p = obj.alloc @Box
  %holder = obj.materialize_array [%p] : !obj.ref
  obj.store %x, %p[@Box::@v] : i64
  func.return %holder : !obj.ref
}

// The next round's store is to another object.
// CHECK-LABEL: @next_object(
// CHECK:       obj.store %i
// EXEC: (3) allocates 4
func.func @next_object(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Box
  %end, %total = scf.for %i = %c0 to %n step %c1 iter_args(%last = %first, %sum = %c0) -> (!obj.ref, i64) : i64 {
    %p = obj.alloc @Box
    obj.store %i, %p[@Box::@v] : i64
    %v = func.call @get_v(%last) : (!obj.ref) -> i64
    %new = arith.addi %sum, %v : i64
    scf.yield %p, %new : !obj.ref, i64
  }
  func.return %total : i64
}

// The next round's store is to another element.
// CHECK-LABEL: @next_element(
// CHECK:       obj.store_element
// EXEC: (3, 7) allocates 1
func.func @next_element(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = obj.alloc_array %n : i64
  cf.br ^loop(%c0 : index)
^loop(%i: index):
  %next = arith.addi %i, %c1 : index
  obj.store_element %x, %a[%i] : i64
  %more = arith.cmpi slt, %next, %n : index
  cf.cond_br %more, ^loop(%next : index), ^end
^end:
  obj.store_element %x, %a[%i] : i64
  %v = obj.load_element %a[%c0] : i64
  func.return %v : i64
}

// CHECK-LABEL: @freed(
// CHECK-NEXT:  memref.store %x, %b
// CHECK-NEXT:  memref.dealloc
func.func @freed(%a: memref<?xi64>, %b: memref<?xi64>, %i: index, %x: i64) {
  memref.store %x, %a[%i] : memref<?xi64>
  memref.store %x, %b[%i] : memref<?xi64>
  memref.dealloc %a : memref<?xi64>
  func.return
}

// CHECK-LABEL: @read_through_view(
// CHECK:       memref.store
// EXEC: (4) allocates 1
func.func @read_through_view(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<2xi64>
  %tail = memref.subview %a[1] [1] [1] : memref<2xi64> to memref<1xi64, strided<[1], offset: 1>>
  memref.store %x, %a[%c1] : memref<2xi64>
  %v = memref.load %tail[%c0] : memref<1xi64, strided<[1], offset: 1>>
  memref.dealloc %a : memref<2xi64>
  func.return %v : i64
}
}
