// Buffers and their views. Each function prints what it finds.
"memref.global"() <{sym_name = "table", type = memref<2x3xi32>, initial_value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>, sym_visibility = "public", constant, alignment = 64}> : () -> ()
"memref.global"() <{sym_name = "zeros", type = memref<4xindex>, initial_value = dense<0> : tensor<4xindex>, sym_visibility = "private"}> : () -> ()
"memref.global"() <{sym_name = "holder", type = memref<memref<?x?xi32>>, initial_value, sym_visibility = "private"}> : () -> ()

func.func private @show(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  %columns = memref.dim %m, %c1 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %cell = memref.load %m[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>>
      printf.print_format "{} ", %cell : i32
    }
    printf.print_format "/ "
  }
  printf.print_format "\n"
  func.return
}

func.func private @numbered(%rows: index, %columns: index) -> memref<?x?xi32> attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%rows, %columns) {alignment = 128} : memref<?x?xi32>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  %count = memref.dim %flat, %c0 : memref<?xi32>
  scf.for %i = %c0 to %count step %c1 {
    %number = arith.index_cast %i : index to i32
    memref.store %number, %flat[%i] : memref<?xi32>
  }
  func.return %m : memref<?x?xi32>
}

func.func private @views() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %made = func.call @numbered(%c4, %c6) : (index, index) -> memref<?x?xi32>
  %holder = memref.get_global @holder : memref<memref<?x?xi32>>
  memref.store %made, %holder[] : memref<memref<?x?xi32>>
  %m = memref.load %holder[] : memref<memref<?x?xi32>>

  %part = memref.subview %m[%c1, 1] [%c2, %c2] [%c2, 3] : memref<?x?xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  func.call @show(%part) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()

  %base, %offset, %rows, %columns, %down, %across = "memref.extract_strided_metadata"(%part) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> (memref<i32>, index, index, index, index, index)
  %transposed = memref.reinterpret_cast %base to offset: [%offset], sizes: [%columns, %rows], strides: [%across, %down] : memref<i32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  func.call @show(%transposed) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()

  %column = memref.subview %m[0, 5] [4, 1] [1, 1] : memref<?x?xi32> to memref<4xi32, strided<[?], offset: ?>>
  %square = memref.expand_shape %column [[0, 1]] output_shape [2, 2] : memref<4xi32, strided<[?], offset: ?>> into memref<2x2xi32, strided<[?, ?], offset: ?>>
  %any_square = "memref.cast"(%square) : (memref<2x2xi32, strided<[?, ?], offset: ?>>) -> memref<?x?xi32, strided<[?, ?], offset: ?>>
  "memref.copy"(%any_square, %transposed) : (memref<?x?xi32, strided<[?, ?], offset: ?>>, memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()

  %unranked = "memref.cast"(%m) : (memref<?x?xi32>) -> memref<*xi32>
  %width = memref.dim %unranked, %c1 : memref<*xi32>
  %rank = "memref.rank"(%m) : (memref<?x?xi32>) -> index
  printf.print_format "{} {}\n", %width : index, %rank : index
  %whole = "memref.cast"(%unranked) : (memref<*xi32>) -> memref<?x?xi32, strided<[?, ?], offset: ?>>
  func.call @show(%whole) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  memref.dealloc %unranked : memref<*xi32>
  func.return
}

func.func private @globals_and_layouts() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %table = memref.get_global @table : memref<2x3xi32>
  %plain = memref.alloca() : memref<2x3xi32>
  %spread = memref.alloc() : memref<2x3xi32, strided<[1, 100], offset: 50>>
  "memref.copy"(%table, %plain) : (memref<2x3xi32>, memref<2x3xi32>) -> ()
  "memref.copy"(%plain, %spread) : (memref<2x3xi32>, memref<2x3xi32, strided<[1, 100], offset: 50>>) -> ()
  %any = "memref.cast"(%spread) : (memref<2x3xi32, strided<[1, 100], offset: 50>>) -> memref<?x?xi32, strided<[?, ?], offset: ?>>
  func.call @show(%any) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  memref.dealloc %spread : memref<2x3xi32, strided<[1, 100], offset: 50>>
  %zeros = memref.get_global @zeros : memref<4xindex>
  scf.for %axis = %c0 to %c2 step %c1 {
    %size = memref.dim %table, %axis : memref<2x3xi32>
    %zero = memref.load %zeros[%size] : memref<4xindex>
    printf.print_format "{} {}\n", %size : index, %zero : index
  }
  func.return
}

func.func private @keep(%cell: memref<index>, %cells: memref<3xmemref<index>>, %i: index) {
  memref.store %cell, %cells[%i] : memref<3xmemref<index>>
  func.return
}

// Each run of an alloca gives a buffer of its own, whether a loop or a callee keeps it.
func.func private @fresh_allocas() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %cells = memref.alloca() : memref<3xmemref<index>>
  %first = memref.alloca() : memref<index>
  memref.store %c3, %first[] : memref<index>
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%previous = %first) -> (memref<index>) {
    %current = memref.alloca() : memref<index>
    memref.store %i, %current[] : memref<index>
    %before = memref.load %previous[] : memref<index>
    printf.print_format "{} ", %before : index
    %row = memref.alloca() : memref<1xindex>
    memref.store %i, %row[%c0] : memref<1xindex>
    %cell = memref.collapse_shape %row [] : memref<1xindex> into memref<index>
    func.call @keep(%cell, %cells, %i) : (memref<index>, memref<3xmemref<index>>, index) -> ()
    scf.yield %current : memref<index>
  }
  scf.for %i = %c0 to %c3 step %c1 {
    %value = "memref.alloca_scope"() ({
      %scratch = memref.alloca(%c3) : memref<?xindex>
      %cell = memref.load %cells[%i] : memref<3xmemref<index>>
      scf.for %j = %c0 to %c3 step %c1 {
        %kept = memref.load %cell[] : memref<index>
        memref.store %kept, %scratch[%j] : memref<?xindex>
      }
      %copied = memref.load %scratch[%i] : memref<?xindex>
      memref.alloca_scope.return %copied : index
    }) : () -> index
    printf.print_format "{} ", %value : index
  }
  func.return
}

func.func @main() {
  func.call @views() : () -> ()
  func.call @globals_and_layouts() : () -> ()
  func.call @fresh_allocas() : () -> ()
  func.return
}
