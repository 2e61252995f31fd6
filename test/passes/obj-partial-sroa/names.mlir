// RUN: xdsl-opt --print-debuginfo -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.global @kept : !obj.ref

// A field's value is named after the object and the field. A rebuilt op keeps all that it had.
// CHECK-LABEL: @rebuilt_op(
// CHECK-NEXT:  %chosen, %cursor_y = scf.if
// CHECK-NEXT:    scf.yield %x, %y : i64, i64 loc("a.py":3:1)
// CHECK:       {note} loc("a.py":2:1)
func.func @rebuilt_op(%c: i1, %x: i64, %y: i64) -> (i64, i64) {
  %cursor = obj.materialize @Point(%x, %x : i64, i64)
  %chosen = scf.if %c -> (i64) {
    obj.store %y, %cursor[@Point::@y] : i64
    scf.yield %x : i64 loc("a.py":3:1)
  } else {
    scf.yield %y : i64
  } {note} loc("a.py":2:1)
  %0 = obj.load %cursor[@Point::@y] : i64
  func.return %chosen, %0 : i64, i64
}

// A moved allocation keeps its name and location, so a profile still points at the source.
// CHECK-LABEL: @moved_allocation(
// CHECK-NEXT:  scf.if
// CHECK-NEXT:    %cursor = obj.materialize {{.*}} loc("a.py":10:1)
// CHECK-NEXT:    obj.store_global {{.*}} loc("a.py":12:1)
func.func @moved_allocation(%c: i1, %x: i64) {
  %cursor = obj.materialize @Point(%x, %x : i64, i64) loc("a.py":10:1)
  scf.if %c {
    obj.store_global %cursor, @kept : !obj.ref loc("a.py":12:1)
  }
  func.return
}

// A branch that gains an operand keeps its attributes and location.
// CHECK-LABEL: @rebuilt_branch(
// CHECK-NEXT:  cf.cond_br %c, ^write, ^join(%x : i64) {note} loc("a.py":20:1)
// CHECK:       ^join(%cursor_x: i64
func.func @rebuilt_branch(%c: i1, %x: i64, %y: i64) -> i64 {
  %cursor = obj.materialize @Point(%x, %x : i64, i64)
  cf.cond_br %c, ^write, ^join {note} loc("a.py":20:1)
^write:
  obj.store %y, %cursor[@Point::@x] : i64
  cf.br ^join
^join:
  %0 = obj.load %cursor[@Point::@x] : i64
  func.return %0 : i64
}
