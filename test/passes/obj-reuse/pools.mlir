// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s

func.func private @scratch(%i: index) -> index {
  %c0 = arith.constant 0 : index
  %t = memref.alloc() {alignment = 64 : i64} : memref<30x30xindex>
  memref.store %i, %t[%c0, %i] : memref<30x30xindex>
  %v = memref.load %t[%c0, %i] : memref<30x30xindex>
  memref.dealloc %t : memref<30x30xindex>
  func.return %v : index
}

// Gives a row that ends with its length, and one that is twice as long.
func.func private @rows(%n: index) -> (memref<?xindex>, memref<?xindex>) {
  %c1 = arith.constant 1 : index
  %last = arith.subi %n, %c1 : index
  %twice = arith.addi %n, %n : index
  %short = memref.alloc(%n) : memref<?xindex>
  %long = memref.alloc(%twice) : memref<?xindex>
  memref.store %n, %short[%last] : memref<?xindex>
  memref.store %twice, %long[%last] : memref<?xindex>
  func.return %short, %long : memref<?xindex>, memref<?xindex>
}

func.func private @release(%row: memref<?xindex>) {
  memref.dealloc %row : memref<?xindex>
  func.return
}

func.func private @unknown(memref<?xindex>)

// Any buffer of the pool may serve any site, so each has the strictest alignment.
// CHECK-LABEL: @lends_scratch(
// CHECK:       memref.alloca() {obj.pooled} : memref<64xmemref<?xindex>>
// CHECK:       scf.for
// CHECK:       func.call @scratch{{.*}}(%i, %book, %buffers)
// CHECK:       func.call @obj.pool.trim(%book, %buffers, %c0
// CHECK:       func.return
// EXEC: (10) allocates 1
// EXEC: (0) allocates 0
func.func @lends_scratch(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %v = func.call @scratch(%i) : (index) -> index
    %more = arith.addi %sum, %v : index
    scf.yield %more : index
  }
  func.return %total : index
}

// CHECK-LABEL: @no_loop(
// CHECK-NEXT:  func.call @scratch(%n)
func.func @no_loop(%n: index) -> index {
  %v = func.call @scratch(%n) : (index) -> index
  func.return %v : index
}

// One result is freed through its base, and the other by a callee. Their lengths grow on each trip.
// EXEC: (100) allocates 6
func.func @several_results(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (index) {
    %length = arith.addi %i, %c1 : index
    %a, %b = func.call @rows(%length) : (index) -> (memref<?xindex>, memref<?xindex>)
    %x = memref.load %a[%i] : memref<?xindex>
    %y = memref.load %b[%i] : memref<?xindex>
    %size = "memref.dim"(%b, %c0) : (memref<?xindex>, index) -> index
    %base, %rest:3 = "memref.extract_strided_metadata"(%a) : (memref<?xindex>) -> (memref<index>, index, index, index)
    memref.dealloc %base : memref<index>
    func.call @release(%b) : (memref<?xindex>) -> ()
    %xy = arith.muli %x, %y : index
    %all = arith.addi %xy, %size : index
    %more = arith.addi %sum, %all : index
    scf.yield %more : index
  }
  func.return %total : index
}

// Unknown code could free a lent buffer, and the pool would not know.
// CHECK-LABEL: @seen_by_unknown_code(
// CHECK-NOT:   %book
// CHECK:       func.return
func.func @seen_by_unknown_code(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %a, %b = func.call @rows(%n) : (index) -> (memref<?xindex>, memref<?xindex>)
    func.call @unknown(%a) : (memref<?xindex>) -> ()
    memref.dealloc %b : memref<?xindex>
  }
  func.return
}

// After the loop, the pool lets go of what it has lent.
// CHECK-LABEL: @shown_at_the_end(
// CHECK:       func.call @obj.pool.give_back
// CHECK:       memref.store %[[ZERO:c0.*]], %book[%[[ZERO]]]
// CHECK-NEXT:  func.call @unknown
func.func @shown_at_the_end(%n: index, %first: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<?xindex>) {
    %a, %b = func.call @rows(%n) : (index) -> (memref<?xindex>, memref<?xindex>)
    memref.dealloc %old : memref<?xindex>
    memref.dealloc %b : memref<?xindex>
    scf.yield %a : memref<?xindex>
  }
  func.call @unknown(%last) : (memref<?xindex>) -> ()
  memref.dealloc %last : memref<?xindex>
  func.return
}

// The first buffer is not the pool's, and is freed as before.
// EXEC: (10) allocates 3
func.func @taking_turns(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  %false = arith.constant false
  %first = memref.alloc() : memref<900xindex>
  memref.store %c1, %first[%c0] : memref<900xindex>
  %last, %is_ours = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first, %owned = %false) -> (memref<900xindex>, i1) {
    %new = memref.alloc() : memref<900xindex>
    memref.store %i, %new[%c0] : memref<900xindex>
    %v = memref.load %old[%c0] : memref<900xindex>
    %more = arith.addi %v, %i : index
    memref.store %more, %new[%c0] : memref<900xindex>
    scf.if %owned {
      memref.dealloc %old : memref<900xindex>
    }
    scf.yield %new, %true : memref<900xindex>, i1
  }
  %result = memref.load %last[%c0] : memref<900xindex>
  scf.if %is_ours {
    memref.dealloc %last : memref<900xindex>
  }
  memref.dealloc %first : memref<900xindex>
  func.return %result : index
}

// A buffer that is too large for the other site lies idle meanwhile, up to 4 MiB.
// EXEC: (5, 100000) allocates 2
// EXEC: (5, 600000) allocates 10
func.func @one_after_the_other(%n: index, %large: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %larger = arith.addi %large, %large : index
  scf.for %i = %c0 to %n step %c1 {
    %a = memref.alloc(%large) : memref<?xindex>
    func.call @release(%a) : (memref<?xindex>) -> ()
    %other = memref.alloc(%larger) : memref<?xindex>
    func.call @release(%other) : (memref<?xindex>) -> ()
  }
  func.return
}

// A buffer that the caller may keep gets no unused room.
// CHECK-LABEL: @returns_the_last(
// CHECK:       memref.store %[[NONE:c0.*]], %book[%c2]
func.func @returns_the_last(%n: index, %first: memref<?xindex>) -> memref<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<?xindex>) {
    %new = memref.alloc(%i) : memref<?xindex>
    memref.dealloc %old : memref<?xindex>
    scf.yield %new : memref<?xindex>
  }
  func.return %last : memref<?xindex>
}

// Each level would hold a pool.
// CHECK-LABEL: @recursive(
// CHECK-NOT:   %book
// CHECK:       func.return
func.func @recursive(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = func.call @scratch(%i) : (index) -> index
    func.call @recursive(%v) : (index) -> ()
  }
  func.return
}
