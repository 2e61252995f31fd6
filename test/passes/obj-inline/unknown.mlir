// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s

func.func private @checked(%ok: i1, %x: i64) -> i64 {
  obj.guard %ok else {
    obj.exit %x : i64
  }
  %doubled = arith.addi %x, %x : i64
  func.return %doubled : i64
}

// CHECK-LABEL: @guard_inside_an_unknown_op(
// CHECK-NEXT:  "test.op"() ({
// CHECK-NEXT:    %y = obj.scope -> i64 {
// CHECK:         "test.termop"(%y)
func.func @guard_inside_an_unknown_op(%ok: i1, %x: i64) {
  "test.op"() ({
    %y = func.call @checked(%ok, %x) : (i1, i64) -> i64
    "test.termop"(%y) : (i64) -> ()
  }) : () -> ()
  func.return
}

// CHECK-LABEL: @region_not_in_ssa_form(
// CHECK:       func.call @checked(%ok, %y)
func.func @region_not_in_ssa_form(%ok: i1) {
  "test.op"() ({
    %y = func.call @checked(%ok, %y) : (i1, i64) -> i64
    "test.termop"(%y) : (i64) -> ()
  }) : () -> ()
  func.return
}

func.func private @leaves_strangely(%c: i1) {
  cf.cond_br %c, ^strange, ^plain
^strange:
  "test.termop"() : () -> ()
^plain:
  func.return
}
func.func private @external()

// CHECK-LABEL: @unknown_callees(
// CHECK-NEXT:  func.call @leaves_strangely
// CHECK-NEXT:  func.call @external
func.func @unknown_callees(%c: i1) {
  func.call @leaves_strangely(%c) : (i1) -> ()
  func.call @external() : () -> ()
  func.return
}

// CHECK:       func.func private @named_by_an_unknown_op(
// CHECK-NEXT:  "test.op"() {kept}
// CHECK-NOT:   @unused
// CHECK-LABEL: func.func @called_and_public(
// CHECK-NEXT:  "test.op"() {public}
// CHECK-LABEL: @other_uses(
// CHECK-NEXT:  "test.op"() {kept}
// CHECK-NEXT:  "test.op"() {public}
func.func private @named_by_an_unknown_op() {
  "test.op"() {kept} : () -> ()
  func.return
}
func.func private @unused() {
  func.call @unused() : () -> ()
  func.return
}
func.func @called_and_public() {
  "test.op"() {public} : () -> ()
  func.return
}
func.func @other_uses() {
  func.call @named_by_an_unknown_op() : () -> ()
  func.call @called_and_public() : () -> ()
  "test.op"() {callback = @named_by_an_unknown_op} : () -> ()
  func.return
}

// A name means the function of the nearest module.
// CHECK:       builtin.module @inner {
// CHECK:       @caller(
// CHECK-NEXT:  "test.op"() {inner}
builtin.module @inner {
  func.func private @called_and_public() {
    "test.op"() {inner} : () -> ()
    func.return
  }
  func.func @caller() {
    func.call @called_and_public() : () -> ()
    func.return
  }
}
