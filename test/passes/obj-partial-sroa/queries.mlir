// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref
obj.class @Point3 extends @Point { obj.field @z : i64 }

// A virtual object is itself, and not its twin, null, or anything from outside.
// CHECK-LABEL: @identity(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %true, %false, %false, %false
func.func @identity(%other: !obj.ref) -> (i1, i1, i1, i1) {
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  %nil = obj.null
  %itself = obj.same %a, %a
  %twin = obj.same %a, %b
  %null = obj.same %nil, %a
  %outside = obj.same %a, %other
  func.return %itself, %twin, %null, %outside : i1, i1, i1, i1
}

// Once published, it may come back.
// CHECK-LABEL: @identity_after_an_escape(
// CHECK-NEXT:  %a = obj.alloc @Box
// CHECK-NEXT:  obj.store_global %a, @kept
// CHECK-NEXT:  %back = obj.load_global @kept
// CHECK-NEXT:  %same = obj.same %a, %back
// CHECK-NEXT:  func.return %same
func.func @identity_after_an_escape() -> i1 {
  %a = obj.alloc @Box
  obj.store_global %a, @kept : !obj.ref
  %back = obj.load_global @kept : !obj.ref
  %same = obj.same %a, %back
  func.return %same : i1
}

// A subclass is an instance of its base, but not exactly, and not the other way round.
// CHECK-LABEL: @class_tests(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %true, %false, %true, %false
func.func @class_tests() -> (i1, i1, i1, i1) {
  %base = obj.alloc @Point
  %derived = obj.alloc @Point3
  %up = obj.instance_of %derived, @Point
  %exactly_up = obj.instance_of exact %derived, @Point
  %exactly = obj.instance_of exact %derived, @Point3
  %down = obj.instance_of %base, @Point3
  func.return %up, %exactly_up, %exactly, %down : i1, i1, i1, i1
}

// An array has its element type and no class.
// CHECK-LABEL: @array_tests(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %true, %false, %false, %false
func.func @array_tests(%x: i64) -> (i1, i1, i1, i1) {
  %a = obj.materialize_array [%x] : i64
  %p = obj.alloc @Box
  %ints = obj.is_array %a : i64
  %floats = obj.is_array %a : f64
  %box = obj.instance_of %a, @Box
  %array = obj.is_array %p : i64
  func.return %ints, %floats, %box, %array : i1, i1, i1, i1
}

// A virtual array has a constant length.
// CHECK-LABEL: @length(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %c3
func.func @length(%x: i64) -> index {
  %a = obj.materialize_array [%x, %x, %x] : i64
  %n = obj.length %a
  func.return %n : index
}

// An object has none. The error stays.
// CHECK-LABEL: @length_of_an_object(
// CHECK-NEXT:  %p = obj.alloc @Box
// CHECK-NEXT:  %n = obj.length %p
// CHECK-NEXT:  func.return %n
func.func @length_of_an_object() -> index {
  %p = obj.alloc @Box
  %n = obj.length %p
  func.return %n : index
}

// A copy has its own fields, and shares what they point at.
// CHECK-LABEL: @copy(
// CHECK-NEXT:  func.return %x, %y
func.func @copy(%x: i64, %y: i64) -> (i64, i64) {
  %inner = obj.materialize @Box(%x : i64)
  %original = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  %copy = obj.copy %original
  obj.store %y, %copy[@Node::@n] : i64
  %shared = obj.load %copy[@Node::@next] : !obj.ref
  obj.store %y, %shared[@Box::@v] : i64
  %own = obj.load %original[@Node::@n] : i64
  %v = obj.load %inner[@Box::@v] : i64
  func.return %own, %v : i64, i64
}

// A copy's escape does not take the original along.
// CHECK-LABEL: @copy_escapes(
// CHECK-NEXT:  %copy = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  func.return %copy
func.func @copy_escapes(%x: i64) -> !obj.ref {
  %original = obj.materialize @Box(%x : i64)
  %copy = obj.copy %original
  func.return %copy : !obj.ref
}

// The class and fields of a real object are unknown.
// CHECK-LABEL: @copy_of_real(
// CHECK-NEXT:  %copy = obj.copy %original
// CHECK-NEXT:  %v = obj.load %copy[@Box::@v]
// CHECK-NEXT:  func.return %v
func.func @copy_of_real(%original: !obj.ref) -> i64 {
  %copy = obj.copy %original
  %v = obj.load %copy[@Box::@v] : i64
  func.return %v : i64
}
