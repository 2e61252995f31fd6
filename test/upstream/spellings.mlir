// REQUIRES: mlir

// Both of the forms in which MLIR prints these attributes keep their meaning, and so does xDSL's.
// RUN: %mlir-opt %s | xdsl-escape run - --arg 200 --arg 0.1 | filecheck %s
// RUN: %mlir-opt %s --mlir-print-op-generic | xdsl-escape run - --arg 200 --arg 0.1 | filecheck %s
// RUN: xdsl-opt %s -p obj-optimize | xdsl-escape run - --arg 200 --arg 0.1 | filecheck %s

// CHECK:      200
// CHECK-NEXT: 0.09999999403953552
// CHECK-NEXT: 0.10000000149011612
func.func @main(%ub: i8, %x: f64) -> (i64, f32, f32) {
  %lb = arith.constant 0 : i8
  %step = arith.constant 1 : i8
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %trips = "scf.for"(%lb, %ub, %step, %zero) ({
  ^bb0(%i: i8, %n: i64):
    %next = arith.addi %n, %one : i64
    scf.yield %next : i64
  }) {unsignedCmp} : (i8, i8, i8, i64) -> i64
  %down = "arith.truncf"(%x) {roundingmode = 1 : i32} : (f64) -> f32
  %nearest = arith.truncf %x : f64 to f32
  func.return %trips, %down, %nearest : i64, f32, f32
}
