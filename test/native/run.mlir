// RUN: xdsl-escape run %s -p '' --arg 1 | filecheck %s
// RUN: not xdsl-escape run %s -p '' --arg 0 > %t 2>&1
// RUN: filecheck %s --check-prefix ERROR < %t

// What the program printed comes first, also when stdout is a pipe or a file.
// CHECK:      dividing by 1
// CHECK-NEXT: 7
// ERROR:      dividing by 0
// ERROR-NEXT: run.mlir:13:3: error: division by zero
func.func @main(%n: i32) -> i32 {
  %seven = arith.constant 7 : i32
  printf.print_format "dividing by {}\n", %n : i32
  %quotient = arith.divsi %seven, %n : i32
  func.return %quotient : i32
}

// REQUIRES: xdsl-0.68
