// RUN: xdsl-opt -p obj-reuse,obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Box {}

// An object that is to be reused must be on the heap, so a slot would gain nothing.
// EXEC: (4) allocates 1
// CHECK-NOT: stack
// CHECK: obj.reuse
func.func @reused(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = obj.alloc @Box
  }
  func.return
}
