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

// A list that takes several spans. The second round starts in what the first has left.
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

// The converse: these hold a mebibyte each, and then let go. They end in @in_use, which a test adds.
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

func.func @after_lifetime_end(%n: index) -> index {
  %array = obj.alloc_array stack(4096) %n : !obj.ref
  func.call @burden(%array) : (!obj.ref) -> ()
  obj.lifetime_end %array
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}

func.func private @weigh_down(%link: !obj.ref, %n: index) attributes {no_inline} {
  %array = obj.alloc_array %n : !obj.ref
  func.call @burden(%array) : (!obj.ref) -> ()
  obj.store %array, %link[@Link::@next] : !obj.ref
  func.return
}

// One object is ended where its class shows, and the others where only their headers tell.
func.func @after_any_lifetime_end(%n: index) -> index {
  %null = obj.null
  %plain = obj.alloc stack @Link
  %hidden = obj.alloc stack @Link
  %array = obj.alloc_array stack(4096) %n : !obj.ref
  func.call @weigh_down(%plain, %n) : (!obj.ref, index) -> ()
  func.call @weigh_down(%hidden, %n) : (!obj.ref, index) -> ()
  func.call @burden(%array) : (!obj.ref) -> ()
  obj.lifetime_end %plain
  func.call @end(%hidden) : (!obj.ref) -> ()
  func.call @end(%array) : (!obj.ref) -> ()
  func.call @end(%null) : (!obj.ref) -> ()
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}

func.func private @end(%object: !obj.ref) {
  obj.lifetime_end %object
  func.return
}

func.func private @empty(%link: !obj.ref) attributes {no_inline} {
  %null = obj.null
  obj.store %null, %link[@Link::@next] : !obj.ref
  obj.store_global %link, @litter : !obj.ref
  func.return
}

func.func @after_heapify(%n: index) -> index {
  %old = obj.alloc stack @Link
  func.call @weigh_down(%old, %n) : (!obj.ref, index) -> ()
  %new = obj.heapify %old
  func.call @empty(%new) : (!obj.ref) -> ()
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}

// The zone is still open, and all its objects are dead.
func.func @in_an_open_zone(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zone = obj.zone_open
  scf.for %i = %c0 to %n step %c1 {
    %link = obj.alloc zone(%zone) @Link
    func.call @weigh_down(%link, %c1) : (!obj.ref, index) -> ()
  }
  %bytes = func.call @in_use() : () -> index
  obj.zone_close %zone
  func.return %bytes : index
}

// The address of each array is only a number in a live object.
func.func @with_numbers(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %numbers = obj.alloc_array %n : i64
  obj.store_global %numbers, @litter : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %array = obj.alloc_array %c1 : !obj.ref
    func.call @burden(%array) : (!obj.ref) -> ()
    %pointer = builtin.unrealized_conversion_cast %array : !obj.ref to !llvm.ptr
    %number = llvm.ptrtoint %pointer : !llvm.ptr to i64
    obj.store_element %number, %numbers[%i] : i64
  }
  %bytes = func.call @in_use() : () -> index
  %still = obj.load_global @litter : !obj.ref
  %length = obj.length %still
  %sum = arith.addi %bytes, %length : index
  func.return %sum : index
}

// This one lets go of nothing, to show that the measure would tell.
func.func @while_held(%n: index) -> index {
  %array = obj.alloc_array stack(4096) %n : !obj.ref
  func.call @burden(%array) : (!obj.ref) -> ()
  %bytes = func.call @in_use() : () -> index
  func.call @look(%array) : (!obj.ref) -> ()
  func.return %bytes : index
}

func.func private @look(%array: !obj.ref) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %first = obj.load_element %array[%c0] : !obj.ref
  %length = obj.length %first
  printf.print_format "{}", %length : index
  func.return
}

// It returns with the address of a dead array all over its frame.
func.func private @litter_the_stack() attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 60 : index
  %holder = obj.alloc_array %c1 : !obj.ref
  func.call @burden(%holder) : (!obj.ref) -> ()
  %slot = obj.alloc_array stack %count : !obj.ref
  scf.for %i = %c0 to %count step %c1 {
    obj.store_element %holder, %slot[%i] : !obj.ref
  }
  func.call @look(%slot) : (!obj.ref) -> ()
  func.return
}

// Each level's slot lies where that frame was, and nearly all of it goes unused.
func.func @under_unused_slots(%n: index) -> index attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.shrui %c1, %n : index
  %slot = obj.alloc_array stack(256) %none : !obj.ref
  func.call @litter_the_stack() : () -> ()
  %ends = arith.cmpi eq, %n, %c1 : index
  %bytes = scf.if %ends -> (index) {
    %found = func.call @in_use() : () -> index
    scf.yield %found : index
  } else {
    %less = arith.subi %n, %c1 : index
    %below = func.call @under_unused_slots(%less) : (index) -> index
    scf.yield %below : index
  }
  func.call @burden(%slot) : (!obj.ref) -> ()
  func.return %bytes : index
}
