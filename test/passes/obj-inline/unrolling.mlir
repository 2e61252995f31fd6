// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p obj-optimize,obj-optimize,obj-verify %s | filecheck %s

// A small function is inlined into itself once, however often the pass runs.
// EXEC: (5) allocates 0
// CHECK-LABEL:   @alternate(
// CHECK-COUNT-2:   arith.cmpi
// CHECK-NOT:       arith.cmpi
// CHECK:           func.call @alternate(
// CHECK-NOT:       func.call
func.func @alternate(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi ne, %n, %c0 : index
  obj.guard %more else { obj.exit %c0 : index }
  %less = arith.subi %n, %c1 : index
  %below = func.call @alternate(%less) : (index) -> index
  %difference = arith.subi %n, %below : index
  func.return %difference : index
}

// LLVM makes this one a loop.
// CHECK-LABEL:   @triangle(
// CHECK:           arith.cmpi
// CHECK-NOT:       arith.cmpi
// CHECK:           func.call @triangle(
func.func @triangle(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi ne, %n, %c0 : index
  obj.guard %more else { obj.exit %c0 : index }
  %less = arith.subi %n, %c1 : index
  %below = func.call @triangle(%less) : (index) -> index
  %sum = arith.addi %below, %n : index
  func.return %sum : index
}
