// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

// A dead stack object must not keep what the heap would have given back.

obj.class @Box { obj.field @item : !obj.ref }
obj.class @Number { obj.field @value : i64 }
obj.global @kept : !obj.ref

func.func private @look(%box: !obj.ref) {
  %item = obj.load %box[@Box::@item] : !obj.ref
  func.return
}

func.func private @look_and_work(%box: !obj.ref, %n: index) {
  %item = obj.load %box[@Box::@item] : !obj.ref
  %work = obj.alloc_array %n : i64
  obj.store_global %work, @kept : !obj.ref
  func.return
}

// CHECK-LABEL: @cleared(
// CHECK:       %box = obj.materialize stack @Box
// CHECK-NEXT:  func.call @look(%box)
// CHECK-NEXT:  obj.lifetime_end %box
func.func @cleared(%data: !obj.ref) {
  %box = obj.materialize @Box(%data : !obj.ref)
  func.call @look(%box) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @cleared_in_each_arm(
// CHECK:       func.call @look(%box)
// CHECK-NEXT:  obj.lifetime_end %box
// CHECK:       else
// CHECK-NEXT:  obj.lifetime_end %box
// CHECK-NEXT:  func.call @look_and_work(
func.func @cleared_in_each_arm(%data: !obj.ref, %n: index, %c: i1) {
  %box = obj.materialize @Box(%data : !obj.ref)
  scf.if %c {
    func.call @look(%box) : (!obj.ref) -> ()
  } else {
    func.call @look_and_work(%data, %n) : (!obj.ref, index) -> ()
  }
  func.return
}

// CHECK-LABEL: @holds_little(
// CHECK:       %box = obj.materialize stack @Box
// CHECK-NOT:   lifetime_end
func.func @holds_little(%n: index) {
  %number = obj.alloc @Number
  %box = obj.materialize @Box(%number : !obj.ref)
  func.call @look_and_work(%box, %n) : (!obj.ref, index) -> ()
  func.return
}

// The callee is done with the box long before it returns.
// CHECK-LABEL: @dies_in_the_callee(
// CHECK:       %box = obj.materialize @Box
func.func @dies_in_the_callee(%data: !obj.ref, %n: index) {
  %box = obj.materialize @Box(%data : !obj.ref)
  func.call @look_and_work(%box, %n) : (!obj.ref, index) -> ()
  func.return
}

// CHECK-LABEL: @outlives_the_callee(
// CHECK:       %box = obj.materialize stack @Box
func.func @outlives_the_callee(%data: !obj.ref, %n: index) {
  %box = obj.materialize @Box(%data : !obj.ref)
  func.call @look_and_work(%box, %n) : (!obj.ref, index) -> ()
  func.call @look(%box) : (!obj.ref) -> ()
  func.return
}

// KNOWN MISS: the box is dead if the other is chosen, but nothing says so, and it gets no slot.
// CHECK-LABEL: @perhaps_chosen(
// CHECK:       %box = obj.materialize @Box
func.func @perhaps_chosen(%data: !obj.ref, %n: index, %c: i1) {
  %box = obj.materialize @Box(%data : !obj.ref)
  %either = arith.select %c, %box, %data : !obj.ref
  func.call @look_and_work(%data, %n) : (!obj.ref, index) -> ()
  func.call @look(%either) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @made_only_if_chosen(
// CHECK:       obj.materialize stack @Box
// CHECK:       func.call @look(%either)
// CHECK-NEXT:  obj.lifetime_end
func.func @made_only_if_chosen(%data: !obj.ref, %n: index, %c: i1) {
  %either = scf.if %c -> (!obj.ref) {
    %box = obj.materialize @Box(%data : !obj.ref)
    scf.yield %box : !obj.ref
  } else {
    scf.yield %data : !obj.ref
  }
  func.call @look_and_work(%data, %n) : (!obj.ref, index) -> ()
  func.call @look(%either) : (!obj.ref) -> ()
  func.return
}

func.func private @peek(%holder: !obj.ref) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %held = obj.load_element %holder[%c0] : !obj.ref
  func.return
}

// What is little in one call adds up over the levels of a recursion.
// CHECK-LABEL: @little_at_each_level(
// CHECK:         obj.lifetime_end %holder
// CHECK:         func.call @little_at_each_level
func.func @little_at_each_level(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %deeper = arith.cmpi ne, %n, %c0 : index
  %depth = scf.if %deeper -> (index) {
    %data = obj.alloc_array %c100 : i64
    %holder = obj.materialize_array [%data] : !obj.ref
    func.call @peek(%holder) : (!obj.ref) -> ()
    %less = arith.subi %n, %c1 : index
    %below = func.call @little_at_each_level(%less) : (index) -> index
    %more = arith.subi %n, %below : index
    scf.yield %more : index
  } else {
    scf.yield %c0 : index
  }
  func.return %depth : index
}
