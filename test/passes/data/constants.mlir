// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

obj.class @Text {
  obj.field immutable @bytes : !obj.ref
  obj.field immutable @weight : f32
  obj.field @cache : i64
  obj.method "first" = @first
}
obj.class @Other { obj.field immutable @v : i64 }
obj.constant @hi = @Text(@bytes, 0.5, 0)
obj.constant @same_text = @Text(@bytes, 0.5, 0)
obj.constant immutable @bytes = "hi" : i8
obj.constant @buffer = "hi" : i8
obj.constant immutable @texts = [@hi, null] : !obj.ref
obj.constant @mutable_texts = [@hi] : !obj.ref

func.func private @first(%self: !obj.ref) -> i8 {
  %c0 = arith.constant 0 : index
  %bytes = obj.load %self[@Text::@bytes] : !obj.ref
  %first = obj.load_element %bytes[%c0] : i8
  func.return %first : i8
}

// CHECK-LABEL: func.func @through_a_chain
// CHECK-DAG:     arith.constant 104 : i8
// CHECK-DAG:     arith.constant 5.000000e-01 : f32
// CHECK-NOT:     obj.
// CHECK:         func.return
func.func @through_a_chain() -> (i8, f32) {
  %c0 = arith.constant 0 : index
  %texts = obj.get_constant @texts
  %hi = obj.load_element %texts[%c0] : !obj.ref
  %first = obj.invoke "first"(%hi) : (!obj.ref) -> i8
  %weight = obj.load %hi[@Text::@weight] : f32
  func.return %first, %weight : i8, f32
}

// The length folds whether or not the cells may change.
// CHECK-LABEL: func.func @mutable_cells
// CHECK:         obj.load_element %buffer
// CHECK:         %length = arith.constant 2 : index
// CHECK:         obj.load %hi[@Text::@cache]
func.func @mutable_cells() -> (i8, index, i64) {
  %c0 = arith.constant 0 : index
  %buffer = obj.get_constant @buffer
  %first = obj.load_element %buffer[%c0] : i8
  %length = obj.length %buffer
  %hi = obj.get_constant @hi
  %cache = obj.load %hi[@Text::@cache] : i64
  func.return %first, %length, %cache : i8, index, i64
}

// A load that fails is kept, with its error.
// CHECK-LABEL: func.func @no_such_cell
// CHECK:         obj.load_element %bytes[%c2]
// CHECK:         obj.load_element %bytes[%c0] : i16
// CHECK:         obj.load %hi[@Other::@v]
func.func @no_such_cell() -> (i8, i16, i64) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %bytes = obj.get_constant @bytes
  %hi = obj.get_constant @hi
  %0 = obj.load_element %bytes[%c2] : i8
  %1 = obj.load_element %bytes[%c0] : i16
  %2 = obj.load %hi[@Other::@v] : i64
  func.return %0, %1, %2 : i8, i16, i64
}

// Two constants are two objects, however alike. Only the argument may be either.
// CHECK-LABEL: func.func @identity
// CHECK-DAG:     %[[YES:.*]] = arith.constant true
// CHECK-DAG:     %[[NO:.*]] = arith.constant false
// CHECK:         %[[MAYBE:.*]] = obj.same %hi, %r
// CHECK-NEXT:    func.return %[[YES]], %[[NO]], %[[NO]], %[[MAYBE]]
func.func @identity(%r: !obj.ref) -> (i1, i1, i1, i1) {
  %hi = obj.get_constant @hi
  %again = obj.get_constant @hi
  %alike = obj.get_constant @same_text
  %null = obj.null
  %0 = obj.same %hi, %again
  %1 = obj.same %hi, %alike
  %2 = obj.same %hi, %null
  %3 = obj.same %hi, %r
  func.return %0, %1, %2, %3 : i1, i1, i1, i1
}

// Any thread can reach a constant, so its lock stays and what it holds escapes.
// CHECK-LABEL: func.func @shared
// CHECK:         obj.lock %texts
// CHECK:         obj.{{alloc|materialize}} @Other
// CHECK:         obj.store_element
// CHECK:         obj.unlock %texts
func.func @shared() {
  %c0 = arith.constant 0 : index
  %texts = obj.get_constant @mutable_texts
  obj.lock %texts
  %new = obj.alloc @Other
  obj.store_element %new, %texts[%c0] : !obj.ref
  obj.unlock %texts
  func.return
}
