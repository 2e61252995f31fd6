// RUN: xdsl-opt -p obj-flatten-calls,obj-verify,obj-partial-sroa,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-flatten-calls{max-growth=0}' %s | filecheck %s --check-prefix=KEPT
// RUN: sed 's/^module/module attributes {obj.open_world}/' %s | xdsl-opt -p obj-flatten-calls | filecheck %s --check-prefix=KEPT

// KEPT-NOT: dispatch

module {
obj.class @Int { obj.field @v : i64 }
obj.class @Variable {
  obj.method "eval" = @variable_eval
  obj.method "keep" = @variable_eval
}
obj.class @Parameter extends @Variable {}
obj.class @Twice {
  obj.field @operand : !obj.ref
  obj.method "eval" = @twice_eval
  obj.method "keep" = @publish
}
obj.class @Brackets {
  obj.field @operand : !obj.ref
  obj.method "eval" = @brackets_eval
}
obj.global @tree : !obj.ref
obj.global @kept : !obj.ref

func.func private @variable_eval(%self: !obj.ref, %x: i64) -> !obj.ref {
  %result = obj.materialize @Int(%x : i64)
  func.return %result : !obj.ref
}

// Only two classes reach the operand of a @Twice, and the last needs no test.
// CHECK-LABEL: func.func private @eval.dispatch(%{{.*}}: !obj.ref, %{{.*}}: i64) -> i64
// CHECK:         obj.instance_of exact %{{.*}}, @Parameter
// CHECK:         func.call @variable_eval.flat(
// CHECK-NOT:     obj.instance_of
// CHECK:         func.call @brackets_eval.flat(

func.func private @twice_eval(%self: !obj.ref, %x: i64) -> !obj.ref {
  %operand = obj.load %self[@Twice::@operand] : !obj.ref
  %box = obj.invoke "eval"(%operand, %x) : (!obj.ref, i64) -> !obj.ref
  %v = obj.load %box[@Int::@v] : i64
  %sum = arith.addi %v, %v : i64
  %result = obj.materialize @Int(%sum : i64)
  func.return %result : !obj.ref
}

func.func private @brackets_eval(%self: !obj.ref, %x: i64) -> !obj.ref {
  %operand = obj.load %self[@Brackets::@operand] : !obj.ref
  %result = obj.invoke "eval"(%operand, %x) : (!obj.ref, i64) -> !obj.ref
  func.return %result : !obj.ref
}

func.func private @publish(%self: !obj.ref, %x: i64) -> !obj.ref {
  %result = obj.materialize @Int(%x : i64)
  obj.store_global %result, @kept : !obj.ref
  func.return %result : !obj.ref
}

func.func private @parse() -> !obj.ref {
  %leaf = obj.alloc @Parameter
  %inner = obj.materialize @Twice(%leaf : !obj.ref)
  %brackets = obj.materialize @Brackets(%inner : !obj.ref)
  %outer = obj.materialize @Twice(%brackets : !obj.ref)
  obj.store_global %outer, @tree : !obj.ref
  %tree = obj.load_global @tree : !obj.ref
  func.return %tree : !obj.ref
}

// Only the four nodes are allocated.
// EXEC: (5) allocates 4
func.func @evaluate(%x: i64) -> i64 {
  %tree = func.call @parse() : () -> !obj.ref
  %box = obj.invoke "eval"(%tree, %x) : (!obj.ref, i64) -> !obj.ref
  %v = obj.load %box[@Int::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: func.func @one_target_keeps_its_result
// CHECK:         obj.invoke "keep"
// EXEC: (5) allocates 5
func.func @one_target_keeps_its_result(%x: i64) -> i1 {
  %tree = func.call @parse() : () -> !obj.ref
  %box = obj.invoke "keep"(%tree, %x) : (!obj.ref, i64) -> !obj.ref
  %kept = obj.load_global @kept : !obj.ref
  %same = obj.same %box, %kept
  func.return %same : i1
}
}
