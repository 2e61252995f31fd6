// An optional object: null on one path, fresh on the other, and the best so far carried round the loop.
obj.class @Hit {
  obj.field @cost : i64
  obj.field @at : i64
}

func.func @run(%n: i64) -> i64 {
  %null = obj.null
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %c37 = arith.constant 37 : i64
  %c101 = arith.constant 101 : i64
  %true = arith.constant true
  %cm1 = arith.constant -1 : i64
  %c1000 = arith.constant 1000 : i64
  %best_4 = scf.for %i = %c0 to %n step %c1 iter_args(%best = %null) -> (!obj.ref) : i64 {
    %0 = arith.remsi %i, %c3 : i64
    %1 = arith.cmpi eq, %0, %c1 : i64
    %hit_1 = scf.if %1 -> (!obj.ref) {
      %2 = arith.muli %i, %c37 : i64
      %3 = arith.remsi %2, %c101 : i64
      %hit = obj.alloc @Hit
      obj.store %3, %hit[@Hit::@cost] : i64
      obj.store %i, %hit[@Hit::@at] : i64
      scf.yield %hit : !obj.ref
    } else {
      scf.yield %null : !obj.ref
    }
    %4 = obj.same %hit_1, %null
    %5 = arith.xori %4, %true : i1
    %best_3 = scf.if %5 -> (!obj.ref) {
      %6 = obj.same %best, %null
      %best_2 = scf.if %6 -> (!obj.ref) {
        scf.yield %hit_1 : !obj.ref
      } else {
        %cost = obj.load %hit_1[@Hit::@cost] : i64
        %cost_1 = obj.load %best[@Hit::@cost] : i64
        %7 = arith.cmpi slt, %cost, %cost_1 : i64
        %best_1 = scf.if %7 -> (!obj.ref) {
          scf.yield %hit_1 : !obj.ref
        } else {
          scf.yield %best : !obj.ref
        }
        scf.yield %best_1 : !obj.ref
      }
      scf.yield %best_2 : !obj.ref
    } else {
      scf.yield %best : !obj.ref
    }
    scf.yield %best_3 : !obj.ref
  }
  %8 = obj.same %best_4, %null
  %result_1 = scf.if %8 -> (i64) {
    scf.yield %cm1 : i64
  } else {
    %cost_2 = obj.load %best_4[@Hit::@cost] : i64
    %9 = arith.muli %cost_2, %c1000 : i64
    %at = obj.load %best_4[@Hit::@at] : i64
    %result = arith.addi %9, %at : i64
    scf.yield %result : i64
  }
  func.return %result_1 : i64
}
