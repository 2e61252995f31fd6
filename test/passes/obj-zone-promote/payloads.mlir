// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

// A callee builds a table, whose array, entries and payloads all lie within its one result.

obj.class @Table { obj.field @buckets : !obj.ref }
obj.class @Entry {
  obj.field @payload : !obj.ref
  obj.field @next : !obj.ref
}
obj.class @Box { obj.field @v : index }
obj.global @kept : !obj.ref

func.func private @table(%n: index) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %buckets = obj.alloc_array %c1 : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %box = obj.materialize @Box(%i : index)
    %rest = obj.load_element %buckets[%c0] : !obj.ref
    %entry = obj.materialize @Entry(%box, %rest : !obj.ref, !obj.ref)
    obj.store_element %entry, %buckets[%c0] : !obj.ref
  }
  %table = obj.materialize @Table(%buckets : !obj.ref)
  func.return %table : !obj.ref
}

func.func private @first_entry(%table: !obj.ref) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %buckets = obj.load %table[@Table::@buckets] : !obj.ref
  %entry = obj.load_element %buckets[%c0] : !obj.ref
  func.return %entry : !obj.ref
}

// Only the payloads stay on the heap.
// CHECK-LABEL: @payload_published(
// CHECK:       obj.zone_open
// EXEC: (5) allocates 5
func.func @payload_published(%n: index) -> index {
  %table = func.call @table(%n) : (index) -> !obj.ref
  %entry = func.call @first_entry(%table) : (!obj.ref) -> !obj.ref
  %box = obj.load %entry[@Entry::@payload] : !obj.ref
  obj.store_global %box, @kept : !obj.ref
  %v = obj.load %box[@Box::@v] : index
  func.return %v : index
}

// An entry takes the payloads with it, but not the array.
// EXEC: (5) allocates 10
func.func @entry_published(%n: index) {
  %table = func.call @table(%n) : (index) -> !obj.ref
  %entry = func.call @first_entry(%table) : (!obj.ref) -> !obj.ref
  obj.store_global %entry, @kept : !obj.ref
  func.return
}
