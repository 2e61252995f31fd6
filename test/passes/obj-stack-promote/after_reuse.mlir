// RUN: xdsl-opt -p obj-reuse,obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Box {}

// The first object moves to the heap to be reused. After that, nothing may compare it.
// EXEC: (4) allocates 1
// CHECK: obj.heapify
// CHECK: obj.reuse
func.func @moved_and_then_reused(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = obj.alloc @Box
  }
  func.return
}
