// REQUIRES: mlir
// xDSL does not verify that a symbol is valid, so MLIR has the last word.
// RUN: %mlir-opt --mlir-print-op-generic %s | xdsl-opt --allow-unregistered-dialect -p obj-optimize --print-op-generic | %mlir-opt | filecheck %s
// RUN: %mlir-opt --mlir-print-op-generic %s | xdsl-opt --allow-unregistered-dialect -p obj-stack-promote,obj-reuse --print-op-generic | %mlir-opt

func.func private @fill(%b: memref<8xi64>, %n: index, %v: i64) {
  affine.for %j = 0 to %n {
    affine.store %v, %b[%j] : memref<8xi64>
  }
  func.return
}

func.func private @fill_to_first(%b: memref<8xi64>, %v: i64) {
  %first = affine.load %b[0] : memref<8xi64>
  %n = arith.index_cast %first : i64 to index
  affine.for %j = 0 to %n {
    affine.store %v, %b[%j] : memref<8xi64>
  }
  func.return
}

func.func private @at_least_one(%b: memref<8xi64>, %n: index) -> i64 {
  %i = affine.max affine_map<()[n] -> (n, 1)>()[%n]
  %v = memref.load %b[%i] : memref<8xi64>
  func.return %v : i64
}

// CHECK-LABEL: @bounds_vary(
// CHECK:       scf.for
// CHECK-NEXT:  call @fill(
// CHECK-NEXT:  call @fill_to_first(
// CHECK-NEXT:  call @at_least_one(
func.func @bounds_vary(%b: memref<8xi64>, %n: index, %v: i64) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    func.call @fill(%b, %i, %v) : (memref<8xi64>, index, i64) -> ()
    func.call @fill_to_first(%b, %v) : (memref<8xi64>, i64) -> ()
    %w = func.call @at_least_one(%b, %i) : (memref<8xi64>, index) -> i64
    memref.store %w, %b[%i] : memref<8xi64>
  }
  func.return
}

// CHECK-LABEL: @bounds_are_symbols(
// CHECK-NOT:   call
// CHECK:       return
func.func @bounds_are_symbols(%b: memref<8xi64>, %n: index, %v: i64) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    func.call @fill(%b, %n, %v) : (memref<8xi64>, index, i64) -> ()
  }
  func.call @fill_to_first(%b, %v) : (memref<8xi64>, i64) -> ()
  func.return
}

// The size is a symbol only while the buffer comes straight from its allocation, so `obj-reuse`
// alone must leave it. Simplifying first gives the loop the size itself.
// CHECK-LABEL: @size_as_a_bound(
// CHECK-SAME:  %[[N:[^:]+]]: index
// CHECK:       memref.alloca(
// CHECK:       affine.for %{{.+}} = 0 to %[[N]]
func.func @size_as_a_bound(%out: memref<8xi64>, %n: index, %v: i64) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %b = memref.alloc(%n) : memref<?xi64>
    %size = memref.dim %b, %c0 : memref<?xi64>
    affine.for %j = 0 to %size {
      affine.store %v, %b[%j] : memref<?xi64>
    }
    %w = affine.load %b[%i] : memref<?xi64>
    affine.store %w, %out[%i] : memref<8xi64>
    memref.dealloc %b : memref<?xi64>
  }
  func.return
}
