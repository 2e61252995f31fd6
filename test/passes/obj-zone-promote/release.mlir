// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

obj.class @Link { obj.field @next : !obj.ref }
obj.global @kept : !obj.ref

func.func private @list(%n: index, %tail: !obj.ref) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %tail) -> (!obj.ref) {
    %link = obj.materialize @Link(%rest : !obj.ref)
    scf.yield %link : !obj.ref
  }
  func.return %list : !obj.ref
}

func.func private @length(%list: !obj.ref) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  cf.br ^test(%list, %c0 : !obj.ref, index)
^test(%link: !obj.ref, %count: index):
  %done = obj.same %link, %null
  cf.cond_br %done, ^end, ^step
^step:
  %next = obj.load %link[@Link::@next] : !obj.ref
  %more = arith.addi %count, %c1 : index
  cf.br ^test(%next, %more : !obj.ref, index)
^end:
  func.return %count : index
}

// Only the list that is kept counts as heap, and it is still whole after its zone has closed.
// CHECK-LABEL: @rarely_kept(
// CHECK:       %zone = obj.zone_open
// CHECK:       scf.if
// CHECK-NEXT:  obj.zone_release %zone
// CHECK-NEXT:  obj.store_global
// CHECK:       obj.zone_close %zone
// EXEC: (9, 4) allocates 4
// EXEC: (9, 99) allocates 0
func.func @rarely_kept(%n: index, %when: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  scf.for %i = %c0 to %n step %c1 {
    %list = func.call @list(%i, %null) : (index, !obj.ref) -> !obj.ref
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %list, @kept : !obj.ref
    }
  }
  %kept = obj.load_global @kept : !obj.ref
  %length = func.call @length(%kept) : (!obj.ref) -> index
  func.return %length : index
}

// CHECK-LABEL: @always_kept(
// CHECK-NOT:   zone
// CHECK:       func.return
// EXEC: (4) allocates 6
func.func @always_kept(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  scf.for %i = %c0 to %n step %c1 {
    %list = func.call @list(%i, %null) : (index, !obj.ref) -> !obj.ref
    obj.store_global %list, @kept : !obj.ref
  }
  func.return
}

// CHECK-LABEL: func.func @returned_if(
// CHECK:       obj.zone_release %zone
// CHECK-NEXT:  obj.zone_close %zone
// CHECK-NEXT:  obj.exit %list
func.func @returned_if(%n: index, %drop: i1) -> !obj.ref {
  %null = obj.null
  %list = func.call @list(%n, %null) : (index, !obj.ref) -> !obj.ref
  cf.cond_br %drop, ^dropped, ^wanted
^wanted:
  obj.exit %list : !obj.ref
^dropped:
  func.return %null : !obj.ref
}

func.func private @grow(%link: !obj.ref, %n: index) {
  %tail = obj.load %link[@Link::@next] : !obj.ref
  %list = func.call @list(%n, %tail) : (index, !obj.ref) -> !obj.ref
  obj.store %list, %link[@Link::@next] : !obj.ref
  func.return
}

// What a callee adds to an object that may have escaped has escaped too.
// EXEC: (3, 3) allocates 4
func.func @grown_after_escaping(%n: index, %when: index) -> index {
  %head = obj.alloc @Link
  %rare = arith.cmpi eq, %n, %when : index
  scf.if %rare {
    obj.store_global %head, @kept : !obj.ref
  }
  func.call @grow(%head, %n) : (!obj.ref, index) -> ()
  %kept = obj.load_global @kept : !obj.ref
  %length = func.call @length(%kept) : (!obj.ref) -> index
  func.return %length : index
}

// The list that escapes does not take the other along.
// EXEC: (3, 3) allocates 3
func.func @one_of_two(%n: index, %when: index) -> index {
  %null = obj.null
  %scratch = func.call @list(%n, %null) : (index, !obj.ref) -> !obj.ref
  %list = func.call @list(%n, %null) : (index, !obj.ref) -> !obj.ref
  %rare = arith.cmpi eq, %n, %when : index
  scf.if %rare {
    obj.store_global %list, @kept : !obj.ref
  }
  %length = func.call @length(%scratch) : (!obj.ref) -> index
  func.return %length : index
}
