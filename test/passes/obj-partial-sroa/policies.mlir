// RUN: xdsl-opt -p 'obj-partial-sroa{materialize=anywhere},obj-verify' %s | filecheck %s --check-prefixes CHECK,ANYWHERE
// RUN: xdsl-opt -p 'obj-partial-sroa{materialize=exits},obj-verify' %s | filecheck %s --check-prefixes CHECK,EXITS
// RUN: xdsl-opt -p 'obj-partial-sroa{materialize=never},obj-verify' %s | filecheck %s --check-prefixes CHECK,NEVER
// RUN: not xdsl-opt -p 'obj-partial-sroa{materialize=sometimes}' %s 2>&1 | filecheck %s --check-prefix BAD

// BAD: sometimes{{.*}}'anywhere', 'exits', 'never'

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// Every policy removes an object that never escapes.
// CHECK-LABEL:   @never_escapes(
// CHECK-NEXT:    func.return %x
func.func @never_escapes(%x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Only `never` refuses a side exit.
// CHECK-LABEL:   @escapes_in_an_exit(
// NEVER-NEXT:    obj.materialize
// CHECK-NEXT:    obj.guard
// ANYWHERE-NEXT: obj.materialize
// EXITS-NEXT:    obj.materialize
// CHECK-NEXT:    obj.store_global
func.func @escapes_in_an_exit(%ok: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    obj.store_global %p, @kept : !obj.ref
    obj.exit
  }
  func.return
}

// Only `anywhere` accepts an ordinary branch.
// CHECK-LABEL:   @escapes_in_a_branch(
// NEVER-NEXT:    obj.materialize
// EXITS-NEXT:    obj.materialize
// CHECK-NEXT:    scf.if
// ANYWHERE-NEXT: obj.materialize
// CHECK-NEXT:    obj.store_global
func.func @escapes_in_a_branch(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// A refusal covers what the object holds, and not what holds it.
// CHECK-LABEL:   @refusal_spreads_inwards(
// ANYWHERE-NEXT: scf.if
// CHECK-NEXT:    %inner = obj.materialize
// CHECK-NEXT:    %middle = obj.materialize
// NEVER-NEXT:    scf.if
// EXITS-NEXT:    scf.if
// CHECK-NEXT:    obj.store_global
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %x
func.func @refusal_spreads_inwards(%c: i1, %x: i64) -> i64 {
  %inner = obj.materialize @Box(%x : i64)
  %middle = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  %outer = obj.materialize @Node(%x, %middle : i64, !obj.ref)
  scf.if %c {
    obj.store_global %middle, @kept : !obj.ref
  }
  %v = obj.load %outer[@Node::@n] : i64
  func.return %v : i64
}
