// RUN: xdsl-opt -p obj-escape-analysis %s | filecheck %s
// RUN: xdsl-escape explain %s | filecheck %s --check-prefix EXPLAIN

obj.class @Error { obj.field @about : !obj.ref }
obj.global @last : !obj.ref

// The pass leaves throws and catches as they are.
// CHECK-LABEL: func.func private @fails
// CHECK-SAME:    obj.arguments = ["0: thrown"]
// CHECK:         obj.materialize @Error(%about : !obj.ref) {obj.escape = "caller"
// CHECK-NEXT:    obj.throw %e
func.func private @fails(%about: !obj.ref, %ok: i1) attributes {no_inline} {
  obj.guard %ok else {
    // EXPLAIN:      analysis.mlir:18:5: %e = obj.materialize @Error in @fails: kept on the heap
    // EXPLAIN:        analysis.mlir:19:5: thrown
    // EXPLAIN:        thrown into @publishes
    // EXPLAIN-NEXT:   stored in the global @last
    %e = obj.materialize @Error(%about : !obj.ref)
    obj.throw %e
  }
  func.return
}

// CHECK-LABEL: func.func @caught_here
// CHECK:         obj.alloc @Error {obj.escape = "local"
func.func @caught_here() {
  %e = obj.catch {
    // EXPLAIN: %new = obj.alloc @Error in @caught_here: {{replaced|dead}}
    %new = obj.alloc @Error
    obj.throw %new
  }
  func.return
}

// CHECK-LABEL: func.func @drops
// CHECK:         obj.alloc @Error {obj.escape = "callee"
func.func @drops(%ok: i1) {
  %about = obj.alloc @Error
  %e = obj.catch {
    func.call @fails(%about, %ok) : (!obj.ref, i1) -> ()
    obj.exit
  }
  func.return
}

// CHECK-LABEL: func.func @publishes
// CHECK:         obj.alloc @Error {obj.escape = "global"
func.func @publishes(%ok: i1) {
  %about = obj.alloc @Error
  %e = obj.catch {
    func.call @fails(%about, %ok) : (!obj.ref, i1) -> ()
    obj.exit
  }
  obj.store_global %e, @last : !obj.ref
  func.return
}

// CHECK-LABEL: func.func @lets_it_through
// CHECK:         obj.alloc @Error {obj.escape = "caller"
func.func @lets_it_through(%ok: i1) {
  %about = obj.alloc @Error
  func.call @fails(%about, %ok) : (!obj.ref, i1) -> ()
  func.return
}
