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
