// RUN: XDSL_ROUNDTRIP
// RUN: XDSL_GENERIC_ROUNDTRIP

// CHECK:      obj.interface @Sized
// CHECK-NEXT: obj.interface @Text extends [@Sized, @Ordered]
// CHECK-NEXT: obj.interface @Ordered
obj.interface @Sized
obj.interface @Text extends [@Sized, @Ordered]
obj.interface @Ordered

// CHECK-NEXT: obj.class @Base {}
// CHECK-NEXT: obj.class @String extends @Base implements [@Text, @Ordered] {
// CHECK-NEXT:   obj.field immutable @bytes : !obj.ref
// CHECK-NEXT:   obj.field @hash : i32
obj.class @Base {}
obj.class @String extends @Base implements [@Text, @Ordered] {
  obj.field immutable @bytes : !obj.ref
  obj.field @hash : i32
}
obj.class @Numbers {
  obj.field @flag : i1
  obj.field @count : index
  obj.field @ratio : f32
  obj.field @odd : f64
}

// CHECK:      obj.constant @hello = @String(@bytes, -7)
// CHECK-NEXT: obj.constant immutable @bytes = "h\C3\A9\00" : i8
// CHECK-NEXT: obj.constant @listed = "\01\FF" : i8
// CHECK-NEXT: obj.constant @wide = [104, -1] : i16
// CHECK-NEXT: obj.constant @reals = [1.500000e+00, 0x7f800000 : f32, -0.000000e+00] : f32
// CHECK-NEXT: obj.constant @flags = [true, false] : i1
// CHECK-NEXT: obj.constant @cycle = [@cycle, null, @hello] : !obj.ref
// CHECK-NEXT: obj.constant @none = [] : index {note}
// CHECK-NEXT: obj.constant @numbers = @Numbers(true, -3, 2.500000e-01, 0x7ff8000000000000 : f64)
// CHECK-NEXT: obj.constant @base = @Base()
obj.constant @hello = @String(@bytes, -7)
obj.constant immutable @bytes = "h\C3\A9\00" : i8
obj.constant @listed = [1, 255] : i8
obj.constant @wide = hex "6800FFFF" : i16
obj.constant @reals = [1.5, 0x7F800000 : f32, -0.0] : f32
obj.constant @flags = [true, 0] : i1
obj.constant @cycle = [@cycle, null, @hello] : !obj.ref
obj.constant @none = [] : index {note}
obj.constant @numbers = @Numbers(true, -3, 0.25, 0x7FF8000000000000 : f64)
obj.constant @base = @Base()

// CHECK:      %hello = obj.get_constant @hello
// CHECK-NEXT: %is = obj.instance_of %hello, @Sized
// CHECK-NEXT: %hash = obj.identity_hash %hello : i32
func.func @use() {
  %hello = obj.get_constant @hello
  %is = obj.instance_of %hello, @Sized
  %hash = obj.identity_hash %hello : i32
  func.return
}
