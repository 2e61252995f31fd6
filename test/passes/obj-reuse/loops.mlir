// RUN: xdsl-opt -p obj-reuse,obj-reuse,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @v : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// It is reset and unlocked each time. The one that is kept simply leaves.
// EXEC: (10, 4) allocates 2
// EXEC: (10, 99) allocates 1
// CHECK-LABEL: @contained(
// CHECK:       obj.reuse %{{.*}} as @Box
// CHECK:       obj.alloc @Box {obj.refill}
// CHECK-NOT:   obj.reuse
// CHECK:       func.return
func.func @contained(%n: i64, %when: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %p = obj.alloc @Box
    obj.lock %p
    %v = obj.load %p[@Box::@v] : i64
    obj.store %i, %p[@Box::@v] : i64
    %now = arith.cmpi eq, %i, %when : i64
    scf.if %now {
      obj.store_global %p, @kept : !obj.ref
    }
    %kept = obj.load_global @kept : !obj.ref
    %some = obj.instance_of %kept, @Box
    %seen = scf.if %some -> (i64) {
      %old = obj.load %kept[@Box::@v] : i64
      scf.yield %old : i64
    } else {
      scf.yield %v : i64
    }
    %next = arith.addi %sum, %seen : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// CHECK-LABEL: @always_escapes(
// CHECK-NOT:   obj.reuse
// CHECK:       func.return
func.func @always_escapes(%n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %p = obj.alloc @Box
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// The best so far and the last are both live, so three take turns.
// EXEC: (20) allocates 4
func.func @generations(%n: i64) -> (i64, i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %null = obj.null
  %first = obj.alloc @Box
  %last, %best = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first, %leader = %first) -> (!obj.ref, !obj.ref) : i64 {
    %p = obj.materialize @Box(%i, %null : i64, !obj.ref)
    %v = obj.load %old[@Box::@v] : i64
    %low = arith.andi %v, %c3 : i64
    %wins = arith.cmpi eq, %low, %c1 : i64
    %winner = arith.select %wins, %old, %leader : !obj.ref
    scf.yield %p, %winner : !obj.ref, !obj.ref
  }
  %a = obj.load %last[@Box::@v] : i64
  %b = obj.load %best[@Box::@v] : i64
  func.return %a, %b : i64, i64
}

// EXEC: (5) allocates 6
func.func @linked_to_the_last(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Box
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) : i64 {
    %p = obj.materialize @Box(%i, %old : i64, !obj.ref)
    scf.yield %p : !obj.ref
  }
  %before = obj.load %last[@Box::@next] : !obj.ref
  %v = obj.load %before[@Box::@v] : i64
  func.return %v : i64
}

// Its room more than doubles: 1, 3, 7 and so on to 127.
// EXEC: (100) allocates 7
func.func @growing_length(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %c1 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %a = obj.alloc_array %i : index
    %old = obj.load_element %a[%c0] : index
    obj.store_element %i, %a[%c0] : index
    %length = obj.length %a
    %both = arith.addi %length, %old : index
    %next = arith.addi %sum, %both : index
    scf.yield %next : index
  }
  func.return %total : index
}

// EXEC: (10, 5) allocates 2
// CHECK-LABEL: @alternating_buffers(
// CHECK:       scf.for
// CHECK:       func.call @obj.pool.take
// CHECK:       func.call @obj.pool.give_back
func.func @alternating_buffers(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloc() : memref<9xi64>
  memref.store %x, %first[%c0] : memref<9xi64>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<9xi64>) {
    %new = memref.alloc() : memref<9xi64>
    %v = memref.load %old[%c0] : memref<9xi64>
    %twice = arith.addi %v, %v : i64
    memref.store %twice, %new[%c0] : memref<9xi64>
    memref.dealloc %old : memref<9xi64>
    scf.yield %new : memref<9xi64>
  }
  %result = memref.load %last[%c0] : memref<9xi64>
  memref.dealloc %last : memref<9xi64>
  func.return %result : i64
}

// The op may free the caller's buffer, whose alignment and origin we do not know. A pool can tell.
// CHECK-LABEL: @freed_along_with_an_argument(
// CHECK:       %[[IS_STRANGER:.+]] = func.call @obj.pool.give_back
// CHECK-NEXT:  scf.if %[[IS_STRANGER]]
// CHECK-NEXT:  memref.dealloc
func.func @freed_along_with_an_argument(%n: index, %first: memref<9xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<9xi64>) {
    %new = memref.alloc() : memref<9xi64>
    memref.dealloc %old : memref<9xi64>
    scf.yield %new : memref<9xi64>
  }
  func.return
}
