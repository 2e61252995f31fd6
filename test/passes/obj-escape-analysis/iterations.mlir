// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

// CHECK-LABEL: @old_read_after(
// CHECK: %new = {{.*}}{obj.escape = "local", obj.outlives_iteration
func.func @old_read_after(%n: index, %first: !obj.ref) {
  %c1 = arith.constant 1 : index
  %final = scf.for %i = %c1 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %new = obj.alloc @Box
    %value = obj.load %old[@Box::@value] : i64
    scf.yield %new : !obj.ref
  }
  func.return
}

// Carrying a reference is no use of it. Only the last object is read.

// CHECK-LABEL: @old_never_read(
// CHECK: %new = {{.*}}{obj.escape = "local", obj.dies_in
func.func @old_never_read(%n: index, %first: !obj.ref) -> i64 {
  %c1 = arith.constant 1 : index
  %final = scf.for %i = %c1 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %new = obj.alloc @Box
    scf.yield %new : !obj.ref
  }
  %value = obj.load %final[@Box::@value] : i64
  func.return %value : i64
}

// CHECK-LABEL: @old_read_in_an_earlier_block(
// CHECK: %new = {{.*}}{obj.escape = "local", obj.dies_in
func.func @old_read_in_an_earlier_block(%c: i1, %first: !obj.ref) {
  cf.br ^head(%first : !obj.ref)
^head(%old: !obj.ref):
  %value = obj.load %old[@Box::@value] : i64
  cf.cond_br %c, ^body, ^done
^body:
  %new = obj.alloc @Box
  cf.br ^head(%new : !obj.ref)
^done:
  func.return
}

// CHECK-LABEL: @held_by_containers(
// CHECK: %inner = {{.*}}{obj.escape = "local", obj.dies_in
// CHECK-NEXT: %in_inner = {{.*}}{obj.escape = "local", obj.dies_in
// CHECK-NEXT: %in_outer = {{.*}}{obj.escape = "local", obj.outlives_iteration
// CHECK-NEXT: %in_given = {{.*}}{obj.escape = "caller", obj.outlives_iteration
// CHECK-NEXT: %in_global = {{.*}}{obj.escape = "global", obj.outlives_iteration
func.func @held_by_containers(%c: i1, %given: !obj.ref) {
  %outer = obj.alloc @Box
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    %inner = obj.alloc @Box
    %in_inner = obj.alloc @Box
    %in_outer = obj.alloc @Box
    %in_given = obj.alloc @Box
    %in_global = obj.alloc @Box
    obj.store %in_inner, %inner[@Box::@left] : !obj.ref
    obj.store %in_outer, %outer[@Box::@left] : !obj.ref
    obj.store %in_given, %given[@Box::@left] : !obj.ref
    obj.store_global %in_global, @last : !obj.ref
    scf.yield
  }
  func.return
}

// Returning an object ends the loop, so the op does not run again.

// CHECK-LABEL: @returned_from_the_loop(
// CHECK: %new = {{.*}}{obj.escape = "caller", obj.escapes_in
func.func @returned_from_the_loop(%c: i1) -> !obj.ref {
  cf.br ^loop
^loop:
  %new = obj.alloc @Box
  cf.cond_br %c, ^loop, ^done
^done:
  func.return %new : !obj.ref
}

// CHECK-LABEL: @irreducible(
// CHECK: %kept = {{.*}}{obj.escape = "local", obj.outlives_iteration
// CHECK-NEXT: %dropped = {{.*}}{obj.escape = "local", obj.dies_in
func.func @irreducible(%c: i1, %first: !obj.ref) {
  cf.cond_br %c, ^make(%first : !obj.ref), ^pass(%first : !obj.ref)
^make(%old: !obj.ref):
  %kept = obj.alloc @Box
  %dropped = obj.alloc @Box
  obj.store %old, %dropped[@Box::@left] : !obj.ref
  cf.br ^pass(%kept : !obj.ref)
^pass(%carried: !obj.ref):
  cf.cond_br %c, ^make(%carried : !obj.ref), ^done
^done:
  func.return
}
