// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref

// Moving the allocation down to the return would save nothing.
// CHECK-LABEL: @returned(
// CHECK-NEXT:  %p = obj.alloc @Box
// CHECK-NEXT:  obj.store %x, %p[@Box::@v]
// CHECK-NEXT:  func.return %p
func.func @returned(%x: i64) -> !obj.ref {
  %p = obj.alloc @Box
  obj.store %x, %p[@Box::@v] : i64
  func.return %p : !obj.ref
}

// A copy in each arm would only grow the code.
// CHECK-LABEL: @both_arms(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    obj.store_global %p, @kept
// CHECK-NEXT:  } else {
// CHECK-NEXT:    "test.op"(%p)
func.func @both_arms(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  } else {
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}

// With one arm that does not need it, it moves.
// CHECK-LABEL: @one_arm(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    obj.store_global %p, @kept
func.func @one_arm(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  func.return
}

// Saving it in a side exit alone is not worth two copies.
// CHECK-LABEL: @all_warm_paths(
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.guard %ok else {
// CHECK-NEXT:    obj.exit
// CHECK-NEXT:  }
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    obj.store_global %p, @kept
// CHECK-NEXT:  } else {
// CHECK-NEXT:    "test.op"(%p)
func.func @all_warm_paths(%ok: i1, %c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    obj.exit
  }
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  } else {
    "test.op"(%p) : (!obj.ref) -> ()
  }
  func.return
}

// It is worth one, which is no growth.
// CHECK-LABEL: @one_warm_path(
// CHECK-NEXT:  obj.guard %ok else {
// CHECK-NEXT:    obj.exit
// CHECK-NEXT:  }
// CHECK-NEXT:  %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  obj.store_global %p, @kept
// CHECK-NEXT:  func.return
func.func @one_warm_path(%ok: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    obj.exit
  }
  obj.store_global %p, @kept : !obj.ref
  func.return
}
