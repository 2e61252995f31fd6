// RUN: xdsl-opt --allow-unregistered-dialect -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

func.func private @external(!obj.ref)
func.func private @borrow_first(!obj.ref, !obj.ref) attributes {obj.no_capture = array<i64: 0>}

// CHECK-LABEL: @declaration(
// CHECK-NEXT: %given = {{.*}}"global"
// CHECK-NEXT: %content = {{.*}}"global"
// CHECK-NEXT: %holder = {{.*}}"local"
func.func @declaration() {
  %given = obj.alloc @Box
  %content = obj.alloc @Box
  %holder = obj.alloc @Box
  obj.store %content, %given[@Box::@left] : !obj.ref
  obj.store %given, %holder[@Box::@left] : !obj.ref
  func.call @external(%given) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @no_capture(
// CHECK-NEXT: %lent = {{.*}}{obj.escape = "callee", obj.dies_in = array<i64: 0>}
// CHECK-NEXT: %content = {{.*}}{obj.escape = "callee", obj.dies_in = array<i64: 0>}
// CHECK-NEXT: %given = {{.*}}{obj.escape = "global", obj.escapes_in = array<i64: 0>}
func.func @no_capture() {
  %lent = obj.alloc @Box
  %content = obj.alloc @Box
  %given = obj.alloc @Box
  obj.store %content, %lent[@Box::@left] : !obj.ref
  func.call @borrow_first(%lent, %given) : (!obj.ref, !obj.ref) -> ()
  func.return
}

// The borrower may move the content to the other field.

// CHECK-LABEL: @rearranged(
// CHECK: %content = {{.*}}"global"
func.func @rearranged(%other: !obj.ref) {
  %lent = obj.alloc @Box
  %content = obj.alloc @Box
  obj.store %content, %lent[@Box::@left] : !obj.ref
  func.call @borrow_first(%lent, %other) : (!obj.ref, !obj.ref) -> ()
  %right = obj.load %lent[@Box::@right] : !obj.ref
  obj.store_global %right, @last : !obj.ref
  func.return
}

// It may also leave a shared object in a field.

// CHECK-LABEL: @filled(
// CHECK: %in_content = {{.*}}"global"
// CHECK-NEXT: %in_lent = {{.*}}"callee"
func.func @filled(%other: !obj.ref) {
  %first = obj.alloc @Box
  %second = obj.alloc @Box
  %in_content = obj.alloc @Box
  %in_lent = obj.alloc @Box
  func.call @borrow_first(%first, %other) : (!obj.ref, !obj.ref) -> ()
  func.call @borrow_first(%second, %other) : (!obj.ref, !obj.ref) -> ()
  %content = obj.load %first[@Box::@left] : !obj.ref
  obj.store %in_content, %content[@Box::@left] : !obj.ref
  obj.store %in_lent, %second[@Box::@left] : !obj.ref
  func.return
}

// CHECK-LABEL: @unknown_ops(
// CHECK-SAME: obj.effects = "read, write, lock, free, compare, hash"
// CHECK-NEXT: %operand = {{.*}}"global"
// CHECK-NEXT: %in_result = {{.*}}"global"
// CHECK-NEXT: %bystander = {{.*}}"local"
func.func @unknown_ops() {
  %operand = obj.alloc @Box
  %in_result = obj.alloc @Box
  %bystander = obj.alloc @Box
  %result = "other.op"(%operand) : (!obj.ref) -> !obj.ref
  obj.store %in_result, %result[@Box::@left] : !obj.ref
  func.return
}

// An op without effects touches no memory, but we lose sight of its operand.

// CHECK-LABEL: @pure_op(
// CHECK-SAME: {obj.arguments = ["0: leaks, compare"], obj.effects = "compare"}
func.func @pure_op(%a: !obj.ref) -> i64 {
  %bits = builtin.unrealized_conversion_cast %a : !obj.ref to i64
  func.return %bits : i64
}

// The region may run on any thread, any number of times.

// CHECK-LABEL: @unknown_region(
// CHECK-NEXT: %captured = {{.*}}"global"
// CHECK-NEXT: %bystander = {{.*}}"local"
// CHECK: %inner = {{.*}}{obj.escape = "local", obj.dies_in
// CHECK-NEXT: %stored = {{.*}}{obj.escape = "global", obj.outlives_iteration
// CHECK-NEXT: %yielded = {{.*}}{obj.escape = "global", obj.outlives_iteration
func.func @unknown_region() {
  %captured = obj.alloc @Box
  %bystander = obj.alloc @Box
  "other.spawn"() ({
    %inner = obj.alloc @Box
    %stored = obj.alloc @Box
    %yielded = obj.alloc @Box
    obj.store %captured, %inner[@Box::@left] : !obj.ref
    obj.store %stored, %captured[@Box::@left] : !obj.ref
    "other.yield"(%yielded) : (!obj.ref) -> ()
  }) : () -> ()
  func.return
}

// CHECK-LABEL: @unknown_branch(
// CHECK-NEXT: %sent = {{.*}}"global"
// CHECK-NEXT: %stored = {{.*}}"global"
// CHECK-NEXT: %bystander = {{.*}}"local"
func.func @unknown_branch() {
  %sent = obj.alloc @Box
  %stored = obj.alloc @Box
  %bystander = obj.alloc @Box
  "test.termop"(%sent) [^next] : (!obj.ref) -> ()
^next(%received: !obj.ref):
  obj.store %stored, %received[@Box::@left] : !obj.ref
  func.return
}
