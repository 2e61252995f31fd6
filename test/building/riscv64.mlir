// REQUIRES: qemu-riscv64, xdsl-0.68
// RUN: xdsl-escape build %examples/point.mlir --target riscv64-linux-gnu --gc none -o %t.point
// RUN: xdsl-escape build %examples/cache_key.mlir --target riscv64-linux-gnu --gc none -o %t.key
// RUN: %qemu-riscv64 %t.point 1000 > %t.out
// RUN: %qemu-riscv64 %t.key 1000 >> %t.out
// RUN: filecheck %s --match-full-lines < %t.out

// CHECK:      499500
// CHECK-NEXT: 4500
