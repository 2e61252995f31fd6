// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

// Each function pins an optimisation that is missed. A pass that learns it changes the test.

obj.class @Link {
  obj.field @item : !obj.ref
  obj.field @next : !obj.ref
}
obj.class @Box { obj.field @v : index }
obj.global @kept : !obj.ref

func.func private @list(%n: index) -> !obj.ref attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %null) -> (!obj.ref) {
    %box = obj.materialize @Box(%i : index)
    %link = obj.materialize @Link(%box, %rest : !obj.ref, !obj.ref)
    scf.yield %link : !obj.ref
  }
  func.return %list : !obj.ref
}

func.func private @second_item(%list: !obj.ref) -> !obj.ref attributes {no_inline} {
  %next = obj.load %list[@Link::@next] : !obj.ref
  %item = obj.load %next[@Link::@item] : !obj.ref
  func.return %item : !obj.ref
}

// A zone takes all of this list, unlike that of the next test.
// EXEC: (5) allocates 0
func.func @plain_list(%n: index) -> index {
  %list = func.call @list(%n) : (index) -> !obj.ref
  %item = func.call @second_item(%list) : (!obj.ref) -> !obj.ref
  %v = obj.load %item[@Box::@v] : index
  func.return %v : index
}

// KNOWN MISS: the links go in a zone, but all items stay on the heap with the one that is published.
// EXEC: (5) allocates 5
func.func @one_item_published(%n: index) {
  %list = func.call @list(%n) : (index) -> !obj.ref
  %item = func.call @second_item(%list) : (!obj.ref) -> !obj.ref
  obj.store_global %item, @kept : !obj.ref
  func.return
}

func.func private @search(%box: !obj.ref, %depth: index, %when: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = obj.load %box[@Box::@v] : index
  %rare = arith.cmpi eq, %v, %when : index
  scf.if %rare {
    obj.store_global %box, @kept : !obj.ref
  }
  %deeper = arith.cmpi ne, %depth, %c0 : index
  scf.if %deeper {
    %less = arith.subi %depth, %c1 : index
    func.call @search(%box, %less, %when) : (!obj.ref, index, index) -> ()
    func.call @search(%box, %less, %when) : (!obj.ref, index, index) -> ()
  }
  func.return
}

// KNOWN MISS: no box is kept, but a recursive callee that is given each one twice might keep it.
// EXEC: (5, 99) allocates 5
func.func @rarely_kept_by_a_recursion(%n: index, %when: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %box = obj.materialize @Box(%i : index)
    func.call @search(%box, %n, %when) : (!obj.ref, index, index) -> ()
  }
  func.return
}

// KNOWN MISS: only the latest list is needed, but all stay in one zone until the call ends.
// CHECK-LABEL: @state_replaced(
// CHECK:       obj.zone_open
// CHECK:       scf.for
// CHECK-NOT:   obj.zone_close
// CHECK:       func.call @list.zoned
// CHECK-NOT:   obj.zone_close
// CHECK:       func.call @second_item
// CHECK:       obj.zone_close
func.func @state_replaced(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %state = obj.alloc @Link
  scf.for %i = %c0 to %n step %c1 {
    %list = func.call @list(%n) : (index) -> !obj.ref
    obj.store %list, %state[@Link::@next] : !obj.ref
  }
  %item = func.call @second_item(%state) : (!obj.ref) -> !obj.ref
  %v = obj.load %item[@Box::@v] : index
  func.return %v : index
}
