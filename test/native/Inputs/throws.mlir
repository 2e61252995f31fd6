obj.class @Error { obj.field @code : i64 }
obj.class @Fatal extends @Error {}
obj.constant @fatal = @Fatal(0)

// It throws an error for 1, a constant for 2, an array for 3, and null for 4.
func.func private @vet(%x: i64) -> i64 attributes {no_inline} {
  cf.switch %x : i64, [default: ^fine, 1: ^error, 2: ^fatal, 3: ^array, 4: ^null]
^error:
  %error = obj.materialize @Error(%x : i64)
  obj.throw %error
^fatal:
  %fatal = obj.get_constant @fatal
  obj.throw %fatal
^array:
  %array = obj.materialize_array [%x] : i64
  obj.throw %array
^null:
  %null = obj.null
  obj.throw %null
^fine:
  func.return %x : i64
}

func.func @careless(%x: i64) -> i64 {
  %v = func.call @vet(%x) : (i64) -> i64
  %twice = arith.addi %v, %v : i64
  func.return %twice : i64
}

// It handles all but a fatal error, which it throws again.
func.func @careful(%x: i64) -> i64 {
  %v, %e = obj.catch -> i64 {
    %twice = func.call @careless(%x) : (i64) -> i64
    obj.exit %twice : i64
  }
  %is_fatal = obj.instance_of %e, @Fatal
  cf.cond_br %is_fatal, ^again, ^done
^again:
  obj.throw %e
^done:
  func.return %v : i64
}
