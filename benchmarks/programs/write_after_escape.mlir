// After a rare escape, a write through the local name must show through the global, and back.
obj.class @Box {
  obj.field @v : i64
}

obj.global @kept : !obj.ref

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  %c40 = arith.constant 40 : i64
  %c3 = arith.constant 3 : i64
  %true = arith.constant true
  %c2 = arith.constant 2 : i64
  %total_4 = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (i64) : i64 {
    %b = obj.alloc @Box
    obj.store %i, %b[@Box::@v] : i64
    %0 = arith.remsi %i, %c40 : i64
    %1 = arith.cmpi eq, %0, %c3 : i64
    scf.if %1 {
      obj.store_global %b, @kept : !obj.ref
    }
    %v = obj.load %b[@Box::@v] : i64
    %v_1 = arith.addi %v, %c1 : i64
    obj.store %v_1, %b[@Box::@v] : i64
    %k = obj.load_global @kept : !obj.ref
    %2 = obj.same %k, %null
    %3 = arith.xori %2, %true : i1
    %total_2 = scf.if %3 -> (i64) {
      %v_2 = obj.load %k[@Box::@v] : i64
      %v_3 = arith.addi %v_2, %c2 : i64
      obj.store %v_3, %k[@Box::@v] : i64
      %v_4 = obj.load %k[@Box::@v] : i64
      %total_1 = arith.addi %total, %v_4 : i64
      scf.yield %total_1 : i64
    } else {
      scf.yield %total : i64
    }
    %v_5 = obj.load %b[@Box::@v] : i64
    %total_3 = arith.addi %total_2, %v_5 : i64
    scf.yield %total_3 : i64
  }
  func.return %total_4 : i64
}
