// An immutable point is replaced on every trip of a loop. It never escapes, so no allocation stays.
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}

func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %origin = obj.alloc @Point

  %end = scf.for %i = %zero to %n step %one iter_args(%p = %origin) -> (!obj.ref) : i64 {
    %x = obj.load %p[@Point::@x] : i64
    %y = obj.load %p[@Point::@y] : i64
    %next_x = arith.addi %x, %one : i64
    %next_y = arith.addi %y, %x : i64
    %next = obj.materialize @Point(%next_x, %next_y : i64, i64)
    scf.yield %next : !obj.ref
  }

  %height = obj.load %end[@Point::@y] : i64
  func.return %height : i64
}
