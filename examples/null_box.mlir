// With the argument 0, @get reads through null, three calls deep.
obj.class @Box { obj.field @value : i64 }
obj.global @kept : !obj.ref

func.func private @get(%box: !obj.ref) -> i64 {
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}

func.func private @twice(%box: !obj.ref) -> i64 {
  %value = func.call @get(%box) : (!obj.ref) -> i64
  %sum = arith.addi %value, %value : i64
  func.return %sum : i64
}

func.func private @read() -> i64 attributes {no_inline} {
  %box = obj.load_global @kept : !obj.ref
  %sum = func.call @twice(%box) : (!obj.ref) -> i64
  func.return %sum : i64
}

func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %is_given = arith.cmpi ne, %n, %zero : i64
  scf.if %is_given {
    %box = obj.materialize @Box(%n : i64)
    obj.store_global %box, @kept : !obj.ref
  }
  %sum = func.call @read() : () -> i64
  %total = arith.addi %sum, %n : i64
  func.return %total : i64
}
