// RUN: xdsl-opt -p 'obj-stack-promote{max-object-bytes=200 max-frame-bytes=300},obj-stack-promote{max-object-bytes=200 max-frame-bytes=300},obj-verify' %s | filecheck %s

func.func private @lent(!obj.ref) attributes {obj.no_capture = array<i64: 0>, obj.no_callback}

// CHECK-LABEL: @one_object(
// CHECK:       %fits = obj.alloc_array stack %c23
// CHECK-NEXT:  %large = obj.alloc_array %c24
func.func @one_object() {
  %c23 = arith.constant 23 : index
  %c24 = arith.constant 24 : index
  %fits = obj.alloc_array %c23 : i64
  %large = obj.alloc_array %c24 : i64
  func.return
}

// CHECK-LABEL: @lives_overlap(
// CHECK:       %a = obj.alloc_array stack
// CHECK-NEXT:  %b = obj.alloc_array %c20
func.func @lives_overlap() {
  %c20 = arith.constant 20 : index
  %a = obj.alloc_array %c20 : i64
  %b = obj.alloc_array %c20 : i64
  func.call @lent(%a) : (!obj.ref) -> ()
  func.call @lent(%b) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @lives_apart() {
// CHECK:       %a = obj.alloc_array stack
// CHECK:       %b = obj.alloc_array stack
func.func @lives_apart() {
  %c20 = arith.constant 20 : index
  %a = obj.alloc_array %c20 : i64
  func.call @lent(%a) : (!obj.ref) -> ()
  %b = obj.alloc_array %c20 : i64
  func.call @lent(%b) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @recursive(
// CHECK:       %small = obj.alloc_array stack
// CHECK-NEXT:  %large = obj.alloc_array %c20
func.func @recursive() {
  %c2 = arith.constant 2 : index
  %c20 = arith.constant 20 : index
  %small = obj.alloc_array %c2 : i64
  %large = obj.alloc_array %c20 : i64
  func.call @recursive() : () -> ()
  func.call @lent(%small) : (!obj.ref) -> ()
  func.return
}

// A second run gives the fallback no slot of its own.
// CHECK-LABEL: @bounded_once(
// CHECK:       stack(200)
// CHECK-NOT:   stack
func.func @bounded_once(%n: index) {
  %a = obj.alloc_array %n : i64
  func.return
}

// LLVM must not inline a large frame into a cycle, even through another function.
// CHECK-LABEL: @large_helper() attributes {no_inline} {
// CHECK:       obj.alloc_array stack
func.func private @large_helper() {
  %c20 = arith.constant 20 : index
  %a = obj.alloc_array %c20 : i64
  func.return
}

// CHECK-LABEL: @small_helper() {
// CHECK:       obj.alloc_array stack
func.func private @small_helper() {
  %c2 = arith.constant 2 : index
  %a = obj.alloc_array %c2 : i64
  func.call @large_helper() : () -> ()
  func.return
}

// CHECK-LABEL: @with_helpers() {
func.func @with_helpers() {
  func.call @with_helpers() : () -> ()
  func.call @small_helper() : () -> ()
  func.return
}
