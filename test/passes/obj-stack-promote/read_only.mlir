// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.global @table : !obj.ref

// A buffer that is copied out of the table may be stored to, so the table is not read-only.
// CHECK-LABEL: @put(
// CHECK:         obj.materialize @Box
func.func private @put(%x: i64, %n: index) {
  %c0 = arith.constant 0 : index
  %table = obj.load_global @table : !obj.ref
  %copy = obj.alloc_array %n : memref<1x!obj.ref>
  obj.copy_elements %table[%c0], %copy[%c0], %n : memref<1x!obj.ref>
  %buffer = obj.load_element %copy[%c0] : memref<1x!obj.ref>
  %box = obj.materialize @Box(%x : i64)
  memref.store %box, %buffer[%c0] : memref<1x!obj.ref>
  func.return
}

// EXEC: (5, 1) allocates 3
func.func @through_a_copy(%x: i64, %n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %buffer = memref.alloc() : memref<1x!obj.ref>
  %table = obj.materialize_array [%buffer] : memref<1x!obj.ref>
  obj.store_global %table, @table : !obj.ref
  func.call @put(%x, %n) : (i64, index) -> ()
  %box = memref.load %buffer[%c0] : memref<1x!obj.ref>
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}
