// REQUIRES: xdsl-0.68
// RUN: xdsl-escape check %s -p obj-reuse --arg 2

// A reused array need not have the length that it was made with.
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %a = obj.alloc_array %c4 : index
  %b = obj.reuse_array %a, %n : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %c0) -> (index) {
    %c = obj.copy %b
    %l = obj.length %c
    %u = arith.addi %s, %l : index
    scf.yield %u : index
  }
  func.return %r : index
}
