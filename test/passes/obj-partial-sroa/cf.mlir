// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.global @kept : !obj.ref

// Only the field that differs between the arms becomes a block argument.
// CHECK-LABEL: @diamond(
// CHECK-NEXT:  cf.cond_br %c, ^write, ^join(%x : i64)
// CHECK-NEXT:  ^write:
// CHECK-NEXT:  cf.br ^join(%y : i64)
// CHECK-NEXT:  ^join(%p_y: i64):
// CHECK-NEXT:  func.return %x, %p_y
func.func @diamond(%c: i1, %x: i64, %y: i64) -> (i64, i64) {
  %p = obj.materialize @Point(%x, %x : i64, i64)
  cf.cond_br %c, ^write, ^join
^write:
  obj.store %y, %p[@Point::@y] : i64
  cf.br ^join
^join:
  %a = obj.load %p[@Point::@x] : i64
  %b = obj.load %p[@Point::@y] : i64
  func.return %a, %b : i64, i64
}

// The allocation sinks into the block that needs it, with the fields as they are there.
// CHECK-LABEL: @sunk(
// CHECK-NEXT:  cf.cond_br %c, ^escape, ^local
// CHECK-NEXT:  ^escape:
// CHECK-NEXT:  %p = obj.materialize @Box(%y : i64)
// CHECK-NEXT:  obj.store_global %p, @kept
// CHECK-NEXT:  func.return %y
// CHECK-NEXT:  ^local:
// CHECK-NEXT:  func.return %x
func.func @sunk(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  cf.cond_br %c, ^escape, ^local
^escape:
  obj.store %y, %p[@Box::@v] : i64
  obj.store_global %p, @kept : !obj.ref
  func.return %y : i64
^local:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Two edges to one block each carry their own object.
// CHECK-LABEL: @twin_edges(
// CHECK-NEXT:  cf.cond_br %c, ^join(%x : i64), ^join(%y : i64)
// CHECK-NEXT:  ^join(%a_v: i64):
// CHECK-NEXT:  func.return %a_v
func.func @twin_edges(%c: i1, %x: i64, %y: i64) -> i64 {
  %a = obj.materialize @Box(%x : i64)
  %b = obj.materialize @Box(%y : i64)
  cf.cond_br %c, ^join(%a : !obj.ref), ^join(%b : !obj.ref)
^join(%p: !obj.ref):
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Each case of a switch has its own operands, here beside one that was there before.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 0
// EXEC: (2, 10, 20) allocates 1
// EXEC: (3, 10, 20) allocates 0
// CHECK-LABEL: @switch(
// CHECK-NEXT:  cf.switch %k : i32, [
// CHECK-NEXT:    default: ^join(%x, %x : i64, i64),
// CHECK-NEXT:    0: ^join(%x, %y : i64, i64),
// CHECK-NEXT:    1: ^join(%y, %y : i64, i64),
// CHECK-NEXT:    2: ^escape
// CHECK-NEXT:  ]
// CHECK-NEXT:  ^escape:
// CHECK-NEXT:  %a = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.store_global %a, @kept
// CHECK-NEXT:  func.return %x
// CHECK-NEXT:  ^join(%extra: i64, %a_v: i64):
// CHECK-NEXT:  %sum = arith.addi %a_v, %extra
// CHECK-NEXT:  func.return %sum
func.func @switch(%k: i32, %x: i64, %y: i64) -> i64 {
  %a = obj.materialize @Box(%x : i64)
  %b = obj.materialize @Box(%y : i64)
  cf.switch %k : i32, [
    default: ^join(%a, %x : !obj.ref, i64),
    0: ^join(%b, %x : !obj.ref, i64),
    1: ^join(%b, %y : !obj.ref, i64),
    2: ^escape
  ]
^escape:
  obj.store_global %a, @kept : !obj.ref
  func.return %x : i64
^join(%p: !obj.ref, %extra: i64):
  %v = obj.load %p[@Box::@v] : i64
  %sum = arith.addi %v, %extra : i64
  func.return %sum : i64
}

// A loop with two entries has no header, and needs none.
// EXEC: (0, 3, 100) allocates 0
// EXEC: (1, 3, 100) allocates 0
// CHECK-LABEL: @irreducible(
// CHECK-NEXT:  cf.cond_br %c, ^add(%x : i64), ^double(%x : i64)
// CHECK-NEXT:  ^add(%p_v: i64):
// CHECK-NEXT:  %sum = arith.addi %p_v, %x
// CHECK-NEXT:  cf.br ^double(%sum : i64)
// CHECK-NEXT:  ^double(%p_v_1: i64):
// CHECK-NEXT:  %twice = arith.addi %p_v_1, %p_v_1
// CHECK-NEXT:  %more = arith.cmpi slt, %twice, %limit
// CHECK-NEXT:  cf.cond_br %more, ^add(%twice : i64), ^done
// CHECK-NEXT:  ^done:
// CHECK-NEXT:  func.return %twice
func.func @irreducible(%c: i1, %x: i64, %limit: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  cf.cond_br %c, ^add, ^double
^add:
  %a = obj.load %p[@Box::@v] : i64
  %sum = arith.addi %a, %x : i64
  obj.store %sum, %p[@Box::@v] : i64
  cf.br ^double
^double:
  %b = obj.load %p[@Box::@v] : i64
  %twice = arith.addi %b, %b : i64
  obj.store %twice, %p[@Box::@v] : i64
  %more = arith.cmpi slt, %twice, %limit : i64
  cf.cond_br %more, ^add, ^done
^done:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Blocks need not be listed in the order in which they run.
// CHECK-LABEL: @listed_backwards(
// CHECK-NEXT:  cf.br ^make
// CHECK-NEXT:  ^use:
// CHECK-NEXT:  func.return %x
// CHECK-NEXT:  ^make:
// CHECK-NEXT:  cf.br ^use
func.func @listed_backwards(%x: i64) -> i64 {
  cf.br ^make
^use:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
^make:
  %p = obj.materialize @Box(%x : i64)
  cf.br ^use
}

// An escape that cannot be reached is no escape.
// CHECK-LABEL: @unreachable_escape(
// CHECK-NEXT:  cf.br ^join
// CHECK-NEXT:  ^join:
// CHECK-NEXT:  func.return %x
func.func @unreachable_escape(%x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  cf.br ^join
^dead:
  obj.store_global %p, @kept : !obj.ref
  cf.br ^join
^join:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A loop with no way out is still a loop.
// CHECK-LABEL: @endless(
// CHECK-NEXT:  cf.br ^loop(%x : i64)
// CHECK-NEXT:  ^loop(%p_v: i64):
// CHECK-NEXT:  %next = "test.op"(%p_v)
// CHECK-NEXT:  cf.br ^loop(%next : i64)
func.func @endless(%x: i64) {
  %p = obj.materialize @Box(%x : i64)
  cf.br ^loop
^loop:
  %v = obj.load %p[@Box::@v] : i64
  %next = "test.op"(%v) : (i64) -> i64
  obj.store %next, %p[@Box::@v] : i64
  cf.br ^loop
}
