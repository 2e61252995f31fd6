// An object escapes at random, `percent` times in 100, and is then accessed 37 times.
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
  %total, %last = scf.for %i = %c0 to %n step %c1
      iter_args(%sum = %c0, %old = %c1) -> (i64, i64) : i64 {
    %product = arith.muli %old, %multiplier : i64
    %random = arith.addi %product, %c1 : i64
    %high = arith.shrui %random, %c32 : i64
    %scaled = arith.muli %high, %c100 : i64
    %roll = arith.shrui %scaled, %c32 : i64
    %escapes = arith.cmpi ult, %roll, %percent : i64

    %pair = obj.materialize @Pair(%i, %high : i64, i64)
    scf.if %escapes {
      obj.store_global %pair, @kept : !obj.ref
    }

    %a0 = obj.load %pair[@Pair::@a] : i64
    %b0 = obj.load %pair[@Pair::@b] : i64
    %mixed0 = arith.addi %a0, %b0 : i64
    obj.store %mixed0, %pair[@Pair::@a] : i64
    %a1 = obj.load %pair[@Pair::@a] : i64
    %b1 = obj.load %pair[@Pair::@b] : i64
    %mixed1 = arith.xori %a1, %b1 : i64
    obj.store %mixed1, %pair[@Pair::@b] : i64
    %a2 = obj.load %pair[@Pair::@a] : i64
    %b2 = obj.load %pair[@Pair::@b] : i64
    %mixed2 = arith.addi %a2, %b2 : i64
    obj.store %mixed2, %pair[@Pair::@a] : i64
    %a3 = obj.load %pair[@Pair::@a] : i64
    %b3 = obj.load %pair[@Pair::@b] : i64
    %mixed3 = arith.xori %a3, %b3 : i64
    obj.store %mixed3, %pair[@Pair::@b] : i64
    %a4 = obj.load %pair[@Pair::@a] : i64
    %b4 = obj.load %pair[@Pair::@b] : i64
    %mixed4 = arith.addi %a4, %b4 : i64
    obj.store %mixed4, %pair[@Pair::@a] : i64
    %a5 = obj.load %pair[@Pair::@a] : i64
    %b5 = obj.load %pair[@Pair::@b] : i64
    %mixed5 = arith.xori %a5, %b5 : i64
    obj.store %mixed5, %pair[@Pair::@b] : i64
    %a6 = obj.load %pair[@Pair::@a] : i64
    %b6 = obj.load %pair[@Pair::@b] : i64
    %mixed6 = arith.addi %a6, %b6 : i64
    obj.store %mixed6, %pair[@Pair::@a] : i64
    %a7 = obj.load %pair[@Pair::@a] : i64
    %b7 = obj.load %pair[@Pair::@b] : i64
    %mixed7 = arith.xori %a7, %b7 : i64
    obj.store %mixed7, %pair[@Pair::@b] : i64
    %a8 = obj.load %pair[@Pair::@a] : i64
    %b8 = obj.load %pair[@Pair::@b] : i64
    %mixed8 = arith.addi %a8, %b8 : i64
    obj.store %mixed8, %pair[@Pair::@a] : i64
    %a9 = obj.load %pair[@Pair::@a] : i64
    %b9 = obj.load %pair[@Pair::@b] : i64
    %mixed9 = arith.xori %a9, %b9 : i64
    obj.store %mixed9, %pair[@Pair::@b] : i64
    %a10 = obj.load %pair[@Pair::@a] : i64
    %b10 = obj.load %pair[@Pair::@b] : i64
    %mixed10 = arith.addi %a10, %b10 : i64
    obj.store %mixed10, %pair[@Pair::@a] : i64
    %a11 = obj.load %pair[@Pair::@a] : i64
    %b11 = obj.load %pair[@Pair::@b] : i64
    %mixed11 = arith.xori %a11, %b11 : i64
    obj.store %mixed11, %pair[@Pair::@b] : i64
    %result = obj.load %pair[@Pair::@b] : i64
    %next = arith.addi %sum, %result : i64
    scf.yield %next, %random : i64, i64
  }
  func.return %total : i64
}
