// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s

// One pool serves both buffers. The second states no alignment, and so needs that of its vectors.
// CHECK:     func.call @obj.pool.take
// CHECK-NOT: alignment = 8
// CHECK:     func.call @obj.pool.take
func.func private @scratch(%n: index, %v: vector<8xf32>) -> vector<8xf32> {
  %c0 = arith.constant 0 : index
  %loose = memref.alloc(%n) {alignment = 8 : i64} : memref<?xvector<8xf32>>
  %natural = memref.alloc(%n) : memref<?xvector<8xf32>>
  memref.store %v, %natural[%c0] : memref<?xvector<8xf32>>
  %read = memref.load %natural[%c0] : memref<?xvector<8xf32>>
  memref.dealloc %loose : memref<?xvector<8xf32>>
  memref.dealloc %natural : memref<?xvector<8xf32>>
  func.return %read : vector<8xf32>
}

func.func @run(%n: index, %first: vector<8xf32>) -> vector<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%v = %first) -> (vector<8xf32>) {
    %next = func.call @scratch(%n, %v) : (index, vector<8xf32>) -> vector<8xf32>
    scf.yield %next : vector<8xf32>
  }
  func.return %last : vector<8xf32>
}
