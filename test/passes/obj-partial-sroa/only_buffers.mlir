// RUN: xdsl-opt %s -p obj-partial-sroa,obj-verify | filecheck %s

// A program with no `obj` op gets none, not even a cold mark.
// CHECK-NOT: obj.
// CHECK:     scf.if %rare
// CHECK-NOT: obj.
// CHECK:       memref.alloc()
// CHECK-NOT: obj.
func.func private @show(memref<1xi64>)
func.func @f(%x: i64, %rare: i1) -> i64 {
  %c0 = arith.constant 0 : index
  %b = memref.alloc() : memref<1xi64>
  memref.store %x, %b[%c0] : memref<1xi64>
  scf.if %rare {
    func.call @show(%b) : (memref<1xi64>) -> ()
  }
  %v = memref.load %b[%c0] : memref<1xi64>
  func.return %v : i64
}
