// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p convert-obj-to-llvm,obj-verify %s | filecheck %s

obj.class @Small {
  obj.field @next : !obj.ref
}
obj.class @Large extends @Small {
  obj.field @x : f64
  obj.field @y : f64
}
func.func private @use(!obj.ref) attributes {obj.no_capture = array<i64: 0>}
func.func private @keep(!obj.ref)

// The slot is as large as the largest, and each object clears only its own bytes.
// CHECK-LABEL: llvm.func @in_turn
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<12 x i64>
// CHECK-NOT:     llvm.alloca
// CHECK:         %[[SMALL:.+]] = llvm.mlir.constant(16) : i64
// CHECK:         "llvm.memset.p0.i64"(%{{[^,]+}}, %{{[^,]+}}, %[[SMALL]],
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @in_turn(%n: index) {
  %array = obj.alloc_array stack(100) %n : i64
  func.call @use(%array) : (!obj.ref) -> ()
  scf.for %i = %n to %n step %n {
    %small = obj.alloc stack @Small
    func.call @use(%small) : (!obj.ref) -> ()
    %large = obj.alloc stack @Large
    func.call @use(%large) : (!obj.ref) -> ()
  }
  func.return
}

// CHECK-LABEL: llvm.func @needed_by_the_next_trip
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<2 x i64>
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<4 x i64>
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @needed_by_the_next_trip(%n: index) {
  %small = obj.alloc stack @Small
  scf.for %i = %n to %n step %n {
    func.call @use(%small) : (!obj.ref) -> ()
    %large = obj.alloc stack @Large
    func.call @use(%large) : (!obj.ref) -> ()
  }
  func.return
}

// CHECK-LABEL: llvm.func @held_by_another
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<2 x i64>
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<4 x i64>
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @held_by_another() {
  %small = obj.alloc stack @Small
  %holder = obj.materialize @Small(%small : !obj.ref)
  %large = obj.alloc stack @Large
  func.call @use(%large) : (!obj.ref) -> ()
  func.call @use(%holder) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: llvm.func @kept_by_unknown_code
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<2 x i64>
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<4 x i64>
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @kept_by_unknown_code() {
  %small = obj.alloc stack @Small
  func.call @keep(%small) : (!obj.ref) -> ()
  %large = obj.alloc stack @Large
  func.call @use(%large) : (!obj.ref) -> ()
  func.return
}

// A copy needs its source, and the last object may take either place.
// CHECK-LABEL: llvm.func @copied
// CHECK:         llvm.alloca
// CHECK:         llvm.alloca
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @copied() {
  %small = obj.alloc stack @Small
  %copy = obj.copy stack(16) %small
  func.call @use(%copy) : (!obj.ref) -> ()
  %large = obj.alloc stack @Large
  func.call @use(%large) : (!obj.ref) -> ()
  func.return
}
