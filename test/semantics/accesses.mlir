// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

#each = affine_map<(i) -> (i)>

func.func private @unknown(f32) -> f32
func.func private @keep(memref<8xf32>)

// The last load must see what the ops wrote, and the store must stay for them to read.
// CHECK-LABEL: @named(
// CHECK-NOT:   {{memref.alloc\(|dealloc}}
// CHECK:       memref.store
// CHECK-NEXT:  linalg.add
// CHECK-NEXT:  %v = memref.load
func.func @named(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<8xf32>)
  memref.store %x, %a[%c0] : memref<8xf32>
  linalg.add ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%a : memref<8xf32>)
  %v = memref.load %a[%c0] : memref<8xf32>
  memref.dealloc %a : memref<8xf32>
  func.return %v : f32
}

// Unknown code in a body gets only what the body gives it.
// CHECK-LABEL: @bodies(
// CHECK-DAG:   %operand = memref.alloca()
// CHECK-DAG:   %table = memref.alloca()
// CHECK-DAG:   %kept = memref.alloc()
func.func @bodies() {
  %operand = memref.alloc() : memref<8xf32>
  %table = memref.alloc() : memref<8xf32>
  %kept = memref.alloc() : memref<8xf32>
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%operand : memref<8xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %v = memref.load %table[%i] : memref<8xf32>
    %new = func.call @unknown(%v) : (f32) -> f32
    func.call @keep(%kept) : (memref<8xf32>) -> ()
    linalg.yield %new : f32
  }
  func.return
}

// CHECK-LABEL: @vectors(
// CHECK-NOT:   memref.alloc(
// CHECK:       memref.store
// CHECK:       vector.transfer_write
// CHECK-NEXT:  %v = memref.load
func.func @vectors(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<8xf32>
  memref.store %x, %a[%c0] : memref<8xf32>
  %read = vector.load %a[%c0] : memref<8xf32>, vector<4xf32>
  %twice = arith.addf %read, %read : vector<4xf32>
  vector.transfer_write %twice, %a[%c0] {in_bounds = [true]} : vector<4xf32>, memref<8xf32>
  %v = memref.load %a[%c0] : memref<8xf32>
  func.return %v : f32
}

// CHECK-LABEL: @affine_branch(
// CHECK-NOT:   memref.alloc
// CHECK:       %[[CHOSEN:.+]] = "affine.if"
// CHECK:       func.return %[[CHOSEN]]
func.func @affine_branch(%i: index, %x: f32, %y: f32) -> f32 {
  %a = memref.alloc() : memref<f32>
  memref.store %x, %a[] : memref<f32>
  "affine.if"(%i) <{condition = affine_set<(d0) : (d0 - 3 >= 0)>}> ({
    memref.store %y, %a[] : memref<f32>
    "affine.yield"() : () -> ()
  }, {
  }) : (index) -> ()
  %v = memref.load %a[] : memref<f32>
  func.return %v : f32
}

// The threads are done when the loop is. A view in the body is of the buffer outside.
// CHECK-LABEL: @parallel(
// CHECK-DAG:   %tiled = memref.alloca()
// CHECK-DAG:   %kept = memref.alloc()
// CHECK:       %v = memref.load %tiled
func.func @parallel(%x: f32, %y: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %tiled = memref.alloc() : memref<8xf32>
  %kept = memref.alloc() : memref<8xf32>
  memref.store %y, %tiled[%c0] : memref<8xf32>
  "scf.parallel"(%c0, %c8, %c4) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
  ^bb0(%i: index):
    %tile = memref.subview %tiled[%i] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
    linalg.fill ins(%x : f32) outs(%tile : memref<4xf32, strided<[1], offset: ?>>)
    %view = memref.reinterpret_cast %kept to offset: [0], sizes: [8], strides: [1] : memref<8xf32> to memref<8xf32>
    func.call @keep(%view) : (memref<8xf32>) -> ()
    "scf.reduce"() : () -> ()
  }) : (index, index, index) -> ()
  %v = memref.load %tiled[%c0] : memref<8xf32>
  func.return %v : f32
}
