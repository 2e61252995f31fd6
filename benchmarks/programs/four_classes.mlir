// One of four classes is picked at random, and class tests then tell them apart.
obj.class @Square {
  obj.field @side : i64
}
obj.class @Rectangle {
  obj.field @width : i64
  obj.field @height : i64
}
obj.class @Triangle {
  obj.field @base : i64
  obj.field @height : i64
}
obj.class @Line {
  obj.field @length : i64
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

    %is_square = obj.instance_of %shape, @Square
    %result = scf.if %is_square -> (i64) {
      %side = obj.load %shape[@Square::@side] : i64
      %size = arith.muli %side, %side : i64
      scf.yield %size : i64
    } else {
      %is_rectangle = obj.instance_of %shape, @Rectangle
      %rest0 = scf.if %is_rectangle -> (i64) {
        %width = obj.load %shape[@Rectangle::@width] : i64
        %height = obj.load %shape[@Rectangle::@height] : i64
        %size = arith.muli %width, %height : i64
        scf.yield %size : i64
      } else {
        %is_triangle = obj.instance_of %shape, @Triangle
        %rest1 = scf.if %is_triangle -> (i64) {
          %base = obj.load %shape[@Triangle::@base] : i64
          %height = obj.load %shape[@Triangle::@height] : i64
          %size = arith.addi %base, %height : i64
          scf.yield %size : i64
        } else {
          %length = obj.load %shape[@Line::@length] : i64
          %size = arith.addi %length, %length : i64
          scf.yield %size : i64
        }
        scf.yield %rest1 : i64
      }
      scf.yield %rest0 : i64
    }
    %next = arith.addi %sum, %result : i64
    scf.yield %next, %random : i64, i64
  }
  func.return %total : i64
}
