// As escape_in_loop, with two objects that escape on different trips, in either order.
obj.class @Pair {
  obj.field @a : i64
  obj.field @b : i64
}
obj.global @kept : !obj.ref

func.func @run(%n: i64, %percent: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c32 = arith.constant 32 : i64
  %c100 = arith.constant 100 : i64
  %multiplier = arith.constant 6364136223846793005 : i64
  %trips = arith.constant 200 : i64
  %total, %last = scf.for %i = %c0 to %n step %c1
      iter_args(%sum = %c0, %old = %c1) -> (i64, i64) : i64 {
    %product = arith.muli %old, %multiplier : i64
    %random = arith.addi %product, %c1 : i64
    %high = arith.shrui %random, %c32 : i64
    %scaled = arith.muli %high, %c100 : i64
    %roll = arith.shrui %scaled, %c32 : i64
    %escapes = arith.cmpi ult, %roll, %percent : i64
    %other_roll = arith.remui %high, %c100 : i64
    %other_escapes = arith.cmpi ult, %other_roll, %percent : i64

    %pair = obj.materialize @Pair(%i, %high : i64, i64)
    %other = obj.materialize @Pair(%high, %i : i64, i64)
    scf.for %j = %c0 to %trips step %c1 : i64 {
      %is_time = arith.cmpi eq, %j, %roll : i64
      %now = arith.andi %is_time, %escapes : i1
      scf.if %now {
        obj.store_global %pair, @kept : !obj.ref
      }
      %is_other_time = arith.cmpi eq, %j, %other_roll : i64
      %other_now = arith.andi %is_other_time, %other_escapes : i1
      scf.if %other_now {
        obj.store_global %other, @kept : !obj.ref
      }
      %a = obj.load %pair[@Pair::@a] : i64
      %b = obj.load %other[@Pair::@b] : i64
      %added = arith.addi %a, %b : i64
      %mixed = arith.xori %b, %a : i64
      obj.store %added, %pair[@Pair::@a] : i64
      obj.store %mixed, %other[@Pair::@b] : i64
    }
    %result = obj.load %other[@Pair::@b] : i64
    %next = arith.addi %sum, %result : i64
    scf.yield %next, %random : i64, i64
  }
  func.return %total : i64
}
