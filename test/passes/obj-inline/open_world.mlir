// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p obj-inline,obj-partial-sroa,obj-inline,obj-verify %s | xdsl-opt -p obj-inline | filecheck %s

builtin.module attributes {obj.open_world} {
obj.class @Cat { obj.method "legs" = @four }
obj.class @Kitten extends @Cat { obj.method "age" = @one }
obj.class @Hen { obj.method "legs" = @two }

func.func private @one(%self: !obj.ref) -> i64 attributes {no_inline} {
  %count = arith.constant 1 : i64
  func.return %count : i64
}
func.func private @two(%self: !obj.ref) -> i64 attributes {no_inline} {
  %count = arith.constant 2 : i64
  func.return %count : i64
}
func.func private @four(%self: !obj.ref) -> i64 attributes {no_inline} {
  %count = arith.constant 4 : i64
  func.return %count : i64
}

// A subclass that appears later may override, so only exact classes are tested, and only once.
// CHECK-LABEL: @any_class(
// CHECK-NEXT:  obj.instance_of exact %animal, @Hen
// CHECK-NEXT:  %legs = scf.if
// CHECK-NEXT:    func.call @two(%animal)
// CHECK:         obj.instance_of exact %animal, @Cat
// CHECK-NEXT:    obj.instance_of exact %animal, @Kitten
// CHECK-NEXT:    arith.ori
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      func.call @four(%animal)
// CHECK:         } else {
// CHECK-NEXT:      obj.cold
// CHECK-NEXT:      obj.invoke "legs"(%animal)
func.func @any_class(%animal: !obj.ref) -> i64 {
  %legs = obj.invoke "legs"(%animal) : (!obj.ref) -> i64
  func.return %legs : i64
}

// CHECK-LABEL: @one_known_method(
// CHECK-NEXT:  obj.instance_of exact %animal, @Kitten
// CHECK:       obj.cold
// CHECK-NEXT:  obj.invoke "age"(%animal)
func.func @one_known_method(%animal: !obj.ref) -> i64 {
  %age = obj.invoke "age"(%animal) : (!obj.ref) -> i64
  func.return %age : i64
}

// CHECK-LABEL: @known_class(
// CHECK-NEXT:  %hen = obj.alloc @Hen
// CHECK-NEXT:  %legs = func.call @two(%hen)
// EXEC: (0) allocates 1
func.func @known_class(%unused: i1) -> i64 {
  %hen = obj.alloc @Hen
  %legs = obj.invoke "legs"(%hen) : (!obj.ref) -> i64
  func.return %legs : i64
}
}
