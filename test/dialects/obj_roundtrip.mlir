// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

obj.class @Shape {
  obj.field @id : i64
  obj.method "area" = @area
}
obj.class @Circle extends @Shape attributes {note} {
  obj.field @"r r" : f64
}
obj.class @Empty {}
obj.global @last : !obj.ref
obj.global @seed : i64 = -42
obj.global @flag : i1 = true
obj.global @half : f32 = 5.000000e-01
obj.global @infinite : f32 = 0x7f800000
func.func private @area(!obj.ref) -> f64
func.func @all(%id: i64, %r: f64, %n: index, %ok: i1) -> i64 {
  %c = obj.alloc @Circle {note}
  %k = obj.materialize @Circle(%id, %r : i64, f64)
  %e = obj.materialize stack @Empty()
  obj.store %r, %c[@Circle::@"r r"] : f64
  %got = obj.load %c[@Shape::@id] : i64
  %a = obj.alloc_array %n : f64
  %two = obj.materialize_array [%r, %r] : f64
  obj.store_element %r, %a[%n] : f64
  %x = obj.load_element %a[%n] : f64
  %len = obj.length %a
  %b = obj.copy %a
  obj.copy_elements %a[%n], %b[%len], %n : f64
  obj.store_global %c, @last : !obj.ref
  %l = obj.load_global @last : !obj.ref
  %nil = obj.null
  %eq = obj.same %c, %l
  %is = obj.instance_of %l, @Shape
  %ex = obj.instance_of exact %l, @Circle
  %ia = obj.is_array %l : f64
  %ar = obj.invoke "area"(%l) : (!obj.ref) -> f64
  obj.lock %c
  obj.unlock %c
  %z = obj.zone_open
  %p = obj.alloc stack @Circle
  %q = obj.alloc zone(%z) @Circle
  %m = obj.materialize zone(%z) @Shape(%id : i64)
  %za = obj.alloc_array zone(%z) %n : i8
  %zm = obj.materialize_array zone(%z) [] : i8
  %zc = obj.copy zone(%z) %q
  obj.zone_release %z
  obj.zone_close %z
  obj.lifetime_end %p {note}
  %sa = obj.alloc_array stack(64) %n : i8
  %sm = obj.materialize_array stack [%id] : i64 {note}
  %sc = obj.copy stack(24) %q
  obj.check %c
  obj.check %c is [], "no class"
  obj.check %c is [@Circle, @Empty], "another class" {note}
  obj.guard %ok else {
    obj.exit %id : i64
  }
  %s, %t = obj.scope -> i64, f64 {
    obj.cold
    obj.exit %id, %r : i64, f64
  }
  obj.scope {
    obj.exit
  }
  func.return %s : i64
}

// CHECK:      obj.class @Shape {
// CHECK-NEXT:   obj.field @id : i64
// CHECK-NEXT:   obj.method "area" = @area
// CHECK-NEXT: }
// CHECK-NEXT: obj.class @Circle extends @Shape attributes {note} {
// CHECK-NEXT:   obj.field @"r r" : f64
// CHECK-NEXT: }
// CHECK-NEXT: obj.class @Empty {}
// CHECK-NEXT: obj.global @last : !obj.ref
// CHECK-NEXT: obj.global @seed : i64 = -42
// CHECK-NEXT: obj.global @flag : i1 = true
// CHECK-NEXT: obj.global @half : f32 = 5.000000e-01
// CHECK-NEXT: obj.global @infinite : f32 = 0x7f800000
// CHECK-NEXT: func.func private @area(!obj.ref) -> f64
// CHECK-NEXT: func.func @all(%id: i64, %r: f64, %n: index, %ok: i1) -> i64 {
// CHECK-NEXT:   %c = obj.alloc @Circle {note}
// CHECK-NEXT:   %k = obj.materialize @Circle(%id, %r : i64, f64)
// CHECK-NEXT:   %e = obj.materialize stack @Empty()
// CHECK-NEXT:   obj.store %r, %c[@Circle::@"r r"] : f64
// CHECK-NEXT:   %got = obj.load %c[@Shape::@id] : i64
// CHECK-NEXT:   %a = obj.alloc_array %n : f64
// CHECK-NEXT:   %two = obj.materialize_array [%r, %r] : f64
// CHECK-NEXT:   obj.store_element %r, %a[%n] : f64
// CHECK-NEXT:   %x = obj.load_element %a[%n] : f64
// CHECK-NEXT:   %len = obj.length %a
// CHECK-NEXT:   %b = obj.copy %a
// CHECK-NEXT:   obj.copy_elements %a[%n], %b[%len], %n : f64
// CHECK-NEXT:   obj.store_global %c, @last : !obj.ref
// CHECK-NEXT:   %l = obj.load_global @last : !obj.ref
// CHECK-NEXT:   %nil = obj.null
// CHECK-NEXT:   %eq = obj.same %c, %l
// CHECK-NEXT:   %is = obj.instance_of %l, @Shape
// CHECK-NEXT:   %ex = obj.instance_of exact %l, @Circle
// CHECK-NEXT:   %ia = obj.is_array %l : f64
// CHECK-NEXT:   %ar = obj.invoke "area"(%l) : (!obj.ref) -> f64
// CHECK-NEXT:   obj.lock %c
// CHECK-NEXT:   obj.unlock %c
// CHECK-NEXT:   %z = obj.zone_open
// CHECK-NEXT:   %p = obj.alloc stack @Circle
// CHECK-NEXT:   %q = obj.alloc zone(%z) @Circle
// CHECK-NEXT:   %m = obj.materialize zone(%z) @Shape(%id : i64)
// CHECK-NEXT:   %za = obj.alloc_array zone(%z) %n : i8
// CHECK-NEXT:   %zm = obj.materialize_array zone(%z) [] : i8
// CHECK-NEXT:   %zc = obj.copy zone(%z) %q
// CHECK-NEXT:   obj.zone_release %z
// CHECK-NEXT:   obj.zone_close %z
// CHECK-NEXT:   obj.lifetime_end %p {note}
// CHECK-NEXT:   %sa = obj.alloc_array stack(64) %n : i8
// CHECK-NEXT:   %sm = obj.materialize_array stack [%id] : i64 {note}
// CHECK-NEXT:   %sc = obj.copy stack(24) %q
// CHECK-NEXT:   obj.check %c
// CHECK-NEXT:   obj.check %c is [], "no class"
// CHECK-NEXT:   obj.check %c is [@Circle, @Empty], "another class" {note}
// CHECK-NEXT:   obj.guard %ok else {
// CHECK-NEXT:     obj.exit %id : i64
// CHECK-NEXT:   }
// CHECK-NEXT:   %s, %t = obj.scope -> i64, f64 {
// CHECK-NEXT:     obj.cold
// CHECK-NEXT:     obj.exit %id, %r : i64, f64
// CHECK-NEXT:   }
// CHECK-NEXT:   obj.scope {
// CHECK-NEXT:     obj.exit
// CHECK-NEXT:   }
// CHECK-NEXT:   func.return %s : i64
// CHECK-NEXT: }
