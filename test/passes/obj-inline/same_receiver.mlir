// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s

obj.class @Base {
  obj.field @v : i64
  obj.method "power" = @power
}

func.func private @power(%self: !obj.ref, %n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %more = arith.cmpi sgt, %n, %c0 : i64
  %result = scf.if %more -> (i64) {
    %less = arith.subi %n, %c1 : i64
    %rest = obj.invoke "power"(%self, %less) : (!obj.ref, i64) -> i64
    %v = obj.load %self[@Base::@v] : i64
    %product = arith.muli %rest, %v : i64
    scf.yield %product : i64
  } else {
    scf.yield %c1 : i64
  }
  func.return %result : i64
}

// The receiver is fresh, but no number of copies would use it up.
// CHECK-LABEL: @main(
// CHECK-NEXT:  obj.materialize
// CHECK-NEXT:  func.call @power(%base, %n)
// CHECK-NEXT:  func.return
// EXEC: (2, 20) allocates 1
func.func @main(%x: i64, %n: i64) -> i64 {
  %base = obj.materialize @Base(%x : i64)
  %result = obj.invoke "power"(%base, %n) : (!obj.ref, i64) -> i64
  func.return %result : i64
}
