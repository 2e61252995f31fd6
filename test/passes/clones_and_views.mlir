// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-optimize{lacks="memref.copy"}' %s | filecheck %s --check-prefix=LIMITED

// LIMITED: bufferization.clone

!strided = memref<?xindex, strided<[?], offset: ?>>

// CHECK-LABEL: @cloned(
// CHECK-NOT:   bufferization.clone
// EXEC: (50) allocates 2
func.func @cloned(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %size = arith.addi %n, %c200 : index
  %whole = memref.alloc(%size) : memref<?xindex>
  memref.store %c1, %whole[%c1] : memref<?xindex>
  %part = memref.subview %whole[%c1] [%c200] [%c1] : memref<?xindex> to !strided
  scf.for %i = %c0 to %n step %c1 {
    %copy = "bufferization.clone"(%part) : (!strided) -> !strided
    memref.store %i, %whole[%c1] : memref<?xindex>
    %v = memref.load %copy[%c0] : !strided
    %more = arith.addi %v, %v : index
    memref.store %more, %whole[%c1] : memref<?xindex>
    memref.dealloc %copy : !strided
  }
  %result = memref.load %whole[%c1] : memref<?xindex>
  memref.dealloc %whole : memref<?xindex>
  func.return %result : index
}

// The slot is aligned as the heap is, and a store through one view reaches a load through another.
// CHECK-LABEL: @viewed(
// CHECK:       memref.alloca() {alignment = 16 : i64} : memref<64xi8>
// CHECK-NOT:   memref.dealloc
// EXEC: (7) allocates 0
func.func @viewed(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %bytes = memref.alloc() : memref<64xi8>
  %all = memref.view %bytes[%c0][] : memref<64xi8> to memref<8xi64>
  %rest = memref.view %bytes[%c8][] : memref<64xi8> to memref<7xi64>
  linalg.fill ins(%zero : i64) outs(%rest : memref<7xi64>)
  memref.store %zero, %all[%c1] : memref<8xi64>
  memref.store %x, %rest[%c0] : memref<7xi64>
  %v = memref.load %all[%c1] : memref<8xi64>
  memref.dealloc %bytes : memref<64xi8>
  func.return %v : i64
}

// A pool would not know the buffer by the view's address.
// CHECK-LABEL: @freed_through_a_view(
// CHECK:       scf.for
// CHECK-NEXT:  memref.alloc() : memref<64xi8>
// CHECK:       memref.dealloc %view
func.func @freed_through_a_view(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %n step %c1 {
    %bytes = memref.alloc() : memref<64xi8>
    %view = memref.view %bytes[%c8][] : memref<64xi8> to memref<7xindex>
    memref.store %i, %view[%i] : memref<7xindex>
    memref.dealloc %view : memref<7xindex>
  }
  func.return
}
