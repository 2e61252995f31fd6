// REQUIRES: xdsl-0.65
// Names beyond ASCII are printed with escapes, and must read back the same.
// RUN: XDSL_ROUNDTRIP

// CHECK:      obj.class @"Gr\C3\B6\C3\9Fe" {
// CHECK-NEXT:   obj.field @"\C3\A9" : i64
// CHECK-NEXT:   obj.method "\CF\80" = @f
obj.class @"Größe" {
  obj.field @"é" : i64
  obj.method "π" = @f
}

// CHECK:      obj.load %p[@"Gr\C3\B6\C3\9Fe"::@"\C3\A9"]
// CHECK-NEXT: obj.invoke "\CF\80"(%p) : (!obj.ref) -> ()
func.func @f(%p: !obj.ref) {
  %v = obj.load %p[@"Größe"::@"é"] : i64
  obj.invoke "π"(%p) : (!obj.ref) -> ()
  func.return
}
