// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s --check-prefixes CHECK,TAGS
// RUN: xdsl-opt -p 'obj-partial-sroa{maybe-virtual=false},obj-verify' %s | filecheck %s --check-prefixes CHECK,PLAIN
// RUN: xdsl-opt -p 'obj-partial-sroa{max-growth=0},obj-verify' %s | filecheck %s --check-prefixes CHECK,PLAIN
// RUN: not xdsl-opt -p 'obj-partial-sroa{max-growth=-1}' %s 2>&1 | filecheck %s --check-prefix BAD

// BAD: obj-partial-sroa: max-{{cells|growth}} cannot be negative

obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref

// Without tags, or without room for them, an object that is used after a rare escape is allocated.
// CHECK-LABEL: @used_after(
// PLAIN-NEXT:  obj.materialize
// PLAIN-NEXT:  scf.if %c {
// PLAIN-NOT:   scf.if
// TAGS-NOT:    obj.materialize
// TAGS:        scf.if %c -> (i1, !obj.ref)
// TAGS-NEXT:   obj.materialize
// CHECK:       func.return
func.func @used_after(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  obj.store %y, %p[@Box::@v] : i64
  "test.op"() : () -> ()
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// One that is not used again needs no tag and no room.
// CHECK-LABEL: @not_used_after(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    obj.store_global %p, @kept
func.func @not_used_after(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}
