// RUN: xdsl-opt -p obj-inline,obj-partial-sroa,obj-simplify,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-inline{max-recursion=1},obj-verify' %s | xdsl-opt -p 'obj-inline{max-recursion=1},obj-verify' | filecheck %s --check-prefix=SHALLOW

obj.class @Leaf {
  obj.field @v : i64
  obj.method "value" = @leaf_value
}
obj.class @Double {
  obj.field @inner : !obj.ref
  obj.method "value" = @double_value
}

func.func private @leaf_value(%self: !obj.ref) -> i64 {
  %v = obj.load %self[@Leaf::@v] : i64
  func.return %v : i64
}

// Class tests here would make it call itself, and it could then never be inlined.
// CHECK-LABEL: @double_value(
// CHECK:       obj.invoke "value"
func.func private @double_value(%self: !obj.ref) -> i64 {
  %inner = obj.load %self[@Double::@inner] : !obj.ref
  %v = obj.invoke "value"(%inner) : (!obj.ref) -> i64
  %doubled = arith.addi %v, %v : i64
  func.return %doubled : i64
}

// CHECK-LABEL:   @fixed_nest(
// CHECK-NEXT:    arith.addi %x, %x
// CHECK-NEXT:    arith.addi
// CHECK-NEXT:    func.return
// SHALLOW-LABEL: @fixed_nest(
// SHALLOW:       func.call @double_value(%inner) {obj.inline_depth = 1 : i64}
// EXEC: (3) allocates 0
func.func @fixed_nest(%x: i64) -> i64 {
  %leaf = obj.materialize @Leaf(%x : i64)
  %once = obj.materialize @Double(%leaf : !obj.ref)
  %twice = obj.materialize @Double(%once : !obj.ref)
  %v = obj.invoke "value"(%twice) : (!obj.ref) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @growing_nest(
// CHECK-NOT:   arith.addi
// CHECK:       func.call @double_value(
// EXEC: (4) allocates 4
func.func @growing_nest(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %leaf = obj.materialize @Leaf(%n : i64)
  %top = scf.for %i = %c1 to %n step %c1 iter_args(%below = %leaf) -> (!obj.ref) : i64 {
    %next = obj.materialize @Double(%below : !obj.ref)
    scf.yield %next : !obj.ref
  }
  %v = obj.invoke "value"(%top) : (!obj.ref) -> i64
  func.return %v : i64
}

// Of a cycle of plain calls, one function stays, and takes in the others.
// CHECK-LABEL: @count_down(
// CHECK-NOT:   obj.materialize
// CHECK:       func.call @count_down(
// CHECK-NOT:   @step
func.func private @count_down(%n: i64) {
  %c0 = arith.constant 0 : i64
  %more = arith.cmpi sgt, %n, %c0 : i64
  scf.if %more {
    %state = obj.materialize @Leaf(%n : i64)
    func.call @step(%state) : (!obj.ref) -> ()
  }
  func.return
}
func.func private @step(%state: !obj.ref) {
  %c1 = arith.constant 1 : i64
  %n = obj.load %state[@Leaf::@v] : i64
  printf.print_format "{}\n", %n : i64
  %less = arith.subi %n, %c1 : i64
  func.call @count_down(%less) : (i64) -> ()
  func.return
}

// CHECK-LABEL: @plain_cycle(
// CHECK-NEXT:  func.call @count_down(%n)
// EXEC: (3) allocates 0
func.func @plain_cycle(%n: i64) {
  func.call @count_down(%n) : (i64) -> ()
  func.return
}
