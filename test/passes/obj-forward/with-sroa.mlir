// RUN: xdsl-opt -p obj-forward,obj-simplify,obj-partial-sroa,obj-simplify,obj-verify %s | filecheck %s

obj.class @List {
  obj.field @items : !obj.ref
}

// Once the load is forwarded, the length is known, and so is the index.
// CHECK-LABEL: @last_element(
// CHECK-NEXT:  func.return %y
// EXEC: (1, 2) allocates 0
func.func @last_element(%x: i64, %y: i64) -> i64 {
  %c1 = arith.constant 1 : index
  %array = obj.materialize_array [%x, %y] : i64
  %list = obj.materialize @List(%array : !obj.ref)
  %items = obj.load %list[@List::@items] : !obj.ref
  %n = obj.length %items
  %last = arith.subi %n, %c1 : index
  %v = obj.load_element %items[%last] : i64
  func.return %v : i64
}

// A copy has the length of its original, also of one that stays in use.
// CHECK-LABEL: @last_of_copy(
// CHECK-NEXT:  func.return %y
// EXEC: (1, 2) allocates 0
func.func @last_of_copy(%x: i64, %y: i64) -> i64 {
  %c1 = arith.constant 1 : index
  %array = obj.materialize_array [%x, %y] : i64
  %copy = obj.copy %array
  %n = obj.length %copy
  %last = arith.subi %n, %c1 : index
  obj.store_element %x, %copy[%last] : i64
  %v = obj.load_element %array[%last] : i64
  func.return %v : i64
}
