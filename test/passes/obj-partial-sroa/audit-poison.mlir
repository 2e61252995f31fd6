// REQUIRES: xdsl-0.68
// RUN: xdsl-escape run %s -p 'obj-partial-sroa{audit=true}' --arg 7 | filecheck %s
// RUN: xdsl-opt %s -p 'obj-partial-sroa{audit=true},convert-obj-to-llvm' | filecheck %s --check-prefix=LOWERED

obj.class @Pair {
  obj.field @unset : i64
  obj.field @set : i64
}

// Loading an undefined value is no error, so its audit passes.
// CHECK: 7
// LOWERED-NOT: llvm.mlir.undef
func.func @main(%x: i64) -> i64 {
  %nothing = ub.poison : i64
  %pair = obj.materialize @Pair(%nothing, %x : i64, i64)
  %unused = obj.load %pair[@Pair::@unset] : i64
  %used = obj.load %pair[@Pair::@set] : i64
  func.return %used : i64
}
