// Gives its argument. The work on a global after the call keeps LLVM from making a loop of it.
obj.global @depth : i64
func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %more = arith.cmpi ne, %n, %zero : i64
  obj.guard %more else { obj.exit %zero : i64 }
  %less = arith.subi %n, %one : i64
  %below = func.call @main(%less) : (i64) -> i64
  %depth = obj.load_global @depth : i64
  %deeper = arith.addi %depth, %one : i64
  obj.store_global %deeper, @depth : i64
  func.return %deeper : i64
}
