// REQUIRES: xdsl-0.68
// RUN: xdsl-opt %s -t obj-llvm | filecheck %s --check-prefixes CHECK,HOST
// RUN: xdsl-opt %s -p convert-obj-to-llvm -t obj-llvm | filecheck %s --check-prefixes CHECK,HOST
// RUN: xdsl-opt %s -t 'obj-llvm{gc=none entry=twice target="riscv64-linux-gnu"}' \
// RUN:   | filecheck %s --check-prefixes CHECK,RISCV

// RISCV:     target triple = "riscv64-unknown-linux-gnu"
// RISCV:     @twice takes (i32), so it needs 1 argument
// HOST:     @main takes (), so it needs 0 arguments
// CHECK-DAG: define weak {{.*}}i32 @main(i32
// CHECK-DAG: define signext {{.*}}i32 @twice(i32
// CHECK-DAG: define {{.*}}void @xdsl_escape_main()
// CHECK-DAG: define internal {{.*}}ptr @xdsl_escape_alloc_slowly(
// HOST-DAG: declare {{.*}}@dl_iterate_phdr(
// RISCV-DAG: declare {{.*}}@mmap(ptr noundef, i64 noundef, i32 noundef signext,
obj.class @Empty {}
func.func private @keep(!obj.ref)

func.func @twice(%n: i32) -> i32 {
  %sum = arith.addi %n, %n : i32
  func.return %sum : i32
}

func.func @main() {
  %object = obj.alloc @Empty
  func.call @keep(%object) : (!obj.ref) -> ()
  func.return
}
