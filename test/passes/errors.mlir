// RUN: xdsl-opt -p obj-optimize,obj-verify %s | xdsl-opt | filecheck %s
// RUN: xdsl-opt -p dce,obj-verify %s | filecheck %s --check-prefix=DCE
// RUN: sed 's/^builtin.module/& attributes {obj.assume_no_errors}/' %s | xdsl-opt -p obj-optimize,obj-verify | filecheck %s --check-prefix=FREE

// FREE-NOT: {{obj.check|obj.require}}

builtin.module {
obj.class @Box {
  obj.field @v : i64
  obj.field @w : i64
  obj.method "get" = @get
}

func.func private @get(%self: !obj.ref) -> i64 {
  %seven = arith.constant 7 : i64
  func.return %seven : i64
}

// The test of the index needs no array.
// CHECK-LABEL: @unused_element(
// CHECK-NOT:   alloc
// CHECK:       %[[OK:.+]] = arith.cmpi ult, %i, %c4
// CHECK-NEXT:  obj.require %[[OK]], "index {} is out of range for length {}"(%i, %c4)
// CHECK-NEXT:  func.return
// DCE-LABEL:   @unused_element(
// DCE:         obj.load_element
func.func @unused_element(%i: index) {
  %c4 = arith.constant 4 : index
  %a = obj.alloc_array %c4 : i64
  %v = obj.load_element %a[%i] : i64
  func.return
}

// CHECK-LABEL: @checked_once(
// CHECK-NEXT:  obj.check %p
// CHECK-NEXT:  func.return
// DCE-LABEL:   @checked_once(
// DCE-NEXT:    obj.load
func.func @checked_once(%p: !obj.ref) {
  %v = obj.load %p[@Box::@v] : i64
  %w = obj.load %p[@Box::@w] : i64
  func.return
}

// CHECK-LABEL: @checked_by_the_front_end(
// CHECK-NOT:   obj.check
// CHECK:       func.return
func.func @checked_by_the_front_end(%p: !obj.ref) {
  %is_box = obj.instance_of %p, @Box
  cf.assert %is_box, "no box"
  %v = obj.load %p[@Box::@v] : i64
  %seven = obj.invoke "get"(%p) : (!obj.ref) -> i64
  func.return
}

// DCE-LABEL:   @cannot_fail(
// DCE-NEXT:    func.return
// CHECK-LABEL: @cannot_fail(
// CHECK-NEXT:  func.return
func.func @cannot_fail() {
  %p = obj.alloc @Box
  %v = obj.load %p[@Box::@v] : i64
  func.return
}

// CHECK-LABEL: @only_target(
// CHECK-NEXT:  obj.check %p is [@Box], "the object has no method
// CHECK-NOT:   {{call|invoke}}
// CHECK:       func.return
func.func @only_target(%p: !obj.ref) -> i64 {
  %seven = obj.invoke "get"(%p) : (!obj.ref) -> i64
  func.return %seven : i64
}

// A host that catches the error can go on to read the cell.
// CHECK-LABEL: @may_fail_between(
// CHECK:       obj.store %x
// FREE-LABEL:  @may_fail_between(
// FREE-NEXT:   obj.store %y
// FREE-NEXT:   func.return
func.func @may_fail_between(%p: !obj.ref, %q: !obj.ref, %x: i64, %y: i64) {
  obj.store %x, %p[@Box::@v] : i64
  %w = obj.load %q[@Box::@w] : i64
  obj.store %y, %p[@Box::@v] : i64
  func.return
}
}
