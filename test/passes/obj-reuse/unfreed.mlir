// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s --check-prefix=ALL

// A deallocation pass may follow, and refuses a module that has a free.
// ALL-NOT: memref.dealloc

// CHECK-LABEL: @next(
// CHECK-SAME:  -> index {
// CHECK-NOT:   memref.alloc
// CHECK:       func.return
func.func private @next(%old: memref<?xindex>) -> (memref<?xindex>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = "memref.dim"(%old, %c0) : (memref<?xindex>, index) -> index
  %scratch = memref.alloc() : memref<900xindex>
  %new = memref.alloc(%size) : memref<?xindex>
  memref.store %c0, %new[%c0] : memref<?xindex>
  %v = memref.load %old[%c0] : memref<?xindex>
  memref.store %v, %scratch[%size] : memref<900xindex>
  %more = arith.addi %v, %size : index
  memref.store %more, %new[%c0] : memref<?xindex>
  %copy = memref.load %scratch[%size] : memref<900xindex>
  func.return %new, %copy : memref<?xindex>, index
}

// EXEC: (10) allocates 4
func.func @lends_result_and_scratch(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc(%n) : memref<?xindex>
  memref.store %c1, %first[%c0] : memref<?xindex>
  %last, %seen = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first, %sum = %c0) -> (memref<?xindex>, index) {
    %new, %v = func.call @next(%old) : (memref<?xindex>) -> (memref<?xindex>, index)
    %more = arith.addi %sum, %v : index
    scf.yield %new, %more : memref<?xindex>, index
  }
  func.return %seen : index
}

// The loop carries no spare, and a short one allocates no more than it did.
// CHECK-LABEL: @hoisted(
// CHECK-COUNT-3: memref.alloc()
// CHECK:       scf.for {{.*}} -> (memref<900xindex>) {
// CHECK-NOT:   memref.alloc
// CHECK:       func.return
// EXEC: (0) allocates 1
// EXEC: (1) allocates 2
// EXEC: (9) allocates 3
func.func @hoisted(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc() : memref<900xindex>
  memref.store %c1, %first[%c0] : memref<900xindex>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<900xindex>) {
    %new = memref.alloc() : memref<900xindex>
    memref.store %c0, %new[%c0] : memref<900xindex>
    %v = memref.load %old[%c0] : memref<900xindex>
    %more = arith.addi %v, %v : index
    memref.store %more, %new[%c0] : memref<900xindex>
    scf.yield %new : memref<900xindex>
  }
  %result = memref.load %last[%c0] : memref<900xindex>
  func.return %result : index
}

// CHECK-LABEL: @growing(
// CHECK-NOT:   memref.dealloc
// CHECK:       func.return
// EXEC: (64) allocates 6
func.func @growing(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %length = arith.addi %i, %c1 : index
    %row = memref.alloc(%length) : memref<?xindex>
    memref.store %i, %row[%i] : memref<?xindex>
  }
  func.return
}

// The assertion must fail before the allocation can.
// CHECK-LABEL: @checked(
// CHECK:       cf.assert
// CHECK-NEXT:  memref.alloc(
func.func private @checked(%n: index) -> memref<?xindex> {
  %c0 = arith.constant 0 : index
  %is_valid = arith.cmpi sge, %n, %c0 : index
  cf.assert %is_valid, "a negative size"
  %row = memref.alloc(%n) : memref<?xindex>
  func.return %row : memref<?xindex>
}

func.func @calls_checked(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %row = func.call @checked(%i) : (index) -> memref<?xindex>
  }
  func.return
}
