// A fresh object meets a shared one; the merged reference is written and read.
obj.class @Box {
  obj.field @v : i64
}

obj.global @zero : !obj.ref

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %null = obj.null
  %c1 = arith.constant 1 : i64
  %c7 = arith.constant 7 : i64
  %zero = obj.alloc @Box
  obj.store %c0, %zero[@Box::@v] : i64
  obj.store_global %zero, @zero : !obj.ref
  %total_2 = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (i64) : i64 {
    %b = obj.load_global @zero : !obj.ref
    %0 = obj.same %b, %null
    %1 = arith.andi %i, %c7 : i64
    %2 = arith.cmpi ne, %1, %c0 : i64
    %3 = arith.ori %0, %2 : i1
    %b_2 = scf.if %3 -> (!obj.ref) {
      %b_1 = obj.alloc @Box
      obj.store %i, %b_1[@Box::@v] : i64
      scf.yield %b_1 : !obj.ref
    } else {
      scf.yield %b : !obj.ref
    }
    %v = obj.load %b_2[@Box::@v] : i64
    %v_1 = arith.addi %v, %c1 : i64
    obj.store %v_1, %b_2[@Box::@v] : i64
    %v_2 = obj.load %b_2[@Box::@v] : i64
    %total_1 = arith.addi %total, %v_2 : i64
    scf.yield %total_1 : i64
  }
  func.return %total_2 : i64
}
