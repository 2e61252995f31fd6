// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

// Only a heap object can be reused, so the call gets no zone.
// CHECK-NOT: zone
// CHECK: obj.reuse
obj.class @Big { obj.field @v : index  obj.field @next : !obj.ref }
func.func private @make(%i: index) -> !obj.ref {
  %a = obj.alloc @Big
  obj.store %i, %a[@Big::@v] : index
  func.return %a : !obj.ref
}
// EXEC: (5) allocates 5
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> (index) {
    %a = func.call @make(%i) : (index) -> !obj.ref
    %v = obj.load %a[@Big::@v] : index
    %b = obj.reuse %a as @Big
    %w = obj.load %b[@Big::@v] : index
    %t = arith.addi %v, %w : index
    %u = arith.addi %s, %t : index
    scf.yield %u : index
  }
  func.return %r : index
}
