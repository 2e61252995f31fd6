// RUN: xdsl-opt --split-input-file -p obj-optimize,obj-verify %s | filecheck %s

obj.interface @Sized
obj.interface @List extends [@Sized]
obj.class @Base implements [@List] {}
obj.class @Derived extends @Base {}
obj.class @Other {}
obj.constant @other = @Other()

// An interface is inherited through classes and through interfaces.
// CHECK-LABEL: func.func @known
// CHECK-DAG:     %[[YES:.*]] = arith.constant true
// CHECK-DAG:     %[[NO:.*]] = arith.constant false
// CHECK:         func.return %[[YES]], %[[NO]], %[[NO]]
func.func @known() -> (i1, i1, i1) {
  %derived = obj.alloc @Derived
  %other = obj.get_constant @other
  %null = obj.null
  %0 = obj.instance_of %derived, @Sized
  %1 = obj.instance_of %other, @Sized
  %2 = obj.instance_of %null, @Sized
  func.return %0, %1, %2 : i1, i1, i1
}

// CHECK-LABEL: func.func @replaced
// CHECK-NOT:     obj.
// CHECK:         func.return
func.func @replaced(%c: i1) -> i1 {
  %r = scf.if %c -> (!obj.ref) {
    %a = obj.alloc @Derived
    scf.yield %a : !obj.ref
  } else {
    %b = obj.alloc @Other
    scf.yield %b : !obj.ref
  }
  %is = obj.instance_of %r, @List
  func.return %is : i1
}

// -----
obj.interface @Shape
obj.interface @Round
obj.interface @Solid
obj.class @Circle implements [@Shape, @Round] { obj.method "area" = @area }
obj.class @Square implements [@Shape] {}
obj.class @Cube implements [@Solid] {}
obj.global @shape : !obj.ref
func.func private @area(%self: !obj.ref) { func.return }

func.func @set(%c: i1) {
  %circle = obj.alloc @Circle
  %square = obj.alloc @Square
  %r = arith.select %c, %circle, %square : !obj.ref
  obj.store_global %r, @shape : !obj.ref
  func.return
}

// Only circles and squares get into the global, which starts as null.
// CHECK-LABEL: func.func @by_class_flow
// CHECK:         obj.same %r, %null
// CHECK-NEXT:    %[[SHAPE:.*]] = arith.xori
// CHECK-NEXT:    %round = obj.instance_of %r, @Round
// CHECK-NOT:     obj.instance_of
// CHECK:         func.return %[[SHAPE]], %round, %{{solid|false}}
func.func @by_class_flow() -> (i1, i1, i1) {
  %r = obj.load_global @shape : !obj.ref
  %shape = obj.instance_of %r, @Shape
  %round = obj.instance_of %r, @Round
  %solid = obj.instance_of %r, @Solid
  func.return %shape, %round, %solid : i1, i1, i1
}

// -----
// Other code may pass an object of a class of its own, which implements anything.
builtin.module attributes {obj.open_world} {
  obj.interface @Unused
  obj.class @Box { obj.method "get" = @get }
  func.func private @get(%self: !obj.ref) { func.return }

  // CHECK-LABEL: func.func @open_world
  // CHECK:         obj.instance_of %r, @Unused
  func.func @open_world(%r: !obj.ref) -> i1 {
    %is = obj.instance_of %r, @Unused
    func.return %is : i1
  }
}
