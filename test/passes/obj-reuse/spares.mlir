// RUN: xdsl-opt -p obj-reuse{max-pool-size=0},obj-verify %s | filecheck %s

// A spare must not add to the memory that the program needs.

obj.global @kept : !obj.ref

func.func private @use(%buffer: memref<?xi64>) {
  func.return
}

// The first loop's spare is freed before the second loop allocates.
// CHECK-LABEL: @two_loops(
// CHECK:       scf.for
// CHECK:       memref.alloc(
// CHECK:       scf.for
// CHECK-NOT:   memref.alloc(
// CHECK:       memref.dealloc
// CHECK:       memref.alloc(
// EXEC: (5) allocates 2
func.func @two_loops(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %first = memref.alloc(%n) : memref<?xi64>
    func.call @use(%first) : (memref<?xi64>) -> ()
    memref.dealloc %first : memref<?xi64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %second = memref.alloc(%n) : memref<?xi64>
    func.call @use(%second) : (memref<?xi64>) -> ()
    memref.dealloc %second : memref<?xi64>
  }
  func.return
}

// The original needs only one of the two at a time, so neither has a spare.
// EXEC: (5) allocates 10
func.func @one_after_the_other(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %first = obj.alloc_array %n : index
    obj.store_element %i, %first[%i] : index
    %second = obj.alloc_array %n : index
    obj.store_element %i, %second[%i] : index
  }
  func.return
}

// EXEC: (5) allocates 2
func.func @both_at_once(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %first = obj.alloc_array %n : index
    %second = obj.alloc_array %n : index
    obj.store_element %i, %first[%i] : index
    obj.store_element %i, %second[%i] : index
  }
  func.return
}

// An array that may escape takes only a spare of its own length.
// EXEC: (4, 4) allocates 1
// EXEC: (4, 5) allocates 4
func.func @may_escape(%short: index, %long: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %is_odd = arith.index_cast %i : index to i1
    %length = arith.select %is_odd, %short, %long : index
    %array = obj.alloc_array %length : i64
    %never = arith.cmpi eq, %length, %c0 : index
    scf.if %never {
      obj.store_global %array, @kept : !obj.ref
    }
  }
  func.return
}

// Any other takes a longer spare, unless much of that would go unused.
// EXEC: (4, 5) allocates 1
// EXEC: (4, 100000) allocates 4
func.func @never_escapes(%short: index, %long: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %is_odd = arith.index_cast %i : index to i1
    %length = arith.select %is_odd, %short, %long : index
    %array = obj.alloc_array %length : index
    obj.store_element %i, %array[%c0] : index
  }
  func.return
}
