// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

// CHECK-LABEL: @optional(
// CHECK-SAME: {obj.fresh_results = array<i64: 0>, obj.effects = "none"}
func.func private @optional(%c: i1, %x: i64) -> !obj.ref {
  obj.guard %c else {
    %null = obj.null
    obj.exit %null : !obj.ref
  }
  %new = obj.alloc @Box
  obj.store %x, %new[@Box::@value] : i64
  func.return %new : !obj.ref
}

// CHECK-LABEL: @passed_on(
// CHECK-SAME: {obj.fresh_results = array<i64: 0>, obj.effects = "none"}
func.func @passed_on(%c: i1, %x: i64) -> !obj.ref {
  %made = func.call @optional(%c, %x) : (i1, i64) -> !obj.ref
  func.return %made : !obj.ref
}

// CHECK-LABEL: @new_or_given(
// CHECK-SAME: {obj.arguments = ["1: to result 0"], obj.effects = "none"}
func.func @new_or_given(%c: i1, %given: !obj.ref) -> !obj.ref {
  %new = obj.alloc @Box
  %either = arith.select %c, %new, %given : !obj.ref
  func.return %either : !obj.ref
}

// CHECK-LABEL: @also_published(
// CHECK-SAME: {obj.effects = "write"}
func.func @also_published() -> !obj.ref {
  %new = obj.alloc @Box
  obj.store_global %new, @last : !obj.ref
  func.return %new : !obj.ref
}

// CHECK-LABEL: @also_stored(
// CHECK-SAME: {obj.arguments = ["0: write"], obj.effects = "write"}
func.func @also_stored(%given: !obj.ref) -> !obj.ref {
  %new = obj.alloc @Box
  obj.store %new, %given[@Box::@left] : !obj.ref
  func.return %new : !obj.ref
}

// CHECK-LABEL: @two_objects(
// CHECK-SAME: {obj.fresh_results = array<i64: 0, 1>, obj.effects = "none"}
func.func @two_objects() -> (!obj.ref, !obj.ref) {
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  func.return %a, %b : !obj.ref, !obj.ref
}

// CHECK-LABEL: @one_object_twice(
// CHECK-SAME: {obj.effects = "none"}
func.func @one_object_twice() -> (!obj.ref, !obj.ref) {
  %a = obj.alloc @Box
  func.return %a, %a : !obj.ref, !obj.ref
}

// CHECK-LABEL: @one_holds_the_other(
// CHECK-SAME: {obj.fresh_results = array<i64: 0>, obj.effects = "none"}
func.func @one_holds_the_other() -> (!obj.ref, !obj.ref) {
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  obj.store %b, %a[@Box::@left] : !obj.ref
  func.return %a, %b : !obj.ref, !obj.ref
}
