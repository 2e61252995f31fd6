// RUN: xdsl-opt -p 'obj-inline{max-growth=0},obj-verify' %s | filecheck %s

// @complain has one call, but @check would then be too large for LLVM to inline.
// CHECK-LABEL: func.func private @complain(
func.func private @complain(%index: index, %length: index) {
  printf.print_format "{} is not below {}", %index : index, %length : index
  func.return
}

// CHECK-LABEL: func.func private @check(
// CHECK:         func.call @complain(
func.func private @check(%index: index, %length: index) {
  %fits = arith.cmpi ult, %index, %length : index
  obj.guard %fits else {
    func.call @complain(%index, %length) : (index, index) -> ()
    obj.exit
  }
  func.return
}

// EXEC: (1, 2) allocates 0
func.func @both_ways(%a: index, %b: index) {
  func.call @check(%a, %b) {no_inline} : (index, index) -> ()
  func.call @check(%b, %a) {no_inline} : (index, index) -> ()
  func.return
}
