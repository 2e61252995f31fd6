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

// The bound of an affine loop must be a symbol, which the counter of the loop around it is not.
// EXEC: (4) allocates 0
// CHECK-LABEL:   @subsets(
// CHECK:           affine.for
// CHECK-NOT:       affine.for
// CHECK:           func.return
func.func @subsets(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %count = "affine.for"(%n, %c1) <{
    lowerBoundMap = affine_map<() -> (0)>, upperBoundMap = affine_map<()[s0] -> (s0)>,
    step = 1 : index, operandSegmentSizes = array<i32: 0, 1, 1>
  }> ({
  ^body(%i: index, %so_far: index):
    %below = func.call @subsets(%i) : (index) -> index
    %sum = arith.addi %so_far, %below : index
    "affine.yield"(%sum) : (index) -> ()
  }) : (index, index) -> index
  func.return %count : index
}
