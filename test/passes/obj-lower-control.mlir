// REQUIRES: xdsl-0.73
// RUN: xdsl-opt -p obj-lower-control,obj-verify %s | filecheck %s

// CHECK-LABEL: func.func @branches
// CHECK-NEXT:    cf.cond_br %c, ^[[THEN:.+]], ^[[ELSE:.+]]
// CHECK-NEXT:  ^[[THEN]]:
// CHECK-NEXT:    cf.br ^[[JOIN:.+]](%a : i64)
// CHECK-NEXT:  ^[[ELSE]]:
// CHECK-NEXT:    cf.br ^[[JOIN]](%b : i64)
// CHECK-NEXT:  ^[[JOIN]](%chosen: i64):
// CHECK-NEXT:    cf.cond_br %c, ^[[ONLY:.+]], ^[[END:.+]]
// CHECK-NEXT:  ^[[ONLY]]:
// CHECK-NEXT:    "test.op"
// CHECK-NEXT:    cf.br ^[[END]]
// CHECK-NEXT:  ^[[END]]:
// CHECK-NEXT:    func.return %chosen
func.func @branches(%c: i1, %a: i64, %b: i64) -> i64 {
  %chosen = scf.if %c -> (i64) {
    scf.yield %a : i64
  } else {
    scf.yield %b : i64
  }
  scf.if %c {
    "test.op"() : () -> ()
  }
  func.return %chosen : i64
}

// An unknown step is checked, and the loop ends if adding it overflows.
// CHECK-LABEL: func.func @counted
// CHECK:         cf.assert %{{.+}}, "the step of scf.for must be positive"
// CHECK-NEXT:    cf.br ^[[HEADER:.+]](%from, %from : i8, i8)
// CHECK-NEXT:  ^[[HEADER]](%i: i8, %last: i8):
// CHECK-NEXT:    %[[MORE:.+]] = arith.cmpi slt, %i, %to : i8
// CHECK-NEXT:    cf.cond_br %[[MORE]], ^[[BODY:.+]], ^[[END:.+]](%last : i8)
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    %[[NEXT:.+]] = arith.addi %i, %step : i8
// CHECK-NEXT:    %[[ROSE:.+]] = arith.cmpi slt, %i, %[[NEXT]] : i8
// CHECK-NEXT:    cf.cond_br %[[ROSE]], ^[[HEADER]](%[[NEXT]], %i : i8, i8), ^[[END]](%i : i8)
// CHECK-NEXT:  ^[[END]](%result: i8):
func.func @counted(%from: i8, %to: i8, %step: i8) -> i8 {
  %result = scf.for %i = %from to %to step %step iter_args(%last = %from) -> (i8) : i8 {
    scf.yield %i : i8
  }
  func.return %result : i8
}

// A step of one needs neither test.
// CHECK-LABEL: func.func @by_one
// CHECK-NOT:     cf.assert
// CHECK:         arith.cmpi ult, %i, %to : i8
// CHECK:         arith.addi %i, %one : i8
// CHECK-NEXT:    cf.br
func.func @by_one(%from: i8, %to: i8) {
  %one = arith.constant 1 : i8
  scf.for %i = %from to %to step %one : i8 {
    scf.yield
  } {unsignedCmp}
  func.return
}

// A loop with no effect is kept, since it may never end.
// CHECK-LABEL: func.func @endless
// CHECK-NEXT:    cf.br ^[[BEFORE:.+]]
// CHECK-NEXT:  ^[[BEFORE]]:
// CHECK-NEXT:    cf.cond_br %c, ^[[AFTER:.+]], ^{{.+}}
// CHECK-NEXT:  ^[[AFTER]]:
// CHECK-NEXT:    cf.br ^[[BEFORE]]
func.func @endless(%c: i1) {
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  func.return
}

// CHECK-LABEL: func.func @wide_switch
// CHECK-NEXT:    %[[FLAG:.+]] = arith.index_cast %n : index to i64
// CHECK-NEXT:    cf.switch %[[FLAG]] : i64
// CHECK-NEXT:      default: ^
// CHECK-NEXT:      4294967296: ^
func.func @wide_switch(%n: index) {
  scf.index_switch %n
  case 4294967296 {
    scf.yield
  }
  default {
    scf.yield
  }
  func.return
}

// An exit leaves the nearest scope, and after that scope it leaves the function.
// CHECK-LABEL: func.func @exits
// CHECK:         cf.cond_br %c, ^[[STAY:.+]], ^[[LEAVE_SCOPE:.+]]
// CHECK-NEXT:  ^[[LEAVE_SCOPE]]:
// CHECK-NEXT:    obj.cold
// CHECK-NEXT:    cf.br ^[[AFTER:.+]](%a : i64)
// CHECK-NEXT:  ^[[STAY]]:
// CHECK-NEXT:    cf.br ^[[AFTER]](%b : i64)
// CHECK-NEXT:  ^[[AFTER]](%scoped: i64):
// CHECK-NEXT:    cf.cond_br %c, ^{{.+}}, ^[[LEAVE_FUNCTION:.+]]
// CHECK-NEXT:  ^[[LEAVE_FUNCTION]]:
// CHECK-NEXT:    obj.cold
// CHECK-NEXT:    func.return %scoped
func.func @exits(%c: i1, %a: i64, %b: i64) -> i64 {
  %scoped = obj.scope -> i64 {
    obj.guard %c else {
      obj.exit %a : i64
    }
    obj.exit %b : i64
  }
  obj.guard %c else {
    obj.exit %scoped : i64
  }
  func.return %a : i64
}

// Another op's region may have to stay one block.
// CHECK-LABEL: func.func @foreign_region
// CHECK-NEXT:    "test.op"
// CHECK-NEXT:      scf.if
func.func @foreign_region(%c: i1) {
  "test.op"() ({
    scf.if %c {
    }
    "test.termop"() : () -> ()
  }) : () -> ()
  func.return
}
