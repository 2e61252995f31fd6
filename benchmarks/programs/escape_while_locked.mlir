// An object escapes, through its holder, while it is locked twice.
obj.class @Box {
  obj.field @v : i64
}

obj.class @Holder {
  obj.field @box : !obj.ref
}

obj.global @kept : !obj.ref

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  %c64 = arith.constant 64 : i64
  %c9 = arith.constant 9 : i64
  %true = arith.constant true
  %total_2 = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (i64) : i64 {
    %b = obj.alloc @Box
    obj.store %i, %b[@Box::@v] : i64
    obj.lock %b
    obj.lock %b
    %0 = arith.remsi %i, %c64 : i64
    %1 = arith.cmpi eq, %0, %c9 : i64
    scf.if %1 {
      %kept = obj.alloc @Holder
      obj.store %b, %kept[@Holder::@box] : !obj.ref
      obj.store_global %kept, @kept : !obj.ref
    }
    %v = obj.load %b[@Box::@v] : i64
    %v_1 = arith.addi %v, %c1 : i64
    obj.store %v_1, %b[@Box::@v] : i64
    obj.unlock %b
    obj.unlock %b
    %v_2 = obj.load %b[@Box::@v] : i64
    %total_1 = arith.addi %total, %v_2 : i64
    scf.yield %total_1 : i64
  }
  %k = obj.load_global @kept : !obj.ref
  %2 = obj.same %k, %null
  %3 = arith.xori %2, %true : i1
  %total_4 = scf.if %3 -> (i64) {
    %box = obj.load %k[@Holder::@box] : !obj.ref
    %v_3 = obj.load %box[@Box::@v] : i64
    %total_3 = arith.addi %total_2, %v_3 : i64
    scf.yield %total_3 : i64
  } else {
    scf.yield %total_2 : i64
  }
  func.return %total_4 : i64
}
