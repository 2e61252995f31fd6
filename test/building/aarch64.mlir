// REQUIRES: qemu-aarch64, xdsl-0.68
// RUN: xdsl-escape build %examples/point.mlir --target aarch64-linux-gnu --gc none -o %t.point
// RUN: xdsl-escape build %examples/cache_key.mlir --target aarch64-linux-gnu --gc none -o %t.key
// RUN: %qemu-aarch64 %t.point 1000 > %t.out
// RUN: %qemu-aarch64 %t.key 1000 >> %t.out
// RUN: filecheck %s --match-full-lines < %t.out

// CHECK:      499500
// CHECK-NEXT: 4500
