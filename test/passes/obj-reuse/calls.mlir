// RUN: xdsl-opt -p obj-stack-promote,obj-reuse,obj-verify %s | filecheck %s

obj.class @Box { obj.field @item : !obj.ref }
obj.global @kept : !obj.ref

// With no `ub` op, obj-stack-promote would leave an empty slot in place of poison. obj-reuse takes
// that for a buffer, and gives a slot's fallback a pool, where these tests are about spares.
func.func private @never() { ub.unreachable }

func.func private @large(%i: index) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %length = arith.constant 1000 : index
  %array = obj.alloc_array %length : index
  obj.store_element %i, %array[%c0] : index
  func.return %array : !obj.ref
}

func.func private @small(%i: index) -> !obj.ref {
  %array = obj.materialize_array [%i, %i] : index
  func.return %array : !obj.ref
}

func.func private @first_of_kept() -> index {
  %c0 = arith.constant 0 : index
  %array = obj.load_global @kept : !obj.ref
  %first = obj.load_element %array[%c0] : index
  func.return %first : index
}

func.func private @keep_if(%array: !obj.ref, %rare: i1) {
  scf.if %rare {
    obj.store_global %array, @kept : !obj.ref
  }
  func.return
}

func.func private @keep_item_if(%box: !obj.ref, %rare: i1) {
  %item = obj.load %box[@Box::@item] : !obj.ref
  func.call @keep_if(%item, %rare) : (!obj.ref, i1) -> ()
  func.return
}

// KNOWN MISS: only one array is kept, but the caller cannot tell on which trip.
// EXEC: (10, 4) allocates 10
func.func @kept_by_callee(%n: index, %when: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %array = func.call @large(%i) : (index) -> !obj.ref
    %box = obj.materialize @Box(%array : !obj.ref)
    %rare = arith.cmpi eq, %i, %when : index
    func.call @keep_item_if(%box, %rare) : (!obj.ref, i1) -> ()
  }
  %first = func.call @first_of_kept() : () -> index
  func.return %first : index
}

// A small result is built in a slot, and moves when it escapes.
// EXEC: (10, 4) allocates 1
func.func @small_result(%n: index, %when: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %array = func.call @small(%i) : (index) -> !obj.ref
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %array, @kept : !obj.ref
    }
  }
  %first = func.call @first_of_kept() : () -> index
  func.return %first : index
}

// The original, the copy that leaves, and the one after it.
// EXEC: (10, 4) allocates 3
func.func @copies(%n: index, %when: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %original = func.call @large(%n) : (index) -> !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    obj.store_element %i, %original[%c0] : index
    %copy = obj.copy %original
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %copy, @kept : !obj.ref
    }
  }
  %first = func.call @first_of_kept() : () -> index
  func.return %first : index
}

// Up to 128 cells fit in the slot. The fallback then has room for 129, and then for 260.
// EXEC: (128) allocates 0
// EXEC: (250) allocates 2
func.func @growing_buffer(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %length = arith.addi %i, %c1 : index
    %buffer = memref.alloc(%length) : memref<?xindex>
    %size = memref.dim %buffer, %c0 : memref<?xindex>
    memref.store %size, %buffer[%i] : memref<?xindex>
    %v = memref.load %buffer[%i] : memref<?xindex>
    memref.dealloc %buffer : memref<?xindex>
    %next = arith.addi %sum, %v : index
    scf.yield %next : index
  }
  func.return %total : index
}

// EXEC: (10) allocates 2
func.func @buffer_generations(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc(%n) : memref<?xindex>
  memref.store %c1, %first[%c0] : memref<?xindex>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<?xindex>) {
    %new = memref.alloc(%n) : memref<?xindex>
    memref.store %i, %new[%c0] : memref<?xindex>
    %v = memref.load %old[%c0] : memref<?xindex>
    %twice = arith.addi %v, %v : index
    memref.store %twice, %new[%c0] : memref<?xindex>
    memref.dealloc %old : memref<?xindex>
    scf.yield %new : memref<?xindex>
  }
  %result = memref.load %last[%c0] : memref<?xindex>
  memref.dealloc %last : memref<?xindex>
  func.return %result : index
}

func.func private @huge_array() -> !obj.ref {
  %length = arith.constant 4000000000 : index
  %array = obj.alloc_array %length : i8
  func.return %array : !obj.ref
}

func.func private @huge_buffer() -> memref<4000000000xi8> {
  %buffer = memref.alloc() : memref<4000000000xi8>
  func.return %buffer : memref<4000000000xi8>
}

// The cells of a result are never listed.
// CHECK-LABEL: @huge_results(
// CHECK:       obj.alloc_array
// CHECK:       memref.alloc(
func.func @huge_results(%n: index, %rare: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %array = func.call @huge_array() : () -> !obj.ref
    scf.if %rare {
      obj.store_global %array, @kept : !obj.ref
    }
  }
  scf.for %i = %c0 to %n step %c1 {
    %buffer = func.call @huge_buffer() : () -> memref<4000000000xi8>
    memref.dealloc %buffer : memref<4000000000xi8>
  }
  func.return
}

// Writes 0, 1, 2 and so on, and then adds them up. Cells that overlapped would change the sum.
func.func private @count(%cube: memref<?x2x?xindex>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = memref.dim %cube, %c0 : memref<?x2x?xindex>
  %columns = memref.dim %cube, %c2 : memref<?x2x?xindex>
  %lines = arith.muli %rows, %c2 : index
  %cells = arith.muli %lines, %columns : index
  scf.for %cell = %c0 to %cells step %c1 {
    %line = arith.divui %cell, %columns : index
    %i = arith.divui %line, %c2 : index
    %j = arith.remui %line, %c2 : index
    %k = arith.remui %cell, %columns : index
    memref.store %cell, %cube[%i, %j, %k] : memref<?x2x?xindex>
  }
  %total = scf.for %cell = %c0 to %cells step %c1 iter_args(%sum = %c0) -> (index) {
    %line = arith.divui %cell, %columns : index
    %i = arith.divui %line, %c2 : index
    %j = arith.remui %line, %c2 : index
    %k = arith.remui %cell, %columns : index
    %v = memref.load %cube[%i, %j, %k] : memref<?x2x?xindex>
    %next = arith.addi %sum, %v : index
    scf.yield %next : index
  }
  func.return %total : index
}

// The slot takes 64 rows times columns. The fallback then has room for 75, and then for 168.
// EXEC: (16) allocates 0
// EXEC: (20) allocates 2
func.func @several_lengths(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %rows = %c0 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %columns = arith.subi %n, %rows : index
    %cube = memref.alloc(%rows, %columns) : memref<?x2x?xindex>
    %v = func.call @count(%cube) : (memref<?x2x?xindex>) -> index
    memref.dealloc %cube : memref<?x2x?xindex>
    %next = arith.addi %sum, %v : index
    scf.yield %next : index
  }
  func.return %total : index
}

// Each generation is the last one transposed, so it fits where the one before was.
// EXEC: (9) allocates 2
func.func @transposed_generations(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = memref.alloc(%n, %c2) : memref<?x2x?xindex>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<?x2x?xindex>) {
    %rows = memref.dim %old, %c2 : memref<?x2x?xindex>
    %columns = memref.dim %old, %c0 : memref<?x2x?xindex>
    %new = memref.alloc(%rows, %columns) : memref<?x2x?xindex>
    %v = func.call @count(%new) : (memref<?x2x?xindex>) -> index
    memref.dealloc %old : memref<?x2x?xindex>
    scf.yield %new : memref<?x2x?xindex>
  }
  %result = func.call @count(%last) : (memref<?x2x?xindex>) -> index
  memref.dealloc %last : memref<?x2x?xindex>
  func.return %result : index
}
