// One of four classes is picked at random, and a method that needs the real object is invoked.
obj.class @Square {
  obj.field @side : i64
  obj.method "size" = @square_size
}
obj.class @Rectangle {
  obj.field @width : i64
  obj.field @height : i64
  obj.method "size" = @rectangle_size
}
obj.class @Triangle {
  obj.field @base : i64
  obj.field @height : i64
  obj.method "size" = @triangle_size
}
obj.class @Line {
  obj.field @length : i64
  obj.method "size" = @line_size
}

func.func private @square_size(%self: !obj.ref) -> i64 {
  %side = obj.load %self[@Square::@side] : i64
  %size = arith.muli %side, %side : i64
  func.return %size : i64
}
func.func private @rectangle_size(%self: !obj.ref) -> i64 {
  %width = obj.load %self[@Rectangle::@width] : i64
  %height = obj.load %self[@Rectangle::@height] : i64
  %size = arith.muli %width, %height : i64
  func.return %size : i64
}
func.func private @triangle_size(%self: !obj.ref) -> i64 {
  %base = obj.load %self[@Triangle::@base] : i64
  %height = obj.load %self[@Triangle::@height] : i64
  %size = arith.addi %base, %height : i64
  func.return %size : i64
}
func.func private @line_size(%self: !obj.ref) -> i64 {
  %length = obj.load %self[@Line::@length] : i64
  %size = arith.addi %length, %length : i64
  func.return %size : i64
}

func.func @run(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c62 = arith.constant 62 : i64
  %multiplier = arith.constant 6364136223846793005 : i64
  %total, %last = scf.for %i = %c0 to %n step %c1
      iter_args(%sum = %c0, %old = %c1) -> (i64, i64) : i64 {
    %product = arith.muli %old, %multiplier : i64
    %random = arith.addi %product, %c1 : i64
    %high = arith.shrui %random, %c62 : i64
    %kind = arith.index_cast %high : i64 to index
    %shape = scf.index_switch %kind -> !obj.ref
    case 0 {
      %square = obj.materialize @Square(%i : i64)
      scf.yield %square : !obj.ref
    }
    case 1 {
      %rectangle = obj.materialize @Rectangle(%i, %random : i64, i64)
      scf.yield %rectangle : !obj.ref
    }
    case 2 {
      %triangle = obj.materialize @Triangle(%i, %random : i64, i64)
      scf.yield %triangle : !obj.ref
    }
    default {
      %line = obj.materialize @Line(%i : i64)
      scf.yield %line : !obj.ref
    }

    %result = obj.invoke "size"(%shape) : (!obj.ref) -> i64
    %next = arith.addi %sum, %result : i64
    scf.yield %next, %random : i64, i64
  }
  func.return %total : i64
}
