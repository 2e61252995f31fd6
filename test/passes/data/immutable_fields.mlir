// RUN: xdsl-opt -p obj-forward,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p obj-partial-sroa,obj-forward,obj-verify %s | filecheck %s --check-prefix BUILT

obj.class @Point {
  obj.field immutable @x : i64
  obj.field @y : i64
}
obj.class @Holder { obj.field immutable @item : !obj.ref }
func.func private @unknown(!obj.ref)

// CHECK-LABEL: func.func @across_unknown_code
// CHECK:         func.call @unknown
// CHECK-NEXT:    %later_y = obj.load %p[@Point::@y]
// CHECK-NEXT:    func.return %x, %y, %x, %later_y
func.func @across_unknown_code(%p: !obj.ref) -> (i64, i64, i64, i64) {
  %x = obj.load %p[@Point::@x] : i64
  %y = obj.load %p[@Point::@y] : i64
  func.call @unknown(%p) : (!obj.ref) -> ()
  %later_x = obj.load %p[@Point::@x] : i64
  %later_y = obj.load %p[@Point::@y] : i64
  func.return %x, %y, %later_x, %later_y : i64, i64, i64, i64
}

// CHECK-LABEL: func.func @in_a_loop
// CHECK-NOT:     obj.load
// CHECK:         "test.op"(%v)
func.func @in_a_loop(%p: !obj.ref, %q: !obj.ref, %v: i64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  obj.store %v, %p[@Point::@x] : i64
  obj.store %v, %q[@Point::@x] : i64
  scf.for %i = %c0 to %n step %c1 {
    obj.lock %p
    %x = obj.load %p[@Point::@x] : i64
    "test.op"(%x) : (i64) -> ()
  }
  func.return
}

// The callee may be the constructor.
// CHECK-LABEL: func.func @not_stored_yet
// CHECK:         %x = obj.load
// BUILT-LABEL: func.func @not_stored_yet
// BUILT:         obj.materialize @Point({{.*}}) {obj.provisional}
// BUILT:         %x = obj.load
func.func @not_stored_yet(%c: i1, %y: i64) {
  %p = obj.alloc @Point
  obj.store %y, %p[@Point::@y] : i64
  scf.if %c {
    func.call @unknown(%p) : (!obj.ref) -> ()
    %x = obj.load %p[@Point::@x] : i64
    "test.op"(%x) : (i64) -> ()
  }
  func.return
}

// CHECK-LABEL: func.func @stored_on_one_path
// CHECK:         %x = obj.load
func.func @stored_on_one_path(%c: i1, %v: i64) -> i64 {
  %p = obj.alloc @Point
  scf.if %c { obj.store %v, %p[@Point::@x] : i64 }
  func.call @unknown(%p) : (!obj.ref) -> ()
  %x = obj.load %p[@Point::@x] : i64
  func.return %x : i64
}

// Of what a pass has built, only a value that cannot be the fresh one is final.
// CHECK-LABEL: func.func @materialized
// CHECK:         %early_x = obj.load %early
// CHECK-NEXT:    func.return %v, %early_x, %c7
func.func @materialized(%v: i64) -> (i64, i64, i64) {
  %c7 = arith.constant 7 : i64
  %whole = obj.materialize @Point(%v, %v : i64, i64)
  %early = obj.materialize @Point(%v, %v : i64, i64) {obj.provisional}
  %set = obj.materialize @Point(%c7, %v : i64, i64) {obj.provisional}
  %all = obj.materialize_array [%whole, %early, %set] : !obj.ref
  func.call @unknown(%all) : (!obj.ref) -> ()
  %whole_x = obj.load %whole[@Point::@x] : i64
  %early_x = obj.load %early[@Point::@x] : i64
  %set_x = obj.load %set[@Point::@x] : i64
  func.return %whole_x, %early_x, %set_x : i64, i64, i64
}

// CHECK-LABEL: func.func @loaded_by_a_pass
// CHECK:         %x = obj.load
func.func @loaded_by_a_pass(%p: !obj.ref) -> (i64, i64) {
  %early = obj.load %p[@Point::@x] {obj.provisional} : i64
  func.call @unknown(%p) : (!obj.ref) -> ()
  %x = obj.load %p[@Point::@x] : i64
  func.return %early, %x : i64, i64
}

// The stack pass points a cell at the new place of an object that it moves.
// CHECK-LABEL: func.func @redirected
// CHECK:         %after = obj.load
func.func @redirected(%holder: !obj.ref, %alias: !obj.ref) -> !obj.ref {
  %before = obj.load %holder[@Holder::@item] : !obj.ref
  %moved = obj.heapify %before
  obj.store %moved, %alias[@Holder::@item] {obj.provisional} : !obj.ref
  %after = obj.load %holder[@Holder::@item] : !obj.ref
  func.return %after : !obj.ref
}
