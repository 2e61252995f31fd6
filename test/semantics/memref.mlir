// REQUIRES: xdsl-0.75
// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

// CHECK-LABEL: @across_a_scope(
// CHECK-NOT:   memref.alloca(
// CHECK:       %[[V:.+]] = memref.alloca_scope -> (i64)
// CHECK-NEXT:  %[[TWICE:.+]] = arith.addi %x, %x
// CHECK-NEXT:  memref.alloca_scope.return %[[TWICE]]
// CHECK:       func.return %[[V]]
func.func @across_a_scope(%x: i64) -> i64 {
  %outer = memref.alloca() : memref<i64>
  memref.store %x, %outer[] : memref<i64>
  memref.alloca_scope {
    %inner = memref.alloca() : memref<i64>
    %v = memref.load %outer[] : memref<i64>
    memref.store %v, %inner[] : memref<i64>
    %w = memref.load %inner[] : memref<i64>
    %twice = arith.addi %v, %w : i64
    memref.store %twice, %outer[] : memref<i64>
  }
  %result = memref.load %outer[] : memref<i64>
  func.return %result : i64
}

func.func private @read_if(%m: memref<i64>, %really: i1) -> i64 attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  obj.guard %really else {
    obj.exit %c0 : i64
  }
  %v = memref.load %m[] : memref<i64>
  func.return %v : i64
}

// The buffer is dead at the call, so its cell must not be read for it.
// CHECK-LABEL: @dead_after_its_scope(
// CHECK:       func.call @read_if(%{{.*}}) : (memref<i64>, i1)
func.func @dead_after_its_scope(%really: i1) -> i64 {
  %dead = memref.alloca_scope -> (memref<i64>) {
    %m = memref.alloca() : memref<i64>
    memref.alloca_scope.return %m : memref<i64>
  }
  %v = func.call @read_if(%dead, %really) : (memref<i64>, i1) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @written_through_a_view(
// CHECK:       %[[V:.+]] = memref.load
// CHECK-NEXT:  func.return %[[V]]
func.func @written_through_a_view(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %m = memref.alloca() : memref<4xi64>
  %tail = memref.subview %m[2] [2] [1] : memref<4xi64> to memref<2xi64, strided<[1], offset: 2>>
  memref.store %x, %m[%c2] : memref<4xi64>
  memref.store %y, %tail[%c0] : memref<2xi64, strided<[1], offset: 2>>
  %v = memref.load %m[%c2] : memref<4xi64>
  func.return %v : i64
}

// Both indices are one cell.
// CHECK-LABEL: @overlapping_layout(
// CHECK:       %[[V:.+]] = memref.load
// CHECK-NEXT:  func.return %[[V]]
func.func @overlapping_layout(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloca() : memref<2x2xi64, strided<[1, 1]>>
  memref.store %x, %m[%c0, %c1] : memref<2x2xi64, strided<[1, 1]>>
  memref.store %y, %m[%c1, %c0] : memref<2x2xi64, strided<[1, 1]>>
  %v = memref.load %m[%c0, %c1] : memref<2x2xi64, strided<[1, 1]>>
  func.return %v : i64
}

// CHECK-LABEL: @in_a_memory_space(
// CHECK:       memref.alloc() : memref<4xi64, 1 : i32>
// CHECK:       memref.dealloc
func.func @in_a_memory_space(%x: i64, %i: index, %j: index) -> i64 {
  %m = memref.alloc() : memref<4xi64, 1 : i32>
  memref.store %x, %m[%i] : memref<4xi64, 1 : i32>
  %v = memref.load %m[%j] : memref<4xi64, 1 : i32>
  memref.dealloc %m : memref<4xi64, 1 : i32>
  func.return %v : i64
}

// CHECK-LABEL: @address_taken(
// CHECK:       memref.alloc()
// CHECK:       "test.op"
// CHECK-NEXT:  memref.load
// CHECK-NEXT:  memref.dealloc
func.func @address_taken(%x: i64) -> i64 {
  %m = memref.alloc() : memref<i64>
  %address = "memref.extract_aligned_pointer_as_index"(%m) : (memref<i64>) -> index
  memref.store %x, %m[] : memref<i64>
  "test.op"(%address) : (index) -> ()
  %v = memref.load %m[] : memref<i64>
  memref.dealloc %m : memref<i64>
  func.return %v : i64
}
