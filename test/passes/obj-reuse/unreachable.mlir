// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s

// A block that nothing reaches branches to the loop, which is about to carry a spare.
// CHECK-LABEL: @f(
// CHECK:         ^{{.*}}(%spare: !obj.ref
// CHECK:         obj.reuse %spare
obj.class @Box {}
func.func private @again(!obj.ref) -> i1 attributes {obj.no_capture = array<i64: 0>}
func.func @f() {
  cf.br ^loop
^nowhere:
  cf.br ^loop
^loop:
  %box = obj.alloc @Box
  %again = func.call @again(%box) : (!obj.ref) -> i1
  cf.cond_br %again, ^loop, ^done
^done:
  func.return
}
