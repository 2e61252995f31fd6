// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p 'convert-obj-to-llvm{checks=false}' %s > %t
// RUN: filecheck %s < %t
// RUN: grep -c 'llvm.call @xdsl_escape_fail' %t | grep -x 1

// Only the language's own check is left.
// CHECK: llvm.cond_br %ok
// CHECK: assertion failed: kept
func.func @main(%object: !obj.ref, %n: index, %ok: i1) {
  %array = obj.alloc_array %n : index
  %element = obj.load_element %object[%n] : index
  obj.copy_elements %object[%n], %array[%n], %n : index
  %quotient = arith.divsi %element, %n : index
  obj.unlock %object
  obj.invoke "missing"(%object) : (!obj.ref) -> ()
  cf.assert %ok, "kept"
  func.return
}
