// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

// CHECK:      %v, %outer = obj.catch -> i64 {
// CHECK-NEXT:   %inner = obj.catch {
// CHECK-NEXT:     obj.throw %e
// CHECK-NEXT:   }
// CHECK-NEXT:   obj.exit %x : i64
// CHECK-NEXT: }
// CHECK-NEXT: obj.uncaught %outer
func.func @f(%e: !obj.ref, %x: i64) {
  %v, %outer = obj.catch -> i64 {
    %inner = obj.catch { obj.throw %e }
    obj.exit %x : i64
  }
  obj.uncaught %outer
  func.return
}
