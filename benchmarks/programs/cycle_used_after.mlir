// Two objects point at each other; rarely one is published, and both are read after the paths join.
obj.class @Node {
  obj.field @v : i64
  obj.field @peer : !obj.ref
}

obj.global @kept : !obj.ref

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  %c2 = arith.constant 2 : i64
  %c50 = arith.constant 50 : i64
  %c7 = arith.constant 7 : i64
  %true = arith.constant true
  %false = arith.constant false
  %c100000 = arith.constant 100000 : i64
  %total_2 = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (i64) : i64 {
    %a = obj.alloc @Node
    obj.store %i, %a[@Node::@v] : i64
    obj.store %null, %a[@Node::@peer] : !obj.ref
    %0 = arith.muli %i, %c2 : i64
    %b = obj.alloc @Node
    obj.store %0, %b[@Node::@v] : i64
    obj.store %null, %b[@Node::@peer] : !obj.ref
    obj.store %b, %a[@Node::@peer] : !obj.ref
    obj.store %a, %b[@Node::@peer] : !obj.ref
    %1 = arith.remsi %i, %c50 : i64
    %2 = arith.cmpi eq, %1, %c7 : i64
    scf.if %2 {
      obj.store_global %a, @kept : !obj.ref
    }
    %v = obj.load %a[@Node::@v] : i64
    %3 = arith.addi %total, %v : i64
    %v_1 = obj.load %b[@Node::@v] : i64
    %total_1 = arith.addi %3, %v_1 : i64
    scf.yield %total_1 : i64
  }
  %k = obj.load_global @kept : !obj.ref
  %4 = obj.same %k, %null
  %5 = arith.xori %4, %true : i1
  %total_5 = scf.if %5 -> (i64) {
    %p = obj.load %k[@Node::@peer] : !obj.ref
    %6 = obj.same %p, %null
    %7 = arith.xori %6, %true : i1
    %t_1 = scf.if %7 -> (i1) {
      %peer = obj.load %p[@Node::@peer] : !obj.ref
      %t = obj.same %peer, %k
      scf.yield %t : i1
    } else {
      scf.yield %false : i1
    }
    %total_4 = scf.if %t_1 -> (i64) {
      %v_2 = obj.load %p[@Node::@v] : i64
      %8 = arith.muli %v_2, %c100000 : i64
      %total_3 = arith.addi %total_2, %8 : i64
      scf.yield %total_3 : i64
    } else {
      scf.yield %total_2 : i64
    }
    scf.yield %total_4 : i64
  } else {
    scf.yield %total_2 : i64
  }
  func.return %total_5 : i64
}
