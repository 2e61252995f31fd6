// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

// Running the pass again replaces its attributes.
// RUN: xdsl-opt -p obj-escape-analysis,obj-escape-analysis %s | filecheck %s

// Blocks are numbered in the order of the text, from 0 in each function.

// CHECK-LABEL: @in_blocks(
// CHECK-NEXT: {obj.escape = "global", obj.escapes_in = array<i64: 1>, obj.dies_in = array<i64: 2>}
func.func @in_blocks(%c: i1) {
  %box = obj.alloc @Box
  cf.cond_br %c, ^publish, ^read
^publish:
  obj.store_global %box, @last : !obj.ref
  func.return
^read:
  %value = obj.load %box[@Box::@value] : i64
  func.return
}

// CHECK-LABEL: @in_regions(
// CHECK-NEXT: {obj.escape = "global", obj.escapes_in = array<i64: 1>, obj.dies_in = array<i64: 2>}
func.func @in_regions(%c: i1) {
  %box = obj.alloc @Box
  scf.if %c {
    obj.store_global %box, @last : !obj.ref
  } else {
    %value = obj.load %box[@Box::@value] : i64
  }
  func.return
}

// CHECK-LABEL: @at_an_exit(
// CHECK-NEXT: {obj.escape = "caller", obj.escapes_in = array<i64: 1>, obj.dies_in = array<i64: 0>}
func.func @at_an_exit(%c: i1, %given: !obj.ref) -> !obj.ref {
  %box = obj.alloc @Box
  obj.guard %c else {
    obj.exit %box : !obj.ref
  }
  func.return %given : !obj.ref
}

// CHECK-LABEL: @on_every_path(
// CHECK-NEXT: {obj.escape = "global", obj.escapes_in = array<i64: 0>}
func.func @on_every_path() {
  %box = obj.alloc @Box
  obj.store_global %box, @last : !obj.ref
  func.return
}

// A content escapes with its container, and not at the store that came before.

// CHECK-LABEL: @with_its_container(
// CHECK-NEXT: {obj.escape = "global", obj.escapes_in = array<i64: 1>, obj.dies_in = array<i64: 2>}
func.func @with_its_container(%c: i1) {
  %content = obj.alloc @Box
  %container = obj.alloc @Box
  obj.store %content, %container[@Box::@left] : !obj.ref
  cf.cond_br %c, ^publish, ^drop
^publish:
  obj.store_global %container, @last : !obj.ref
  func.return
^drop:
  func.return
}

// CHECK-LABEL: @stale_verdict(
// CHECK-NEXT: {obj.escape = "local", obj.dies_in = array<i64: 0>}
func.func @stale_verdict() {
  %box = obj.alloc @Box {obj.escape = "global", obj.outlives_iteration}
  func.return
}
