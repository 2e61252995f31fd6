// What bufferized programs call. BUFFER is the one type of all their buffers.

// Says which of `%given` to free: each that is owned, once, unless it is among `%kept`. Such a one
// passes its ownership on.
func.func private @settle(%given: memref<?xindex>, %owned: memref<?xi1>, %kept: memref<?xindex>,
                          %to_free: memref<?xi1>, %now_owned: memref<?xi1>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  %count = "memref.dim"(%given, %c0) : (memref<?xindex>, index) -> index
  %kept_count = "memref.dim"(%kept, %c0) : (memref<?xindex>, index) -> index
  scf.for %k = %c0 to %kept_count step %c1 {
    memref.store %false, %now_owned[%k] : memref<?xi1>
  }
  scf.for %i = %c0 to %count step %c1 {
    %address = memref.load %given[%i] : memref<?xindex>
    %is_owned = memref.load %owned[%i] : memref<?xi1>
    %is_due = scf.for %k = %c0 to %kept_count step %c1 iter_args(%due = %is_owned) -> (i1) {
      %other = memref.load %kept[%k] : memref<?xindex>
      %same = arith.cmpi eq, %address, %other : index
      %passes = arith.andi %same, %is_owned : i1
      %had = memref.load %now_owned[%k] : memref<?xi1>
      %has = arith.ori %had, %passes : i1
      memref.store %has, %now_owned[%k] : memref<?xi1>
      %still = arith.select %same, %false, %due : i1
      scf.yield %still : i1
    }
    %is_first = scf.for %j = %c0 to %i step %c1 iter_args(%due = %is_due) -> (i1) {
      %other = memref.load %given[%j] : memref<?xindex>
      %same = arith.cmpi eq, %address, %other : index
      %is_taken = memref.load %to_free[%j] : memref<?xi1>
      %twice = arith.andi %same, %is_taken : i1
      %still = arith.select %twice, %false, %due : i1
      scf.yield %still : i1
    }
    memref.store %is_first, %to_free[%i] : memref<?xi1>
  }
  func.return
}

func.func private @mix(%a: i64, %b: i64) -> i64 {
  %c31 = arith.constant 31 : i64
  %scaled = arith.muli %a, %c31 : i64
  %sum = arith.addi %scaled, %b : i64
  func.return %sum : i64
}

func.func private @consume(%buffer: BUFFER) attributes {no_inline} {
  memref.dealloc %buffer : BUFFER
  func.return
}

func.func private @hidden_consume(%buffer: BUFFER) attributes {unknown = "call"} {
  memref.dealloc %buffer : BUFFER
  func.return
}

func.func private @hidden_look(%buffer: BUFFER) attributes {unknown = "call"} {
  %c1 = arith.constant 1 : index
  %value = memref.load %buffer[%c1] : BUFFER
  printf.print_format "{}\n", %value : i64
  func.return
}
