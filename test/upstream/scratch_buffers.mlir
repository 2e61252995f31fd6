// REQUIRES: mlir
// MLIR's deallocation needs no tables on each trip for the spares of a module that frees nothing.
// RUN: xdsl-opt %s -p obj-optimize --print-op-generic | %mlir-opt --buffer-deallocation-pipeline --canonicalize --mlir-print-op-generic -o %t
// RUN: xdsl-escape run %t -p "" --arg 100 --stats 2>&1 | filecheck %s

// CHECK-DAG: {{^}}9900{{$}}
// CHECK-DAG: heap_allocations: 4{{$}}

func.func @main(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %zero = arith.constant 0 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (i64) {
    %size = arith.addi %i, %c200 : index
    %x = arith.index_cast %i : index to i64
    %a = memref.alloc(%size) {alignment = 64 : i64} : memref<?xi64>
    linalg.fill ins(%x : i64) outs(%a : memref<?xi64>)
    %b = memref.alloc(%size) {alignment = 64 : i64} : memref<?xi64>
    linalg.add ins(%a, %a : memref<?xi64>, memref<?xi64>) outs(%b : memref<?xi64>)
    %v = memref.load %b[%i] : memref<?xi64>
    %more = arith.addi %sum, %v : i64
    scf.yield %more : i64
  }
  func.return %total : i64
}
