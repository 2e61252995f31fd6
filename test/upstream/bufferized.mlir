// REQUIRES: mlir
// The recipe of the manual, after MLIR's deallocation and before it.
// RUN: %mlir-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map allow-return-allocs-from-loops" --canonicalize --linalg-generalize-named-ops --mlir-print-op-generic -o %t.raw
// RUN: %mlir-opt %t.raw --buffer-deallocation-pipeline --convert-bufferization-to-memref --canonicalize --mlir-print-op-generic -o %t.freed
// RUN: xdsl-escape run %t.freed -p "" --arg 100 --stats 2>&1 | filecheck %s --check-prefixes=CHECK,MANY
// RUN: xdsl-opt < %t.freed -p obj-optimize --print-op-generic | %mlir-opt --mlir-print-op-generic -o %t.after
// RUN: xdsl-escape run %t.after -p "" --arg 100 --stats 2>&1 | filecheck %s --check-prefixes=CHECK,FEW
// RUN: xdsl-opt < %t.raw -p obj-optimize --print-op-generic | %mlir-opt --buffer-deallocation-pipeline --convert-bufferization-to-memref --canonicalize --mlir-print-op-generic -o %t.before
// RUN: xdsl-escape run %t.before -p "" --arg 100 --stats 2>&1 | filecheck %s --check-prefixes=CHECK,FEWER

// The sum is 2 + 4 + 8 + ..., which wraps to -2.
// CHECK-DAG: {{^}}-2{{$}}
// MANY-DAG: heap_allocations: {{[2-9][0-9][0-9]$}}
// FEWER-DAG: heap_allocations: {{1[0-9][0-9]$}}
// FEW-DAG:  heap_allocations: {{[0-9]$}}

func.func private @doubled(%x: tensor<?xi64>) -> (tensor<?xi64>, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi64>
  %empty = tensor.empty(%n) : tensor<?xi64>
  %twice = linalg.add ins(%x, %x : tensor<?xi64>, tensor<?xi64>) outs(%empty : tensor<?xi64>) -> tensor<?xi64>
  %other = tensor.empty(%n) : tensor<?xi64>
  %half = linalg.sub ins(%twice, %x : tensor<?xi64>, tensor<?xi64>) outs(%other : tensor<?xi64>) -> tensor<?xi64>
  return %twice, %half : tensor<?xi64>, tensor<?xi64>
}

func.func @main(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c500 = arith.constant 500 : index
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %size = arith.addi %n, %c500 : index
  %empty = tensor.empty(%size) : tensor<?xi64>
  %first = linalg.fill ins(%two : i64) outs(%empty : tensor<?xi64>) -> tensor<?xi64>
  %last, %total = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first, %sum = %zero) -> (tensor<?xi64>, i64) {
    %new, %same = func.call @doubled(%old) : (tensor<?xi64>) -> (tensor<?xi64>, tensor<?xi64>)
    %v = tensor.extract %same[%i] : tensor<?xi64>
    %more = arith.addi %sum, %v : i64
    scf.yield %new, %more : tensor<?xi64>, i64
  }
  return %total : i64
}
