// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

// Dead objects in a zone must not pile up if each keeps a large heap object.

obj.class @Entry { obj.field @data : !obj.ref }
obj.global @kept : !obj.ref

// Each entry replaces the last, and its array may escape.
// CHECK-LABEL: @large_data(
// CHECK:       %entry = obj.materialize @Entry
func.func @large_data(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = obj.alloc_array %c1 : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %data = obj.alloc_array %n : i64
    obj.store_global %data, @kept : !obj.ref
    %entry = obj.materialize @Entry(%data : !obj.ref)
    obj.store_element %entry, %table[%c0] : !obj.ref
  }
  func.return
}

// CHECK-LABEL: @small_data(
// CHECK:       %entry = obj.materialize zone(
func.func @small_data(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = obj.alloc_array %c1 : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %data = obj.alloc_array %c1 : i64
    obj.store_global %data, @kept : !obj.ref
    %entry = obj.materialize @Entry(%data : !obj.ref)
    obj.store_element %entry, %table[%c0] : !obj.ref
  }
  func.return
}

// CHECK-LABEL: @shared_data(
// CHECK:       %entry = obj.materialize zone(
func.func @shared_data(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = obj.alloc_array %c1 : !obj.ref
  %data = obj.alloc_array %n : i64
  obj.store_global %data, @kept : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %entry = obj.materialize @Entry(%data : !obj.ref)
    obj.store_element %entry, %table[%c0] : !obj.ref
  }
  func.return
}

// CHECK-LABEL: @one_entry_at_a_time(
// CHECK:       %entry = obj.materialize zone(
func.func @one_entry_at_a_time(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %data = obj.alloc_array %n : i64
    obj.store_global %data, @kept : !obj.ref
    %entry = obj.materialize @Entry(%data : !obj.ref)
    obj.lock %entry
  }
  func.return
}

// The caller cannot tell that the array is new, so the callee declines its zone.
// CHECK-LABEL: @new_entry(
// CHECK:       %entry = obj.materialize @Entry
func.func private @new_entry(%n: index) -> !obj.ref {
  %data = obj.alloc_array %n : i64
  obj.store_global %data, @kept : !obj.ref
  %entry = obj.materialize @Entry(%data : !obj.ref)
  func.return %entry : !obj.ref
}

// CHECK-LABEL: @made_by_callee(
// CHECK:       func.call @new_entry(%n)
func.func @made_by_callee(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = obj.alloc_array %c1 : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %entry = func.call @new_entry(%n) : (index) -> !obj.ref
    obj.store_element %entry, %table[%c0] : !obj.ref
  }
  func.return
}
