// RUN: xdsl-opt -p obj-elide-locks,obj-verify,obj-inline,obj-elide-locks,obj-verify %s | filecheck %s

obj.class @Leaf {
  obj.field @v : i64
  obj.method "sum" = @leaf_sum
}
obj.class @Fork {
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
  obj.method "sum" = @fork_sum
}
obj.global @last : !obj.ref

func.func private @leaf_sum(%self: !obj.ref) -> i64 {
  obj.lock %self
  %v = obj.load %self[@Leaf::@v] : i64
  obj.unlock %self
  func.return %v : i64
}

// The method keeps its lock. Its copy calls itself, so no depth of tree is left to the method.
// CHECK-LABEL: func.func private @fork_sum(
// CHECK-NEXT:  obj.lock %self
// CHECK-LABEL: func.func private @fork_sum.unlocked(
// CHECK-NOT:   obj.lock
// CHECK:       func.call @fork_sum.unlocked(
// CHECK-NOT:   obj.lock
// CHECK:       func.return
func.func private @fork_sum(%self: !obj.ref) -> i64 {
  obj.lock %self
  %left = obj.load %self[@Fork::@left] : !obj.ref
  %right = obj.load %self[@Fork::@right] : !obj.ref
  %a = obj.invoke "sum"(%left) : (!obj.ref) -> i64
  %b = obj.invoke "sum"(%right) : (!obj.ref) -> i64
  obj.unlock %self
  %sum = arith.addi %a, %b : i64
  func.return %sum : i64
}

func.func private @grow(%leaf: !obj.ref, %n: index) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tree = scf.for %i = %c0 to %n step %c1 iter_args(%below = %leaf) -> (!obj.ref) {
    %fork = obj.materialize @Fork(%below, %leaf : !obj.ref, !obj.ref)
    scf.yield %fork : !obj.ref
  }
  func.return %tree : !obj.ref
}

// EXEC: (5, 0) allocates 1, locks 0
// EXEC: (5, 30) allocates 31, locks 0
func.func @private_tree(%x: i64, %n: index) -> i64 {
  %leaf = obj.materialize @Leaf(%x : i64)
  %tree = func.call @grow(%leaf, %n) : (!obj.ref, index) -> !obj.ref
  %sum = obj.invoke "sum"(%tree) : (!obj.ref) -> i64
  func.return %sum : i64
}

// EXEC: (5, 30) allocates 31, locks 61
func.func @shared_tree(%x: i64, %n: index) -> i64 {
  %leaf = obj.materialize @Leaf(%x : i64)
  %tree = func.call @grow(%leaf, %n) : (!obj.ref, index) -> !obj.ref
  obj.store_global %tree, @last : !obj.ref
  %sum = obj.invoke "sum"(%tree) : (!obj.ref) -> i64
  func.return %sum : i64
}

// The fork is private, and the leaf is not.
// EXEC: (5) allocates 2, locks 2
func.func @shared_leaf(%x: i64) -> i64 {
  %leaf = obj.materialize @Leaf(%x : i64)
  obj.store_global %leaf, @last : !obj.ref
  %tree = obj.materialize @Fork(%leaf, %leaf : !obj.ref, !obj.ref)
  %sum = obj.invoke "sum"(%tree) : (!obj.ref) -> i64
  func.return %sum : i64
}

// EXEC: (5) allocates 1, locks 1
func.func @held_already(%x: i64) -> i64 {
  %leaf = obj.materialize @Leaf(%x : i64)
  obj.store_global %leaf, @last : !obj.ref
  %any = obj.load_global @last : !obj.ref
  obj.lock %any
  %sum = obj.invoke "sum"(%any) : (!obj.ref) -> i64
  obj.unlock %any
  func.return %sum : i64
}
