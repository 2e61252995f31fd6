// A boxed number changes class as a loop runs, as in a dynamic language.
obj.class @Number {}

obj.class @Small extends @Number {
  obj.field @v : i64
}

obj.class @Wide extends @Number {
  obj.field @lo : i64
  obj.field @hi : i64
}

func.func private @Number_init(%self: !obj.ref) {
  func.return
}

func.func @run(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  %c3 = arith.constant 3 : i64
  %c4096 = arith.constant 4096 : i64
  %c4095 = arith.constant 4095 : i64
  %c12 = arith.constant 12 : i64
  %c63 = arith.constant 63 : i64
  %cm1 = arith.constant -1 : i64
  %x = obj.alloc @Small
  obj.store %c1, %x[@Small::@v] : i64
  %x_8 = scf.for %i = %c0 to %n step %c1 iter_args(%x_1 = %x) -> (!obj.ref) : i64 {
    %0 = obj.instance_of %x_1, @Small
    %x_7 = scf.if %0 -> (!obj.ref) {
      %v = obj.load %x_1[@Small::@v] : i64
      %1 = arith.muli %v, %c3 : i64
      %v_1 = arith.addi %1, %i : i64
      %2 = arith.cmpi slt, %v_1, %c4096 : i64
      %x_4 = scf.if %2 -> (!obj.ref) {
        %x_2 = obj.alloc @Small
        obj.store %v_1, %x_2[@Small::@v] : i64
        scf.yield %x_2 : !obj.ref
      } else {
        %3 = arith.andi %v_1, %c4095 : i64
        %4 = arith.shrsi %v_1, %c12 : i64
        %x_3 = obj.alloc @Wide
        obj.store %3, %x_3[@Wide::@lo] : i64
        obj.store %4, %x_3[@Wide::@hi] : i64
        scf.yield %x_3 : !obj.ref
      }
      scf.yield %x_4 : !obj.ref
    } else {
      %5 = obj.instance_of %x_1, @Wide
      %x_6 = scf.if %5 -> (!obj.ref) {
        %lo = obj.load %x_1[@Wide::@lo] : i64
        %6 = arith.andi %lo, %c63 : i64
        %hi = obj.load %x_1[@Wide::@hi] : i64
        %7 = arith.addi %6, %hi : i64
        %x_5 = obj.alloc @Small
        obj.store %7, %x_5[@Small::@v] : i64
        scf.yield %x_5 : !obj.ref
      } else {
        scf.yield %x_1 : !obj.ref
      }
      scf.yield %x_6 : !obj.ref
    }
    scf.yield %x_7 : !obj.ref
  }
  %8 = obj.instance_of %x_8, @Small
  %result_1 = scf.if %8 -> (i64) {
    %result = obj.load %x_8[@Small::@v] : i64
    scf.yield %result : i64
  } else {
    scf.yield %cm1 : i64
  }
  func.return %result_1 : i64
}
