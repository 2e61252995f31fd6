// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

// CHECK-LABEL: obj.class @Add
// CHECK-NOT:   "describe"
// CHECK-LABEL: obj.class @Negate
obj.class @Add {
  obj.method "apply" = @add
  obj.method "describe" = @describe
}
obj.class @Negate { obj.method "apply" = @negate }
obj.class @Unused { obj.method "apply" = @never_made }
obj.class @Lent { obj.method "apply" = @lent }
obj.class @Task {
  obj.field @first : !obj.ref
  obj.field @second : !obj.ref
}
obj.global @task : !obj.ref

// No invoke reaches these two.
// CHECK-NOT: @describe
// CHECK-NOT: @never_made
func.func private @describe(%self: !obj.ref) -> i64 {
  %one = arith.constant 1 : i64
  func.return %one : i64
}
func.func private @never_made(%self: !obj.ref, %x: i64) -> i64 {
  func.return %x : i64
}
func.func private @add(%self: !obj.ref, %x: i64) -> i64 attributes {no_inline} {
  %y = arith.addi %x, %x : i64
  func.return %y : i64
}
func.func private @negate(%self: !obj.ref, %x: i64) -> i64 attributes {no_inline} {
  %zero = arith.constant 0 : i64
  %y = arith.subi %zero, %x : i64
  func.return %y : i64
}

// A caller outside may hand this object back.
// CHECK: func.func private @lent(
func.func private @lent(%self: !obj.ref, %x: i64) -> i64 attributes {no_inline} {
  func.return %x : i64
}
func.func @lend() -> !obj.ref {
  %lent = obj.alloc @Lent
  func.return %lent : !obj.ref
}

func.func private @prepare() attributes {no_inline} {
  %add = obj.alloc @Add
  %negate = obj.alloc @Negate
  %task = obj.materialize @Task(%add, %negate : !obj.ref, !obj.ref)
  obj.store_global %task, @task : !obj.ref
  func.return
}

// Each field holds one class, though four have the method.
// CHECK-LABEL: @through_fields(
// CHECK-NOT:   obj.instance_of
// CHECK:       func.call @add(
// CHECK-NOT:   obj.instance_of
// CHECK:       func.call @negate(
// EXEC: (4) allocates 3
func.func @through_fields(%x: i64) -> i64 {
  func.call @prepare() : () -> ()
  %task = obj.load_global @task : !obj.ref
  %first = obj.load %task[@Task::@first] : !obj.ref
  %second = obj.load %task[@Task::@second] : !obj.ref
  %y = obj.invoke "apply"(%first, %x) : (!obj.ref, i64) -> i64
  %z = obj.invoke "apply"(%second, %y) : (!obj.ref, i64) -> i64
  func.return %z : i64
}
