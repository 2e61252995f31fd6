// RUN: xdsl-opt -p obj-reuse,obj-verify %s | filecheck %s

// An escape costs a loop only the object that escapes.

obj.class @Box { obj.field @v : index }
obj.global @kept : !obj.ref

// Two boxes take turns, and one is replaced after it is kept. Its value must survive later trips.
// CHECK-LABEL: @one_of_two_is_kept(
// CHECK:       obj.reuse
// EXEC: (10, 4) allocates 4
func.func @one_of_two_is_kept(%n: index, %when: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.materialize @Box(%c1 : index)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (!obj.ref) {
    %new = obj.alloc @Box
    %v = obj.load %old[@Box::@v] : index
    %sum = arith.addi %v, %i : index
    obj.store %sum, %new[@Box::@v] : index
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %old, @kept : !obj.ref
    }
    scf.yield %new : !obj.ref
  }
  %kept = obj.load_global @kept : !obj.ref
  %a = obj.load %kept[@Box::@v] : index
  %b = obj.load %last[@Box::@v] : index
  func.return %a, %b : index, index
}

// Each trip grows an array through three lengths. One that may escape takes no longer spare, so
// there is a spare for each length. The first array is the outer loop's own.
// CHECK-LABEL: @grows(
// CHECK:       obj.reuse_array
// EXEC: (10, 4) allocates 5
func.func @grows(%n: index, %when: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %empty = obj.alloc_array %c1 : index
  scf.for %i = %c0 to %n step %c1 {
    %whole = scf.for %j = %c0 to %c3 step %c1 iter_args(%old = %empty) -> (!obj.ref) {
      %length = obj.length %old
      %twice = arith.addi %length, %length : index
      %wider = obj.alloc_array %twice : index
      %v = obj.load_element %old[%c0] : index
      %sum = arith.addi %v, %i : index
      obj.store_element %sum, %wider[%c0] : index
      scf.yield %wider : !obj.ref
    }
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %whole, @kept : !obj.ref
    }
  }
  %kept = obj.load_global @kept : !obj.ref
  %v = obj.load_element %kept[%c0] : index
  func.return %v : index
}
