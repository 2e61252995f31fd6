// RUN: xdsl-opt -p obj-forward,obj-verify %s | xdsl-opt | filecheck %s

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

// A store to another field does not matter, whatever its object.
// CHECK-LABEL: @other_field(
// CHECK-NOT:   obj.load
// CHECK:       func.return %x
func.func @other_field(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) -> i64 {
  obj.store %x, %p[@Box::@v] : i64
  obj.store %y, %q[@Box::@w] : i64
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Two arguments may be one object.
// CHECK-LABEL: @same_field(
// CHECK:       obj.load
func.func @same_field(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) -> i64 {
  obj.store %x, %p[@Box::@v] : i64
  obj.store %y, %q[@Box::@v] : i64
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A chain of loads goes in one run.
// CHECK-LABEL: @chain(
// CHECK-NEXT:  %a = obj.load
// CHECK-NEXT:  %x = obj.load %a
// CHECK-NEXT:  func.return %x, %x
func.func @chain(%p: !obj.ref) -> (i64, i64) {
  %a = obj.load %p[@Box::@next] : !obj.ref
  %x = obj.load %a[@Box::@v] : i64
  %b = obj.load %p[@Box::@next] : !obj.ref
  %y = obj.load %b[@Box::@v] : i64
  func.return %x, %y : i64, i64
}

// Unknown code cannot reach what has not escaped yet. Once it has, it can.
// CHECK-LABEL: @before_and_after_escape(
// CHECK:       %after = obj.load
// CHECK-NEXT:  func.return %c0, %after
func.func @before_and_after_escape() -> (i64, i64) {
  %p = obj.alloc @Box
  func.call @unknown() : () -> ()
  %before = obj.load %p[@Box::@v] : i64
  obj.store_global %p, @shared : !obj.ref
  func.call @unknown() : () -> ()
  %after = obj.load %p[@Box::@v] : i64
  func.return %before, %after : i64, i64
}

// Code that promises to keep nothing may still write.
// CHECK-LABEL: @lent(
// CHECK:       %first = obj.load
// CHECK:       func.return %first, %first
func.func @lent() -> (i64, i64) {
  %p = obj.alloc @Box
  func.call @borrow(%p) : (!obj.ref) -> ()
  %first = obj.load %p[@Box::@v] : i64
  func.call @unknown() : () -> ()
  %second = obj.load %p[@Box::@v] : i64
  func.return %first, %second : i64, i64
}

// Only the field that the callee writes is loaded again.
// CHECK-LABEL: @across_calls(
// CHECK:       %v = obj.load
// CHECK-NEXT:  func.return %v, %x
// EXEC: (1, 2) allocates 1
func.func @across_calls(%x: i64, %y: i64) -> (i64, i64) {
  %null = obj.null
  %p = obj.materialize @Box(%x, %x, %null : i64, i64, !obj.ref)
  func.call @set_v(%p, %y) : (!obj.ref, i64) -> ()
  %v = obj.load %p[@Box::@v] : i64
  %w = obj.load %p[@Box::@w] : i64
  func.return %v, %w : i64, i64
}

// Another thread has its turn at a shared lock, but only with what it can reach.
// CHECK-LABEL: @shared_lock(
// CHECK:       obj.lock
// CHECK-NEXT:  %v = obj.load %p
// CHECK-NEXT:  %n = obj.load_global
// CHECK-NEXT:  func.return %v, %n, %x
func.func @shared_lock(%p: !obj.ref, %lock: !obj.ref, %x: i64) -> (i64, i64, i64) {
  %mine = obj.alloc @Box
  obj.store %x, %mine[@Box::@v] : i64
  obj.store %x, %p[@Box::@v] : i64
  obj.store_global %x, @count : i64
  obj.unlock %lock
  obj.lock %lock
  %v = obj.load %p[@Box::@v] : i64
  %n = obj.load_global @count : i64
  %m = obj.load %mine[@Box::@v] : i64
  func.return %v, %n, %m : i64, i64, i64
}

// CHECK-LABEL: @private_lock(
// CHECK-NOT:   obj.load
// CHECK:       func.return %x
func.func @private_lock(%p: !obj.ref, %x: i64) -> i64 {
  %lock = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  obj.lock %lock
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @globals(
// CHECK:       func.call @unknown
// CHECK-NEXT:  %late = obj.load_global
// CHECK-NEXT:  func.return %x, %late
func.func @globals(%x: i64, %y: i64) -> (i64, i64) {
  obj.store_global %x, @count : i64
  obj.store_global %y, @other : i64
  %early = obj.load_global @count : i64
  func.call @unknown() : () -> ()
  %late = obj.load_global @count : i64
  func.return %early, %late : i64, i64
}

// An op with no model may run its region. That region is optimised by itself.
// CHECK-LABEL: @unknown_region(
// CHECK:       "test.op"(%y)
// CHECK:       %outer = obj.load
func.func @unknown_region(%x: i64, %y: i64) -> i64 {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  "test.op"() ({
    obj.store %y, %p[@Box::@v] : i64
    %inner = obj.load %p[@Box::@v] : i64
    "test.op"(%inner) : (i64) -> ()
    "test.termop"() : () -> ()
  }) : () -> ()
  %outer = obj.load %p[@Box::@v] : i64
  func.return %outer : i64
}

// CHECK-LABEL: @same_index(
// CHECK-NOT:   obj.load
// CHECK:       func.return %x
func.func @same_index(%a: !obj.ref, %b: !obj.ref, %i: index, %x: i64, %f: f64) -> i64 {
  obj.store_element %x, %a[%i] : i64
  obj.store_element %f, %b[%i] : f64
  %v = obj.load_element %a[%i] : i64
  func.return %v : i64
}

// CHECK-LABEL: @other_index(
// CHECK:       obj.load_element
// EXEC: (1, 1, 5, 6) allocates 1
// EXEC: (1, 2, 5, 6) allocates 1
func.func @other_index(%i: index, %j: index, %x: i64, %y: i64) -> i64 {
  %c4 = arith.constant 4 : index
  %a = obj.alloc_array %c4 : i64
  obj.store_element %x, %a[%i] : i64
  obj.store_element %y, %a[%j] : i64
  %v = obj.load_element %a[%i] : i64
  func.return %v : i64
}

// Arrays have no views, so other constant indices are other cells.
// CHECK-LABEL: @two_arrays(
// CHECK-NOT:   obj.load
// CHECK:       func.return %x
func.func @two_arrays(%a: !obj.ref, %b: !obj.ref, %x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  obj.store_element %x, %a[%c0] : i64
  obj.store_element %y, %b[%c1] : i64
  %v = obj.load_element %a[%c0] : i64
  func.return %v : i64
}

// One buffer may be a view of the other.
// CHECK-LABEL: @two_buffers(
// CHECK:       memref.load
func.func @two_buffers(%a: memref<2xi64>, %b: memref<2xi64>, %x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  memref.store %x, %a[%c0] : memref<2xi64>
  memref.store %y, %b[%c1] : memref<2xi64>
  %v = memref.load %a[%c0] : memref<2xi64>
  func.return %v : i64
}

// CHECK-LABEL: @cast(
// CHECK-NOT:   memref.load
// CHECK:       func.return %x
func.func @cast(%a: memref<2xi64>, %x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = "memref.cast"(%a) : (memref<2xi64>) -> memref<?xi64>
  memref.store %x, %a[%c0] : memref<2xi64>
  memref.store %y, %b[%c1] : memref<?xi64>
  %v = memref.load %b[%c0] : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @view(
// CHECK:       memref.load
// EXEC: (1, 2) allocates 1
func.func @view(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<2xi64>
  %tail = memref.subview %a[1] [1] [1] : memref<2xi64> to memref<1xi64, strided<[1], offset: 1>>
  memref.store %x, %a[%c1] : memref<2xi64>
  memref.store %y, %tail[%c0] : memref<1xi64, strided<[1], offset: 1>>
  %v = memref.load %a[%c1] : memref<2xi64>
  func.return %v : i64
}

// An array that nothing has written is zero at any index. For a buffer, any value will do.
// CHECK-LABEL: @fresh(
// CHECK-NEXT:  %[[ANY:.+]] = arith.constant 0 : i64
// CHECK:       %[[ZERO:.+]] = arith.constant 0 : i64
// CHECK-NEXT:  func.return %[[ZERO]], %[[ANY]]
func.func @fresh(%n: index) -> (i64, i64) {
  %a = obj.alloc_array %n : i64
  %m = memref.alloc(%n) : memref<?xi64>
  %c1 = arith.constant 1 : index
  %i = arith.subi %n, %c1 : index
  %v = obj.load_element %a[%i] : i64
  %w = memref.load %m[%i] : memref<?xi64>
  func.return %v, %w : i64, i64
}

// A copy holds what its original held then.
// CHECK-LABEL: @through_copy(
// CHECK-NOT:   obj.load
// CHECK:       func.return %x
// EXEC: (1, 2) allocates 1
func.func @through_copy(%x: i64, %y: i64) -> i64 {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  %q = obj.copy %p
  obj.store_global %q, @shared : !obj.ref
  obj.store %y, %p[@Box::@v] : i64
  %v = obj.load %q[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @copied_over(
// CHECK:       obj.load_element
// EXEC: (1, 2) allocates 1
func.func @copied_over(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = obj.materialize_array [%x, %y] : i64
  obj.copy_elements %a[%c1], %a[%c0], %c1 : i64
  %v = obj.load_element %a[%c0] : i64
  func.return %v : i64
}
