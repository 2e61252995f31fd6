// RUN: xdsl-opt %s -p 'obj-partial-sroa{audit=true},obj-verify' | filecheck %s
// RUN: xdsl-escape check %s -p 'obj-partial-sroa{audit=true}' --arg 7 | filecheck %s --check-prefix=SAME
// RUN: not xdsl-escape run %s --entry mistaken --engine interp 2>&1 | filecheck %s --check-prefix=WRONG
// RUN: not xdsl-escape run %s --entry mistaken --engine native 2>&1 | filecheck %s --check-prefix=WRONG

obj.class @Box {
  obj.field @v : i64
  obj.field @other : !obj.ref
}

// Every op stays. A loaded reference is held to the object that the plan takes it for.
// CHECK-LABEL: func.func @main
// CHECK:         %inner = obj.materialize @Box
// CHECK-NEXT:    %outer = obj.materialize @Box
// CHECK-NEXT:    %found = obj.load %outer[@Box::@other]
// CHECK-NEXT:    obj.audit %found, %inner : !obj.ref
// CHECK-NEXT:    %v = obj.load %found[@Box::@v]
// CHECK-NEXT:    obj.audit %v, %x : i64
func.func @main(%x: i64) -> i64 {
  %nil = obj.null
  %inner = obj.materialize @Box(%x, %nil : i64, !obj.ref)
  %outer = obj.materialize @Box(%x, %inner : i64, !obj.ref)
  %found = obj.load %outer[@Box::@other] : !obj.ref
  %v = obj.load %found[@Box::@v] : i64
  func.call @copies_an_undefined_cell() : () -> ()
  func.return %v : i64
}
// SAME: heap_allocations 2 2

// CHECK-LABEL: func.func @copies_an_undefined_cell
// CHECK:         memref.store %zero, %cell[]
// CHECK:         obj.audit %content, %zero : f32
func.func @copies_an_undefined_cell() {
  %cell = memref.alloca() : memref<f32>
  %content = memref.load %cell[] : memref<f32>
  func.return
}

// WRONG: audit.mlir:43:3: error: audit failed: obj-partial-sroa would replace this by a wrong value
func.func @mistaken() {
  %real = arith.constant 0.0 : f64
  %planned = arith.constant -0.0 : f64
  obj.audit %real, %planned : f64
  func.return
}

// REQUIRES: xdsl-0.68
