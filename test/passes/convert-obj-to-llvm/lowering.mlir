// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p convert-obj-to-llvm,obj-verify %s > %t
// RUN: filecheck %s < %t
// RUN: xdsl-opt -p convert-obj-to-llvm -t llvm < %t | filecheck %s --check-prefix LLVM

obj.class @Point {
  obj.field @seen : i1
  obj.field @x : f64
}

// CHECK:      llvm.func @external(i1, !llvm.ptr, !llvm.ptr, i64, i64, i64)
// CHECK-NEXT: llvm.func internal @pair(%n: i64) -> !llvm.struct<(i64, i64)> attributes {no_inline}
func.func private @external(i1, memref<?xf32>)
func.func private @pair(%n: index) -> (index, index) attributes {no_inline} {
  func.return %n, %n : index, index
}

// A fresh object is not null.
// CHECK-LABEL: llvm.func @heap
// CHECK:         %[[SIZE:.+]] = llvm.mlir.constant(24) : i64
// CHECK:         %point = llvm.call @xdsl_escape_alloc(%[[SIZE]],
// CHECK-NOT:     llvm.cond_br
// CHECK:         llvm.return
// LLVM-LABEL:  define double @"heap"
// LLVM:          call ccc ptr @"xdsl_escape_alloc"(i64 24, i32 {{[0-9]+}}, i1 {{0|false}})
func.func @heap() -> f64 {
  %point = obj.alloc @Point
  %x = obj.load %point[@Point::@x] : f64
  func.return %x : f64
}

// CHECK-LABEL: llvm.func @slots
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<3 x i64>
// CHECK:         llvm.alloca %{{.+}} x !llvm.array<5 x f32>
// CHECK:         llvm.br
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.memset
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.return
func.func @slots(%n: index, %x: f32) {
  scf.for %i = %n to %n step %n {
    %point = obj.alloc stack @Point
    %buffer = memref.alloca() : memref<5xf32>
    memref.store %x, %buffer[%i] : memref<5xf32>
  }
  func.return
}

// Unknown code could compare this buffer with the last one.
// CHECK-LABEL: llvm.func @kept_buffer
// CHECK-NOT:     llvm.alloca
// CHECK:         llvm.cond_br
// CHECK:         llvm.alloca
func.func @kept_buffer(%n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    %buffer = memref.alloca() : memref<5xf32>
    %any = "memref.cast"(%buffer) : (memref<5xf32>) -> memref<?xf32>
    func.call @external(%c, %any) : (i1, memref<?xf32>) -> ()
  }
  func.return
}

// LLVM-LABEL: define void @"guard"
// LLVM:         call i1 @"llvm.expect.i1"(i1 %{{.+}}, i1 -1)
func.func @guard(%ok: i1) {
  obj.guard %ok else {
    obj.exit
  }
  func.return
}

// LLVM-LABEL: define void @"cold_case"
// LLVM:         icmp eq i32 %{{.+}}, 1
// LLVM-NOT:     llvm.expect
// LLVM:         icmp eq i32 %{{.+}}, 2
// LLVM-NEXT:    call i1 @"llvm.expect.i1"(i1 %{{.+}}, i1 false)
func.func @cold_case(%n: i32) {
  cf.switch %n : i32, [
    default: ^usual,
    1: ^usual,
    2: ^on_the_way
  ]
^on_the_way:
  cf.br ^rare
^rare:
  obj.cold
  func.return
^usual:
  func.return
}

// CHECK: llvm.func @xdsl_escape_alloc(i64, i32, i1) -> (!llvm.ptr {llvm.noalias})
// CHECK-SAME: "allockind"
