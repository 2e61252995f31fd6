// `linalg` and `affine`. `@main` prints a checksum of each result.

func.func private @print(%m: memref<?x?xi64>) {
  %zero = arith.constant 0 : i64
  %sum = memref.alloca() : memref<i64>
  memref.store %zero, %sum[] : memref<i64>
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%m : memref<?x?xi64>) outs(%sum : memref<i64>) {
  ^bb0(%x: i64, %old: i64):
    %new = func.call @mix(%old, %x) : (i64, i64) -> i64
    linalg.yield %new : i64
  }
  %v = memref.load %sum[] : memref<i64>
  printf.print_format "{} ", %v : i64
  func.return
}

func.func private @mix(%a: i64, %b: i64) -> i64 {
  %three = arith.constant 3 : i64
  %scaled = arith.muli %a, %three : i64
  %sum = arith.addi %scaled, %b : i64
  func.return %sum : i64
}

func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i64
  %a = memref.alloc(%c2, %c3) : memref<?x?xi64>
  %t = memref.alloc(%c3, %c2) : memref<?x?xi64>
  %p = memref.alloc(%c2, %c2) : memref<?x?xi64>
  %row = memref.alloc(%c3) : memref<?xi64>

  // [[0, 1, 2], [3, 4, 5]]
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%a : memref<?x?xi64>) {
  ^bb0(%old: i64):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = affine.apply affine_map<(d0)[s0] -> (d0 * 3 + s0)> (%i)[%j]
    %v = arith.index_cast %k : index to i64
    linalg.yield %v : i64
  }
  func.call @print(%a) : (memref<?x?xi64>) -> ()

  // [[0, 3], [1, 4], [2, 5]]
  linalg.transpose ins(%a : memref<?x?xi64>) outs(%t : memref<?x?xi64>) permutation = [1, 0]
  func.call @print(%t) : (memref<?x?xi64>) -> ()

  // [[6, 15], [15, 51]]
  linalg.fill ins(%one : i64) outs(%p : memref<?x?xi64>)
  linalg.matmul ins(%a, %t : memref<?x?xi64>, memref<?x?xi64>) outs(%p : memref<?x?xi64>)
  func.call @print(%p) : (memref<?x?xi64>) -> ()

  // [[4, 6, 8], [4, 6, 8]]
  linalg.fill ins(%one : i64) outs(%row : memref<?xi64>)
  linalg.reduce ins(%a : memref<?x?xi64>) outs(%row : memref<?xi64>) dimensions = [0]
    (%x: i64, %old: i64) {
      %new = arith.addi %x, %old : i64
      linalg.yield %new : i64
    }
  linalg.broadcast ins(%row : memref<?xi64>) outs(%a : memref<?x?xi64>) dimensions = [0]
  func.call @print(%a) : (memref<?x?xi64>) -> ()

  // For -2, 0 and 2, the remainders are 1, 0 and 2. The last two trips add 4 and 8.
  %total = "affine.for"(%c2, %c3, %one) <{lowerBoundMap = affine_map<()[s0] -> (-s0, -9)>, upperBoundMap = affine_map<()[s0] -> (7, s0)>, step = 2 : index, operandSegmentSizes = array<i32: 1, 1, 1>}> ({
  ^bb0(%i: index, %sum: i64):
    %v = "affine.load"(%row, %i) <{map = affine_map<(d0) -> (d0 mod 3)>}> : (memref<?xi64>, index) -> i64
    "affine.store"(%v, %p, %i) <{map = affine_map<(d0) -> (0, (d0 - 1) floordiv 4 + 1)>}> : (i64, memref<?x?xi64>, index) -> ()
    %next = "affine.if"(%i) <{condition = affine_set<(d0) : (d0 >= 0, 2 - d0 >= 0)>}> ({
      %more = arith.addi %sum, %v : i64
      "affine.yield"(%more) : (i64) -> ()
    }, {
      "affine.yield"(%sum) : (i64) -> ()
    }) : (index) -> i64
    "affine.yield"(%next) : (i64) -> ()
  }) : (index, index, i64) -> i64
  printf.print_format "{} ", %total : i64
  // [[4, 8], [15, 51]]
  func.call @print(%p) : (memref<?x?xi64>) -> ()

  // [[0, 3], [1, 1], [1, 1]]
  %two = "affine.min"(%c3) <{map = affine_map<(d0) -> (d0, 2)>}> : (index) -> index
  "affine.parallel"(%two) <{lowerBoundsMap = affine_map<() -> (1, 0)>, lowerBoundsGroups = dense<1> : tensor<2xi32>, upperBoundsMap = affine_map<()[s0] -> (3, 5, s0)>, upperBoundsGroups = dense<[1, 2]> : tensor<2xi32>, steps = [1, 1], reductions = []}> ({
  ^bb0(%i: index, %j: index):
    memref.store %one, %t[%i, %j] : memref<?x?xi64>
    "affine.yield"() : () -> ()
  }) : (index) -> ()
  func.call @print(%t) : (memref<?x?xi64>) -> ()
  func.return
}
