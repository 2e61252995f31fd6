// REQUIRES: mlir

// Every op of the dialect comes back as it went. MLIR renames values, so the names go first.
// DEFINE: %{trip} = %mlir-opt --allow-unregistered-dialect --mlir-print-op-generic
// RUN: xdsl-opt %S/../dialects/obj_roundtrip.mlir > %t.before
// RUN: xdsl-opt --print-op-generic < %t.before | %{trip} | xdsl-opt > %t.after
// RUN: sed -E 's/[%%^][A-Za-z0-9_#:]*[A-Za-z0-9_]/_/g' %t.before > %t.before.plain
// RUN: sed -E 's/[%%^][A-Za-z0-9_#:]*[A-Za-z0-9_]/_/g' %t.after > %t.after.plain
// RUN: diff %t.before.plain %t.after.plain

// A program does what it did, with `no_inline` and with what the passes add.
// RUN: xdsl-escape run %S/../native/Inputs/objects.mlir --engine interp > %t.expected
// RUN: xdsl-opt %S/../native/Inputs/objects.mlir -p obj-optimize --print-op-generic | %{trip} \
// RUN:   | xdsl-escape run - --engine interp > %t.actual
// RUN: diff %t.expected %t.actual

// MLIR's verifier finds no callee from inside an op that it does not know, so it must be off.
// RUN: xdsl-opt %s --print-op-generic \
// RUN:   | %{trip} --mlir-very-unsafe-disable-verifier-on-parsing --verify-each=false \
// RUN:   | xdsl-escape run - --arg 300 | filecheck %s
// RUN: xdsl-opt %s -p obj-lower-control --print-op-generic | %{trip} \
// RUN:   | xdsl-escape run - --arg 300 | filecheck %s

// CHECK: 44
obj.class @Box {
  obj.field @value : i64
}

func.func private @resume(%box: !obj.ref) -> i8 attributes {no_inline} {
  %value = obj.load %box[@Box::@value] : i64
  %low = arith.trunci %value : i64 to i8
  func.return %low : i8
}

func.func @main(%n: i64) -> i8 {
  %limit = arith.constant 100 : i64
  %zero = arith.constant 0 : i8
  %box = obj.materialize @Box(%n : i64)
  %small = arith.cmpi slt, %n, %limit : i64
  obj.guard %small else {
    %result = func.call @resume(%box) : (!obj.ref) -> i8
    obj.exit %result : i8
  }
  func.return %zero : i8
}
