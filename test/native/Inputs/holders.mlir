// A frame, a zone or a reused array holds the only references to n boxes, while more are made.
// A box that the collector failed to see would be made again, with another value.
obj.class @Box {
  obj.field @value : index
}
obj.class @Link {
  obj.field @box : !obj.ref
  obj.field @next : !obj.ref
}
obj.global @litter : !obj.ref

func.func private @box(%value: index) -> !obj.ref attributes {no_inline} {
  %box = obj.materialize @Box(%value : index)
  func.return %box : !obj.ref
}

func.func private @churn() attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %many = arith.constant 1000 : index
  scf.for %i = %c0 to %many step %c1 {
    %box = func.call @box(%c0) : (index) -> !obj.ref
    obj.store_global %box, @litter : !obj.ref
  }
  func.return
}

// Gives how many of the boxes survive in the array.
func.func private @trial(%array: !obj.ref) -> index attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = obj.length %array
  scf.for %i = %c0 to %n step %c1 {
    %box = func.call @box(%c1) : (index) -> !obj.ref
    obj.store_element %box, %array[%i] : !obj.ref
  }
  func.call @churn() : () -> ()
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (index) {
    %box = obj.load_element %array[%i] : !obj.ref
    %value = obj.load %box[@Box::@value] : index
    %more = arith.addi %total, %value : index
    scf.yield %more : index
  }
  func.return %sum : index
}

func.func @frame(%n: index) -> index {
  %array = obj.alloc_array stack(4096) %n : !obj.ref
  %sum = func.call @trial(%array) : (!obj.ref) -> index
  func.return %sum : index
}

func.func @heapified(%n: index) -> index {
  %old = obj.alloc_array stack(4096) %n : !obj.ref
  %array = obj.heapify %old
  %sum = func.call @trial(%array) : (!obj.ref) -> index
  func.return %sum : index
}

func.func @reused(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %long = obj.alloc_array %n : !obj.ref
  %short = obj.reuse_array %long, %c1 : !obj.ref
  %array = obj.reuse_array %short, %n : !obj.ref
  %sum = func.call @trial(%array) : (!obj.ref) -> index
  func.return %sum : index
}

// A list that spans several chunks. In the second round they have been spares.
func.func @zone(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %null = obj.null
  %result = scf.for %round = %c0 to %c2 step %c1 iter_args(%fewest = %n) -> (index) {
    %zone = obj.zone_open
    %list = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %null) -> (!obj.ref) {
      %box = func.call @box(%c1) : (index) -> !obj.ref
      %link = obj.materialize zone(%zone) @Link(%box, %rest : !obj.ref, !obj.ref)
      scf.yield %link : !obj.ref
    }
    func.call @churn() : () -> ()
    %end, %sum = scf.for %i = %c0 to %n step %c1 iter_args(%link = %list, %total = %c0) -> (!obj.ref, index) {
      %box = obj.load %link[@Link::@box] : !obj.ref
      %value = obj.load %box[@Box::@value] : index
      %more = arith.addi %total, %value : index
      %next = obj.load %link[@Link::@next] : !obj.ref
      scf.yield %next, %more : !obj.ref, index
    }
    obj.zone_close %zone
    %fewer = arith.minui %fewest, %sum : index
    scf.yield %fewer : index
  }
  func.return %result : index
}

// The converse: these hold a mebibyte each, and then let go. They give the bytes still in use.
func.func private @GC_gcollect()
func.func private @GC_get_heap_size() -> index
func.func private @GC_get_free_bytes() -> index

func.func private @in_use() -> index {
  func.call @GC_gcollect() : () -> ()
  %heap = func.call @GC_get_heap_size() : () -> index
  %free = func.call @GC_get_free_bytes() : () -> index
  %bytes = arith.subi %heap, %free : index
  func.return %bytes : index
}

func.func private @burden(%array: !obj.ref) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %mebibyte = arith.constant 1048576 : index
  %n = obj.length %array
  scf.for %i = %c0 to %n step %c1 {
    %bytes = obj.alloc_array %mebibyte : i8
    obj.store_element %bytes, %array[%i] : !obj.ref
  }
  func.return
}

func.func @after_shortening(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %long = obj.alloc_array %n : !obj.ref
  func.call @burden(%long) : (!obj.ref) -> ()
  %short = obj.reuse_array %long, %c0 : !obj.ref
  %bytes = func.call @in_use() : () -> index
  func.call @burden(%short) : (!obj.ref) -> ()
  func.return %bytes : index
}

// One zone for each length below n, all open at once.
func.func private @nest(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zone = obj.zone_open
  %array = obj.alloc_array zone(%zone) %n : !obj.ref
  func.call @burden(%array) : (!obj.ref) -> ()
  %goes_on = arith.cmpi ne, %n, %c0 : index
  scf.if %goes_on {
    %less = arith.subi %n, %c1 : index
    func.call @nest(%less) : (index) -> ()
  }
  obj.zone_close %zone
  func.return
}

func.func @after_closing(%n: index) -> index {
  func.call @nest(%n) : (index) -> ()
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}

// n zones are open at once, and then none is.
func.func @after_many_zones(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = arith.constant 1000 : index
  %zones = memref.alloc(%n) : memref<?x!obj.zone>
  scf.for %i = %c0 to %n step %c1 {
    %zone = obj.zone_open
    %array = obj.alloc_array zone(%zone) %length : i8
    memref.store %zone, %zones[%i] : memref<?x!obj.zone>
  }
  scf.for %i = %c0 to %n step %c1 {
    %zone = memref.load %zones[%i] : memref<?x!obj.zone>
    obj.zone_close %zone
  }
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}
