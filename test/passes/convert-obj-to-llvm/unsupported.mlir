// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p convert-obj-to-llvm --split-input-file --verify-diagnostics --allow-unregistered-dialect %s | filecheck %s

// CHECK: program.py:3:4: error: cannot lower test.op: there is no lowering for this op
func.func @unknown_op() {
  "test.op"() : () -> () loc("program.py":3:4)
  func.return
}

// -----

// CHECK: error: cannot lower other.op: there is no lowering for this op
func.func @unregistered_op() {
  "other.op"() : () -> ()
  func.return
}

// -----

// CHECK: error: cannot lower func.func: the type tensor<2xf32> is not supported
func.func private @unknown_type(tensor<2xf32>)

// -----

// A class may declare such a field, as long as nothing touches it.
// CHECK: error: cannot lower obj.load: the type bf16 is not supported
obj.class @Weight {
  obj.field @value : bf16
}
func.func @field() {
  %weight = obj.alloc @Weight
  %value = obj.load %weight[@Weight::@value] : bf16
  func.return
}

// -----

// CHECK: error: cannot lower arith.divsi: it is not supported on vector<2xi32>
func.func @vectors(%v: vector<2xi32>) {
  %sum = arith.addi %v, %v : vector<2xi32>
  %quotient = arith.divsi %sum, %v : vector<2xi32>
  func.return
}

// -----

// CHECK: error: cannot lower printf.print_format: a value of type !obj.ref cannot be printed
func.func @reference(%object: !obj.ref) {
  printf.print_format "{}", %object : !obj.ref
  func.return
}

// -----

// CHECK: error: cannot lower arith.constant: only functions, classes and globals may be at the top
%loose = arith.constant 0 : i32

// -----

// CHECK: error: cannot lower builtin.unrealized_conversion_cast: the types of its results do not fit
func.func @casts(%object: !obj.ref) {
  %pointer = builtin.unrealized_conversion_cast %object : !obj.ref to !llvm.ptr
  %number = builtin.unrealized_conversion_cast %pointer : !llvm.ptr to f32
  func.return
}

// -----

// CHECK: error: cannot lower memref.collapse_shape: the groups {{.*}} do not divide 2 dimensions into 1
func.func @group_past_the_rank(%m: memref<2x3xi64>) {
  %flat = memref.collapse_shape %m [[0, 1, 2]] : memref<2x3xi64> into memref<6xi64>
  func.return
}

// -----

// CHECK: error: cannot lower memref.expand_shape: the groups {{.*}} do not divide 2 dimensions into 1
func.func @too_many_groups(%m: memref<6xi64>) {
  %grid = memref.expand_shape %m [[0], [1]] output_shape [2, 3] : memref<6xi64> into memref<2x3xi64>
  func.return
}
