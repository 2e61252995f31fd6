// The installed command, in a process of its own: output and results keep their order in a pipe.
// RUN: xdsl-escape run %s -p '' --arg 6 --stats 2>&1 | filecheck %s
// RUN: not xdsl-escape run - -p '' --engine interp --arg 0 < %s 2>&1 | filecheck %s --check-prefix ERROR

func.func @main(%n: i64) -> i64 {
  printf.print_format "dividing by {}\n", %n : i64
  %total = arith.constant 42 : i64
  %share = arith.divsi %total, %n : i64
  func.return %share : i64
}

// CHECK:      dividing by 6
// CHECK-NEXT: 7
// CHECK-NEXT: heap_allocations: 0

// ERROR:      dividing by 0
// ERROR-NEXT: <stdin>:8:3: error: division by zero

// REQUIRES: xdsl-0.68
