// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-inline{max-targets=1},obj-verify' %s | filecheck %s --check-prefix=ONE

obj.class @Cat { obj.method "legs" = @four }
obj.class @Kitten extends @Cat { obj.method "age" = @one }
obj.class @Hen { obj.method "legs" = @two }
obj.class @Pen { obj.field @animal : !obj.ref }
obj.global @pet : !obj.ref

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

// CHECK-LABEL: @one_method_of_that_name(
// CHECK-NEXT:  obj.check %animal is [@Kitten]
// CHECK-NEXT:  %age = func.call @one(%animal)
func.func @one_method_of_that_name(%animal: !obj.ref) -> i64 {
  %age = obj.invoke "age"(%animal) : (!obj.ref) -> i64
  func.return %age : i64
}

// CHECK-LABEL: @no_method_of_that_type(
// CHECK-NEXT:  obj.invoke "age"
func.func @no_method_of_that_type(%animal: !obj.ref) -> f64 {
  %age = obj.invoke "age"(%animal) : (!obj.ref) -> f64
  func.return %age : f64
}

// CHECK-LABEL: @two_methods(
// CHECK-NEXT:  %[[IS:.*]] = obj.instance_of exact %animal, @Hen
// CHECK-NEXT:  %legs = scf.if %[[IS]] -> (i64) {
// CHECK-NEXT:    func.call @two(%animal)
// CHECK:       } else {
// CHECK-NEXT:    obj.check %animal is
// CHECK-NEXT:    func.call @four(%animal)
// ONE-LABEL:   @two_methods(
// ONE-NEXT:    obj.invoke "legs"
func.func @two_methods(%animal: !obj.ref) -> i64 {
  %legs = obj.invoke "legs"(%animal) : (!obj.ref) -> i64
  func.return %legs : i64
}

// CHECK-LABEL: @through_a_field(
// CHECK-NOT:   obj.instance_of
// CHECK:       %legs = func.call @two(%animal)
// EXEC: (0) allocates 2
func.func @through_a_field(%unused: i1) -> i64 {
  %hen = obj.alloc @Hen
  %pen = obj.materialize @Pen(%hen : !obj.ref)
  %animal = obj.load %pen[@Pen::@animal] : !obj.ref
  %legs = obj.invoke "legs"(%animal) : (!obj.ref) -> i64
  func.return %legs : i64
}

func.func private @swap_pet() attributes {no_inline} {
  %pen = obj.load_global @pet : !obj.ref
  %kitten = obj.alloc @Kitten
  obj.store %kitten, %pen[@Pen::@animal] : !obj.ref
  func.return
}

// CHECK-LABEL: @through_a_field_that_others_reach(
// CHECK:       obj.instance_of exact %animal, @Kitten
// EXEC: (0) allocates 3
func.func @through_a_field_that_others_reach(%unused: i1) -> i64 {
  %hen = obj.alloc @Hen
  %pen = obj.materialize @Pen(%hen : !obj.ref)
  obj.store_global %pen, @pet : !obj.ref
  func.call @swap_pet() : () -> ()
  %animal = obj.load %pen[@Pen::@animal] : !obj.ref
  %legs = obj.invoke "legs"(%animal) : (!obj.ref) -> i64
  func.return %legs : i64
}

// CHECK-LABEL: @either_class(
// CHECK:       obj.instance_of exact %animal
// CHECK-NOT:   obj.invoke
// EXEC: (0) allocates 2
// EXEC: (1) allocates 2
func.func @either_class(%c: i1) -> i64 {
  %hen = obj.alloc @Hen
  %cat = obj.alloc @Cat
  %animal = arith.select %c, %hen, %cat : !obj.ref
  %legs = obj.invoke "legs"(%animal) : (!obj.ref) -> i64
  func.return %legs : i64
}
