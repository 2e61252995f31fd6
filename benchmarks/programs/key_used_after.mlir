// A key is compared under its own lock and published only on a miss, then read again after the paths join.
obj.class @Key {
  obj.field @row : i64
  obj.field @col : i64
}

obj.global @last : !obj.ref

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c5 = arith.constant 5 : i64
  %c7 = arith.constant 7 : i64
  %null = obj.null
  %false = arith.constant false
  %true = arith.constant true
  %hits_4 = scf.for %i = %c0 to %n step %c1 iter_args(%hits = %c0) -> (i64) : i64 {
    %0 = arith.shrsi %i, %c5 : i64
    %key = obj.alloc @Key
    obj.store %0, %key[@Key::@row] : i64
    obj.store %c7, %key[@Key::@col] : i64
    %seen = obj.load_global @last : !obj.ref
    obj.lock %key
    %1 = obj.same %seen, %null
    %2 = arith.xori %1, %true : i1
    %same_2 = scf.if %2 -> (i1) {
      %row = obj.load %key[@Key::@row] : i64
      %row_1 = obj.load %seen[@Key::@row] : i64
      %3 = arith.cmpi eq, %row, %row_1 : i64
      %same_1 = scf.if %3 -> (i1) {
        %col = obj.load %key[@Key::@col] : i64
        %col_1 = obj.load %seen[@Key::@col] : i64
        %same = arith.cmpi eq, %col, %col_1 : i64
        scf.yield %same : i1
      } else {
        scf.yield %false : i1
      }
      scf.yield %same_1 : i1
    } else {
      scf.yield %false : i1
    }
    obj.unlock %key
    %hits_2 = scf.if %same_2 -> (i64) {
      %hits_1 = arith.addi %hits, %c1 : i64
      scf.yield %hits_1 : i64
    } else {
      obj.store_global %key, @last : !obj.ref
      scf.yield %hits : i64
    }
    %row_2 = obj.load %key[@Key::@row] : i64
    %hits_3 = arith.addi %hits_2, %row_2 : i64
    scf.yield %hits_3 : i64
  }
  func.return %hits_4 : i64
}
