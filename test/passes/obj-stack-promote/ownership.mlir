// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

func.func private @under_its_flag(%given: memref<4xi64>, %c: i1) {
  %true = arith.constant true
  %false = arith.constant false
  %either, %owned = scf.if %c -> (memref<4xi64>, i1) {
    %new = memref.alloc() : memref<4xi64>
    scf.yield %new, %true : memref<4xi64>, i1
  } else {
    scf.yield %given, %false : memref<4xi64>, i1
  }
  %base, %rest:3 = "memref.extract_strided_metadata"(%either) : (memref<4xi64>) -> (memref<i64>, index, index, index)
  scf.if %owned {
    memref.dealloc %base : memref<i64>
  }
  func.return
}

// EXEC: (0) allocates 0
// EXEC: (1) allocates 0
func.func @lends_to_one_that_does_not_own(%c: i1) {
  %own = memref.alloc() : memref<4xi64>
  func.call @under_its_flag(%own, %c) : (memref<4xi64>, i1) -> ()
  memref.dealloc %own : memref<4xi64>
  func.return
}

func.func private @under_another_flag(%given: memref<4xi64>, %c: i1, %d: i1) {
  %new = memref.alloc() : memref<4xi64>
  %either = arith.select %c, %new, %given : memref<4xi64>
  scf.if %d {
    memref.dealloc %either : memref<4xi64>
  }
  func.return
}

// The callee's own buffer is still promoted. Its free tests the address.
// EXEC: (0, 1) allocates 1
// EXEC: (1, 1) allocates 1
func.func @gives_to_one_that_may_own(%c: i1, %d: i1) {
  %own = memref.alloc() : memref<4xi64>
  func.call @under_another_flag(%own, %c, %d) : (memref<4xi64>, i1, i1) -> ()
  func.return
}

func.func private @are_equal(%table: memref<2xindex>) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = memref.load %table[%c0] : memref<2xindex>
  %q = memref.load %table[%c1] : memref<2xindex>
  %same = arith.cmpi eq, %p, %q : index
  func.return %same : i1
}

// EXEC: (0) allocates 0
// EXEC: (1) allocates 0
func.func @compared_through_a_table(%c: i1) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xi64>
  %b = memref.alloc() : memref<4xi64>
  %either = arith.select %c, %a, %b : memref<4xi64>
  %table = memref.alloc() : memref<2xindex>
  %p = "memref.extract_aligned_pointer_as_index"(%a) : (memref<4xi64>) -> index
  memref.store %p, %table[%c0] : memref<2xindex>
  %q = "memref.extract_aligned_pointer_as_index"(%either) : (memref<4xi64>) -> index
  memref.store %q, %table[%c1] : memref<2xindex>
  %same = func.call @are_equal(%table) : (memref<2xindex>) -> i1
  func.return %same : i1
}

// In one slot, the two would have one address.
// CHECK-LABEL: @compared_after_its_last_use(
// CHECK:       %a = memref.alloc()
// EXEC: (0) allocates 1
func.func @compared_after_its_last_use(%unused: i1) -> i1 {
  %a = memref.alloc() : memref<4xi64>
  %p = "memref.extract_aligned_pointer_as_index"(%a) : (memref<4xi64>) -> index
  %b = memref.alloc() : memref<4xi64>
  %q = "memref.extract_aligned_pointer_as_index"(%b) : (memref<4xi64>) -> index
  %same = arith.cmpi eq, %p, %q : index
  func.return %same : i1
}

// The caller could make a pointer of it.
// CHECK-LABEL: @address_given_away(
// CHECK-NEXT:  %a = memref.alloc()
func.func @address_given_away(%table: memref<index>) {
  %a = memref.alloc() : memref<4xi64>
  %p = "memref.extract_aligned_pointer_as_index"(%a) : (memref<4xi64>) -> index
  memref.store %p, %table[] : memref<index>
  func.return
}
