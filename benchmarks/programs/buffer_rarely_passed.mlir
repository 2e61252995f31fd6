// A buffer goes to a callee in one iteration of 64, and is read and freed after the paths join.
func.func private @double(%m: memref<2xi64>) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %v = memref.load %m[%c0] : memref<2xi64>
  %d = arith.addi %v, %v : i64
  memref.store %d, %m[%c0] : memref<2xi64>
  func.return
}
func.func @run(%n: i64) -> i64 {
  %z = arith.constant 0 : i64
  %five = arith.constant 5 : i64
  %mask = arith.constant 63 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ub = arith.index_cast %n : i64 to index
  %total = scf.for %i = %c0 to %ub step %c1 iter_args(%acc = %z) -> (i64) {
    %v = arith.index_cast %i : index to i64
    %m = memref.alloc() : memref<2xi64>
    memref.store %v, %m[%c0] : memref<2xi64>
    %low = arith.andi %v, %mask : i64
    %rare = arith.cmpi eq, %low, %five : i64
    scf.if %rare {
      func.call @double(%m) : (memref<2xi64>) -> ()
    }
    %x = memref.load %m[%c0] : memref<2xi64>
    memref.dealloc %m : memref<2xi64>
    %s = arith.addi %acc, %x : i64
    scf.yield %s : i64
  }
  func.return %total : i64
}
