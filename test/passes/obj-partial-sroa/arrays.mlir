// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-partial-sroa{max-cells=1},obj-verify' %s | filecheck %s --check-prefix ONE

obj.class @Box { obj.field @v : i64 }
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.global @kept : !obj.ref

// Elements at constant indices are fields, and start as zero.
// CHECK-LABEL: @constant_indices(
// CHECK-NOT:   obj.
// CHECK:       func.return %c0, %x
// ONE-LABEL:   @constant_indices(
// ONE:         obj.alloc_array %c2
func.func @constant_indices(%x: i64) -> (i64, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = obj.alloc_array %c2 : i64
  obj.store_element %x, %a[%c1] : i64
  %first = obj.load_element %a[%c0] : i64
  %second = obj.load_element %a[%c1] : i64
  func.return %first, %second : i64, i64
}

// KNOWN MISS: an index that is only known at run time keeps even a short array in memory.
// CHECK-LABEL: @run_time_index(
// CHECK-NEXT:  %a = obj.materialize_array [%x, %x]
// CHECK-NEXT:  %v = obj.load_element %a[%i]
// CHECK-NEXT:  func.return %v
func.func @run_time_index(%i: index, %x: i64) -> i64 {
  %a = obj.materialize_array [%x, %x] : i64
  %v = obj.load_element %a[%i] : i64
  func.return %v : i64
}

// It is built only on the path that indexes it so.
// CHECK-LABEL: @rare_run_time_index(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %a = obj.materialize_array [%x, %y]
// CHECK-NEXT:    %v = obj.load_element %a[%i]
// CHECK-NEXT:    "test.op"(%v)
func.func @rare_run_time_index(%c: i1, %i: index, %x: i64, %y: i64) {
  %a = obj.materialize_array [%x, %y] : i64
  scf.if %c {
    %v = obj.load_element %a[%i] : i64
    "test.op"(%v) : (i64) -> ()
  }
  func.return
}

// There is no fixed set of cells.
// CHECK-LABEL: @run_time_length(
// CHECK:       %a = obj.alloc_array %n : i64
// CHECK-NEXT:  %v = obj.load_element %a[%c0]
// CHECK-NEXT:  func.return %v
func.func @run_time_length(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %a = obj.alloc_array %n : i64
  %v = obj.load_element %a[%c0] : i64
  func.return %v : i64
}

// This length is a constant, but only once the array that holds it has gone.
// CHECK-LABEL: @length_kept_in_an_array(
// CHECK-NOT:   obj.
// CHECK:       func.return %c0 : i64
func.func @length_kept_in_an_array() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %holder = obj.materialize_array [%c1] : index
  %n = obj.load_element %holder[%c0] : index
  %a = obj.alloc_array %n : i64
  %v = obj.load_element %a[%c0] : i64
  func.return %v : i64
}

// The default limit is 64 cells.
// CHECK-LABEL: @at_the_limit(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %c0
func.func @at_the_limit() -> i64 {
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %a = obj.alloc_array %c64 : i64
  %v = obj.load_element %a[%c63] : i64
  func.return %v : i64
}

// One more is too many.
// CHECK-LABEL: @over_the_limit(
// CHECK:       %a = obj.alloc_array %c65 : i64
// CHECK-NEXT:  %v = obj.load_element %a[%c63]
// CHECK-NEXT:  func.return %v
func.func @over_the_limit() -> i64 {
  %c63 = arith.constant 63 : index
  %c65 = arith.constant 65 : index
  %a = obj.alloc_array %c65 : i64
  %v = obj.load_element %a[%c63] : i64
  func.return %v : i64
}

// The limit is on arrays, not on the fields of a class.
// CHECK-LABEL: @fields_are_not_cells(
// CHECK-NEXT:  func.return %x
// ONE-LABEL:   @fields_are_not_cells(
// ONE-NEXT:    func.return %x
func.func @fields_are_not_cells(%x: i64) -> i64 {
  %p = obj.materialize @Point(%x, %x : i64, i64)
  %v = obj.load %p[@Point::@y] : i64
  func.return %v : i64
}

// An error that may never run must compile.
// CHECK-LABEL: @out_of_range(
// CHECK-NOT:   {{materialize|load}}
// CHECK:       obj.require %false, "index {} is out of range for length {}"(%c1, %c1)
// CHECK-NEXT:  func.return
func.func @out_of_range(%x: i64) -> i64 {
  %c1 = arith.constant 1 : index
  %a = obj.materialize_array [%x] : i64
  %v = obj.load_element %a[%c1] : i64
  func.return %v : i64
}

// So must this one.
// CHECK-LABEL: @wrong_element_type(
// CHECK:       %a = obj.materialize_array [%x]
// CHECK-NEXT:  %v = obj.load_element %a[%c0]
// CHECK-NEXT:  func.return %v
func.func @wrong_element_type(%x: i64) -> f64 {
  %c0 = arith.constant 0 : index
  %a = obj.materialize_array [%x] : i64
  %v = obj.load_element %a[%c0] : f64
  func.return %v : f64
}

// Elements may be virtual objects.
// CHECK-LABEL: @array_of_objects(
// CHECK-NOT:   obj.
// CHECK:       func.return %x
// ONE-LABEL:   @array_of_objects(
// ONE-NOT:     obj.
// ONE:         func.return %x
func.func @array_of_objects(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %p = obj.materialize @Box(%x : i64)
  %a = obj.materialize_array [%p] : !obj.ref
  %q = obj.load_element %a[%c0] : !obj.ref
  %v = obj.load %q[@Box::@v] : i64
  func.return %v : i64
}

// All reads come before any write: the last element is %y, not %x.
// CHECK-LABEL: @overlapping_copy(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %y
func.func @overlapping_copy(%x: i64, %y: i64, %z: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = obj.materialize_array [%x, %y, %z] : i64
  obj.copy_elements %a[%c0], %a[%c1], %c2 : i64
  %v = obj.load_element %a[%c2] : i64
  func.return %v : i64
}

// A copy to or from a real array is a store or a load for each element, after its checks.
// CHECK-LABEL: @copy_with_real(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %[[T:.+]] = obj.load_element %from[%c2]
// CHECK:       obj.require {{.*}}, "{} elements from index {} are out of range"
// CHECK-NEXT:  obj.store_element %[[T]], %to[%c0]
// CHECK-NEXT:  func.return
func.func @copy_with_real(%from: !obj.ref, %to: !obj.ref) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = obj.alloc_array %c2 : i64
  obj.copy_elements %from[%c2], %a[%c1], %c1 : i64
  obj.copy_elements %a[%c1], %to[%c0], %c1 : i64
  func.return
}

// It can't be spelt out when the count is unknown.
// CHECK-LABEL: @copy_of_run_time_count(
// CHECK:       %a = obj.materialize_array [%x, %x]
// CHECK-NEXT:  obj.copy_elements %a[%c0], %to[%c0], %n
// CHECK-NEXT:  func.return
func.func @copy_of_run_time_count(%to: !obj.ref, %n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %a = obj.materialize_array [%x, %x] : i64
  obj.copy_elements %a[%c0], %to[%c0], %n : i64
  func.return
}
