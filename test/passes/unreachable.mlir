// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s --check-prefix=SROA
// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s --check-prefix=STACK

obj.class @Box { obj.field @v : i64 }

// The code after a scope that is never left may still name an object.
// SROA-LABEL: @after_a_dead_end(
// SROA-NOT:   @Box
// SROA:       func.return
// EXEC: (0, 3) allocates 0
func.func @after_a_dead_end(%fails: i1, %x: i64) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  scf.if %fails {
    %never = obj.scope -> i64 {
      ub.unreachable
    }
    obj.store %never, %box[@Box::@v] : i64
  }
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

func.func private @checked(%box: !obj.ref, %ok: i1) -> i64 {
  obj.guard %ok else {
    ub.unreachable
  }
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

// It is no unknown code, which could call back or keep the object.
// STACK-LABEL: @passed_to_a_function_that_may_stop(
// STACK:       obj.materialize stack @Box
func.func @passed_to_a_function_that_may_stop(%x: i64, %ok: i1) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  %v = func.call @checked(%box, %ok) : (!obj.ref, i1) -> i64
  %sum = arith.addi %v, %x : i64
  func.return %sum : i64
}
