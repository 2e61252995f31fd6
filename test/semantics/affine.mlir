// REQUIRES: xdsl-0.70
// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

// CHECK-LABEL: @accumulator(
// CHECK-NOT:   memref.alloc
// CHECK:       %[[SUM:.+]] = affine.for %i = 0 to 4 iter_args(%[[OLD:.+]] = %x)
// CHECK-NEXT:  %[[ITEM:.+]] = affine.load %data[%i]
// CHECK-NEXT:  %[[NEW:.+]] = arith.addf %[[OLD]], %[[ITEM]]
// CHECK-NEXT:  affine.yield %[[NEW]]
// CHECK:       func.return %[[SUM]]
func.func @accumulator(%data: memref<4xf64>, %x: f64) -> f64 {
  %sum = memref.alloc() : memref<2x3xf64>
  affine.store %x, %sum[1, 2] : memref<2x3xf64>
  affine.for %i = 0 to 4 {
    %old = affine.load %sum[1, 2] : memref<2x3xf64>
    %item = affine.load %data[%i] : memref<4xf64>
    %new = arith.addf %old, %item : f64
    affine.store %new, %sum[1, 2] : memref<2x3xf64>
  }
  %c0 = arith.constant 0 : index
  %total = affine.load %sum[%c0 + 1, %c0 + 2] : memref<2x3xf64>
  memref.dealloc %sum : memref<2x3xf64>
  func.return %total : f64
}

// CHECK-LABEL: @indexed_in_a_loop(
// CHECK:       memref.alloca()
// CHECK-NOT:   dealloc
// CHECK:       func.return
func.func @indexed_in_a_loop(%x: f64, %j: index) -> f64 {
  %m = memref.alloc() : memref<4xf64>
  affine.for %i = 0 to 4 {
    affine.store %x, %m[%i] : memref<4xf64>
  }
  %v = memref.load %m[%j] : memref<4xf64>
  memref.dealloc %m : memref<4xf64>
  func.return %v : f64
}

// CHECK-LABEL: @same_value_another_cell(
// CHECK:       %[[V:.+]] = affine.load
// CHECK-NEXT:  func.return %[[V]]
func.func @same_value_another_cell(%m: memref<4xf64>, %x: f64, %i: index) -> f64 {
  affine.store %x, %m[%i] : memref<4xf64>
  %v = affine.load %m[%i + 1] : memref<4xf64>
  func.return %v : f64
}

// CHECK-LABEL: @same_cell(
// CHECK-NOT:   load
// CHECK:       func.return %x
func.func @same_cell(%m: memref<4x4xf64>, %x: f64, %i: index) -> f64 {
  %c2 = arith.constant 2 : index
  affine.store %x, %m[%i, 2] : memref<4x4xf64>
  %v = memref.load %m[%i, %c2] : memref<4x4xf64>
  func.return %v : f64
}
