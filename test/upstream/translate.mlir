// REQUIRES: mlir
// RUN: xdsl-opt %examples/cache_key.mlir -p convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s --check-prefixes CHECK,ALLOCATES
// RUN: xdsl-opt %examples/cache_key.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s --check-prefixes CHECK,ALLOCATES
// RUN: xdsl-opt %examples/point.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s --check-prefixes CHECK,SCALAR

// Between them, these have every placement, locks, dispatch, guards and memrefs.
// RUN: xdsl-opt %S/../native/Inputs/objects.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s
// RUN: xdsl-opt %S/../native/Inputs/control.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s
// RUN: xdsl-opt %S/../native/Inputs/buffers.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s
// RUN: xdsl-opt %S/../native/Inputs/zones.mlir -p obj-optimize,convert-obj-to-llvm \
// RUN:   | %mlir-translate --mlir-to-llvmir | filecheck %s --check-prefix HOMES

// CHECK:      define {{.*}} @main(
// ALLOCATES:  call {{.*}}ptr @xdsl_escape_alloc(
// ALLOCATES:  allockind("alloc,zeroed")
// SCALAR-NOT: @xdsl_escape_alloc(
// HOMES:      call ptr @xdsl_escape_zone_open(
