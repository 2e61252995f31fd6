// RUN: xdsl-opt -p 'obj-optimize{skip=obj-inline},obj-verify' %s | filecheck %s

// These buffers state an alignment and nothing frees them, so MLIR's deallocation is to follow.

// Each has a spare, which starts as a buffer of its own, and no slot that the loop would yield.
// CHECK-LABEL: @scratch(
// CHECK-COUNT-2: memref.alloca(%c0
// CHECK-NOT:   memref.alloca
// CHECK:       func.return
// EXEC: (64) allocates 4
func.func @scratch(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %last = arith.addi %i, %c200 : index
    %size = arith.addi %last, %c1 : index
    %a = memref.alloc(%size) {alignment = 64 : i64} : memref<?xindex>
    memref.store %sum, %a[%i] : memref<?xindex>
    %b = memref.alloc(%size) {alignment = 64 : i64} : memref<?xindex>
    "memref.copy"(%a, %b) : (memref<?xindex>, memref<?xindex>) -> ()
    memref.store %i, %b[%c200] : memref<?xindex>
    memref.store %i, %a[%c200] : memref<?xindex>
    %v = memref.load %b[%i] : memref<?xindex>
    %w = memref.load %a[%i] : memref<?xindex>
    %more = arith.addi %v, %w : index
    scf.yield %more : index
  }
  func.return %total : index
}

// A spare would be a second name for the buffer that the loop carries.
// CHECK-LABEL: @carried(
// CHECK-NOT:   obj.refill
// CHECK:       func.return
// EXEC: (9) allocates 10
func.func @carried(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %length = arith.addi %n, %c200 : index
  %first = memref.alloc(%length) {alignment = 64 : i64} : memref<?xindex>
  memref.store %c1, %first[%c0] : memref<?xindex>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<?xindex>) {
    %size = arith.addi %i, %c200 : index
    %new = memref.alloc(%size) {alignment = 64 : i64} : memref<?xindex>
    %next = arith.addi %i, %c1 : index
    %v = memref.load %old[%i] : memref<?xindex>
    memref.store %v, %new[%next] : memref<?xindex>
    scf.yield %new : memref<?xindex>
  }
  %result = memref.load %last[%n] : memref<?xindex>
  func.return %result : index
}

// A result that is a view of an argument would be copied.
// CHECK-LABEL: func.func private @flat(%{{[a-z_0-9]+}}: index) -> memref<900xindex>
// CHECK-NEXT:  memref.alloc()
func.func private @flat(%i: index) -> memref<900xindex> {
  %square = memref.alloc() {alignment = 64 : i64} : memref<30x30xindex>
  memref.store %i, %square[%i, %i] : memref<30x30xindex>
  %flat = memref.collapse_shape %square [[0, 1]] : memref<30x30xindex> into memref<900xindex>
  func.return %flat : memref<900xindex>
}

// So would one that is built in a destination.
// CHECK-LABEL: func.func private @either(%{{[a-z_0-9]+}}: index) -> memref<900xindex>
func.func private @either(%i: index) -> memref<900xindex> {
  %c1 = arith.constant 1 : index
  %is_one = arith.cmpi eq, %i, %c1 : index
  %result = scf.if %is_one -> (memref<900xindex>) {
    %a = memref.alloc() {alignment = 64 : i64} : memref<900xindex>
    memref.store %c1, %a[%i] : memref<900xindex>
    scf.yield %a : memref<900xindex>
  } else {
    %b = memref.alloc() {alignment = 64 : i64} : memref<900xindex>
    memref.store %i, %b[%i] : memref<900xindex>
    scf.yield %b : memref<900xindex>
  }
  func.return %result : memref<900xindex>
}

func.func @calls(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %a = func.call @flat(%i) : (index) -> memref<900xindex>
    %b = func.call @either(%i) : (index) -> memref<900xindex>
    "memref.copy"(%a, %b) : (memref<900xindex>, memref<900xindex>) -> ()
  }
  func.return
}
