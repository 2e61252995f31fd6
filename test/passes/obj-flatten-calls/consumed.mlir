// RUN: xdsl-opt -p obj-flatten-calls,obj-verify %s | filecheck %s
// RUN: xdsl-escape explain -p obj-flatten-calls --function fresh_each_time %s | filecheck %s --check-prefix=EXPLAIN

// A callee that rarely keeps an argument builds it, if its caller has no more use for it.

obj.class @Box { obj.field @v : index }
obj.global @kept : !obj.ref

// CHECK-LABEL: func.func private @visit.flat(%box_v: index, %depth: index) {
// CHECK-NOT:   obj.
// CHECK:       scf.if
// CHECK:       obj.materialize @Box(%box_v : index)
// CHECK-NEXT:  obj.store_global %box, @kept : !obj.ref
// CHECK-NOT:   obj.
// CHECK:       func.return
func.func private @visit(%box: !obj.ref, %depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %v = obj.load %box[@Box::@v] : index
  %rest = arith.remui %v, %c4 : index
  %rare = arith.cmpi eq, %rest, %c0 : index
  scf.if %rare {
    obj.store_global %box, @kept : !obj.ref
  }
  %deeper = arith.cmpi ne, %depth, %c0 : index
  scf.if %deeper {
    %next = obj.alloc @Box
    %less = arith.subi %depth, %c1 : index
    %more = arith.addi %v, %c1 : index
    obj.store %v, %next[@Box::@v] : index
    obj.store %more, %next[@Box::@v] : index
    func.call @visit(%next, %less) : (!obj.ref, index) -> ()
  }
  func.return
}

// EXPLAIN: @Box in @fresh_each_time: allocated only where needed
// EXPLAIN: stored in the global @kept
// EXEC: (1, 9) allocates 2
func.func @fresh_each_time(%first: index, %depth: index) -> index {
  %box = obj.materialize @Box(%first : index)
  func.call @visit(%box, %depth) : (!obj.ref, index) -> ()
  %kept = obj.load_global @kept : !obj.ref
  %v = obj.load %kept[@Box::@v] : index
  func.return %v : index
}

// EXEC: (4) allocates 1
func.func @named_again(%first: index) -> i1 {
  %c0 = arith.constant 0 : index
  %box = obj.materialize @Box(%first : index)
  func.call @visit(%box, %c0) : (!obj.ref, index) -> ()
  %kept = obj.load_global @kept : !obj.ref
  %same = obj.same %kept, %box
  func.return %same : i1
}

// EXEC: (4, 3) allocates 1
func.func @passed_on_each_trip(%first: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %box = obj.materialize @Box(%first : index)
  scf.for %i = %c0 to %n step %c1 {
    func.call @visit(%box, %c0) : (!obj.ref, index) -> ()
  }
  func.return
}

func.func private @keep(%box: !obj.ref) {
  obj.store_global %box, @kept : !obj.ref
  func.return
}

// CHECK-LABEL: @always_kept(
// CHECK-NEXT:  obj.materialize
// CHECK-NEXT:  func.call @keep(%box)
// EXEC: (4) allocates 1
func.func @always_kept(%first: index) {
  %box = obj.materialize @Box(%first : index)
  func.call @keep(%box) : (!obj.ref) -> ()
  func.return
}
