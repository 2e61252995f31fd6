// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Holder {
  obj.field @box : !obj.ref
  obj.field @buffer : memref<2xi64>
}

// A copy blurs the cells, so the carried buffer seems to be an older box. It is not compared.
// EXEC: (5) allocates 1
// CHECK-LABEL: @carries_a_buffer(
// CHECK:       obj.reuse
func.func @carries_a_buffer(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %buffer = memref.alloca() : memref<2xi64>
  memref.store %x, %buffer[%c0] : memref<2xi64>
  %last = scf.for %i = %c0 to %c9 step %c1 iter_args(%old = %buffer) -> (memref<2xi64>) {
    %box = obj.alloc @Box
    %holder = obj.materialize stack @Holder(%box, %old : !obj.ref, memref<2xi64>)
    %copy = obj.copy stack %holder
    %blurred = obj.load %copy[@Holder::@buffer] : memref<2xi64>
    scf.yield %blurred : memref<2xi64>
  }
  %v = memref.load %last[%c0] : memref<2xi64>
  func.return %v : i64
}
