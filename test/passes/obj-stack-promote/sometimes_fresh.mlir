// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-stack-promote{max-recursive-frame-bytes=0}' %s | filecheck %s --check-prefix=KEPT
// RUN: xdsl-escape check %s -p obj-optimize --entry evaluate --arg 5

// KEPT-NOT: {{stack|dispatch}}

obj.class @Int { obj.field @v : i64 }
obj.class @Literal {
  obj.field @box : !obj.ref
  obj.method "eval" = @literal_eval
}
obj.class @Twice {
  obj.field @operand : !obj.ref
  obj.method "eval" = @twice_eval
}
obj.global @kept : !obj.ref

func.func private @literal_eval(%self: !obj.ref) -> !obj.ref {
  %box = obj.load %self[@Literal::@box] : !obj.ref
  func.return %box : !obj.ref
}

// CHECK-LABEL: func.func private @twice_eval.in_place(
// CHECK-SAME:      %slot: !obj.ref)
// CHECK:         %[[INNER:.*]] = obj.materialize stack @Int
// CHECK-NEXT:    func.call @eval.dispatch.in_place(%operand, %[[INNER]])
// CHECK:         obj.store %sum, %slot[@Int::@v]
// CHECK-NEXT:    func.return %slot
func.func private @twice_eval(%self: !obj.ref) -> !obj.ref {
  %operand = obj.load %self[@Twice::@operand] : !obj.ref
  %box = obj.invoke "eval"(%operand) : (!obj.ref) -> !obj.ref
  %v = obj.load %box[@Int::@v] : i64
  %sum = arith.addi %v, %v : i64
  %result = obj.materialize @Int(%sum : i64)
  func.return %result : !obj.ref
}

// Five objects of the tree, and the outermost result.
// EXEC: (5) allocates 6
func.func @evaluate(%x: i64) -> i64 {
  %box = obj.materialize @Int(%x : i64)
  %leaf = obj.materialize @Literal(%box : !obj.ref)
  %double = obj.materialize @Twice(%leaf : !obj.ref)
  %fourfold = obj.materialize @Twice(%double : !obj.ref)
  %eightfold = obj.materialize @Twice(%fourfold : !obj.ref)
  obj.store_global %eightfold, @kept : !obj.ref
  %tree = obj.load_global @kept : !obj.ref
  %result = obj.invoke "eval"(%tree) : (!obj.ref) -> !obj.ref
  %v = obj.load %result[@Int::@v] : i64
  func.return %v : i64
}

// Gives null for 0, a published object for 1, and a private one otherwise.
func.func private @box(%n: i64) -> !obj.ref {
  cf.switch %n : i64, [default: ^private, 0: ^none, 1: ^published]
^none:
  %null = obj.null
  func.return %null : !obj.ref
^published:
  %shared = obj.materialize @Int(%n : i64)
  obj.store_global %shared, @kept : !obj.ref
  func.return %shared : !obj.ref
^private:
  %own = obj.materialize @Int(%n : i64)
  func.return %own : !obj.ref
}

// EXEC: (9) allocates 1
func.func @only_the_private_result_fills_the_slot(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %box = func.call @box(%n) : (i64) -> !obj.ref
  %is_box = obj.instance_of %box, @Int
  %sum = scf.if %is_box -> (i64) {
    %less = arith.subi %n, %c1 : i64
    %rest = func.call @only_the_private_result_fills_the_slot(%less) : (i64) -> i64
    %v = obj.load %box[@Int::@v] : i64
    %more = arith.addi %rest, %v : i64
    scf.yield %more : i64
  } else {
    scf.yield %c0 : i64
  }
  func.return %sum : i64
}

// A slot that might end up on the heap could cost an allocation where there was none.
// CHECK-LABEL: func.func @a_result_that_may_escape(
// CHECK-NOT:     stack
// CHECK:         func.call @box(
// EXEC: (3) allocates 3
func.func @a_result_that_may_escape(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %box = func.call @box(%n) : (i64) -> !obj.ref
  %is_box = obj.instance_of %box, @Int
  scf.if %is_box {
    obj.store_global %box, @kept : !obj.ref
    %less = arith.subi %n, %c1 : i64
    %rest = func.call @a_result_that_may_escape(%less) : (i64) -> i64
  }
  func.return %n : i64
}

// Only the next level publishes the result, so it seems private at first.
// CHECK-LABEL: func.func @published_by_the_next_level(
// CHECK-NOT:     stack
// CHECK:         func.call @published_by_the_next_level(
func.func @published_by_the_next_level(%old: !obj.ref, %n: i64) -> !obj.ref {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  obj.store_global %old, @kept : !obj.ref
  %more = arith.cmpi sgt, %n, %c0 : i64
  %result = scf.if %more -> (!obj.ref) {
    %box = obj.materialize @Int(%n : i64)
    %less = arith.subi %n, %c1 : i64
    %inner = func.call @published_by_the_next_level(%box, %less) : (!obj.ref, i64) -> !obj.ref
    scf.yield %box : !obj.ref
  } else {
    %null = obj.null
    scf.yield %null : !obj.ref
  }
  func.return %result : !obj.ref
}

// EXEC: (3) allocates 3
func.func @no_private_result_to_fill_a_slot(%n: i64) -> i64 {
  %null = obj.null
  %box = func.call @published_by_the_next_level(%null, %n) : (!obj.ref, i64) -> !obj.ref
  %v = obj.load %box[@Int::@v] : i64
  func.return %v : i64
}
