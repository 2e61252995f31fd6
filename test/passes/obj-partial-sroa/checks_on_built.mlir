// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

// An op may need a check of an object that the pass itself has just built.
// CHECK-LABEL: @copy_nothing(
// CHECK-NOT:   obj.copy_elements
// CHECK:       func.return %copy
func.func @copy_nothing(%unused: i1) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %array = obj.alloc_array %c2 : !obj.ref
  %copy = obj.copy %array
  obj.copy_elements %array[%c1], %copy[%c0], %c0 : !obj.ref
  func.return %copy : !obj.ref
}
