// Odd places that hold the only reference to an object, while more objects are made.
!pair = !llvm.struct<(i8, !llvm.ptr)>

obj.class @Box {
  obj.field @value : index
}
obj.class @Holder {
  obj.field @flag : i1
  obj.field @pair : !pair
  obj.field @inside : !llvm.ptr
  obj.field @past_the_end : !llvm.ptr
  obj.field @buffer : memref<*xindex>
  obj.field @zone : !obj.zone
  obj.field @other : !obj.ref
}
obj.global @litter : !obj.ref
obj.global @holder : !obj.ref
func.func private @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
func.func private @pthread_join(i64, !llvm.ptr) -> i32
func.func private @usleep(i32) -> i32

func.func private @seven() -> !obj.ref attributes {no_inline} {
  %seven = arith.constant 7 : index
  %box = obj.materialize @Box(%seven : index)
  func.return %box : !obj.ref
}

func.func private @drop(%object: !obj.ref) attributes {no_inline} {
  %old = obj.load_global @litter : !obj.ref
  %same = obj.same %old, %object
  scf.if %same { printf.print_format "two objects at one address" }
  obj.store_global %object, @litter : !obj.ref
  func.return
}

func.func private @churn() attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %many = arith.constant 40 : index
  scf.for %i = %c0 to %many step %c1 {
    %array = obj.alloc_array %i : index
    func.call @drop(%array) : (!obj.ref) -> ()
  }
  func.return
}

func.func private @pair() -> !pair {
  %box = func.call @seven() : () -> !obj.ref
  %pointer = builtin.unrealized_conversion_cast %box : !obj.ref to !llvm.ptr
  %empty = llvm.mlir.zero : !pair
  %pair = llvm.insertvalue %pointer, %empty[1] : !pair
  func.return %pair : !pair
}

func.func private @value_in(%pair: !pair) -> index {
  %pointer = llvm.extractvalue %pair[1] : !pair
  %box = builtin.unrealized_conversion_cast %pointer : !llvm.ptr to !obj.ref
  %value = obj.load %box[@Box::@value] : index
  func.return %value : index
}

// Gives the address just past an array of n numbers, of which the last is 7.
func.func private @end_of_array(%n: index) -> !llvm.ptr {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : index
  %array = obj.alloc_array %n : index
  %last = arith.subi %n, %c1 : index
  obj.store_element %seven, %array[%last] : index
  %pointer = builtin.unrealized_conversion_cast %array : !obj.ref to !llvm.ptr
  %words = arith.addi %n, %c2 : index
  %offset = arith.index_cast %words : index to i64
  %end = llvm.getelementptr %pointer[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, i64
  func.return %end : !llvm.ptr
}

func.func private @fill(%n: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %holder = obj.alloc @Holder
  obj.store_global %holder, @holder : !obj.ref
  %pair = func.call @pair() : () -> !pair
  obj.store %pair, %holder[@Holder::@pair] : !pair
  %pairs = obj.alloc_array %n : !pair
  obj.store %pairs, %holder[@Holder::@other] : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %element = func.call @pair() : () -> !pair
    obj.store_element %element, %pairs[%i] : !pair
  }
  %long_end = func.call @end_of_array(%n) : (index) -> !llvm.ptr
  %inside = llvm.getelementptr %long_end[-1] : (!llvm.ptr) -> !llvm.ptr, i64
  obj.store %inside, %holder[@Holder::@inside] : !llvm.ptr
  %short_end = func.call @end_of_array(%c2) : (index) -> !llvm.ptr
  obj.store %short_end, %holder[@Holder::@past_the_end] : !llvm.ptr
  %buffer = memref.alloc(%c2) : memref<?xindex>
  %unranked = "memref.cast"(%buffer) : (memref<?xindex>) -> memref<*xindex>
  obj.store %unranked, %holder[@Holder::@buffer] : memref<*xindex>
  %zone = obj.zone_open
  obj.store %zone, %holder[@Holder::@zone] : !obj.zone
  func.return
}

func.func private @show(%value: index) {
  printf.print_format "{} ", %value : index
  func.return
}

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : index
  func.call @fill(%n) : (index) -> ()
  func.call @churn() : () -> ()
  %holder = obj.load_global @holder : !obj.ref

  %pair = obj.load %holder[@Holder::@pair] : !pair
  %in_pair = func.call @value_in(%pair) : (!pair) -> index
  func.call @show(%in_pair) : (index) -> ()
  %pairs = obj.load %holder[@Holder::@other] : !obj.ref
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (index) {
    %element = obj.load_element %pairs[%i] : !pair
    %value = func.call @value_in(%element) : (!pair) -> index
    %more = arith.addi %total, %value : index
    scf.yield %more : index
  }
  %count = arith.divui %sum, %seven : index
  func.call @show(%count) : (index) -> ()

  %inside = obj.load %holder[@Holder::@inside] : !llvm.ptr
  %end = obj.load %holder[@Holder::@past_the_end] : !llvm.ptr
  %last = llvm.getelementptr %end[-1] : (!llvm.ptr) -> !llvm.ptr, i64
  %of_long = llvm.load %inside : !llvm.ptr -> i64
  %of_short = llvm.load %last : !llvm.ptr -> i64
  printf.print_format "{} {} ", %of_long : i64, %of_short : i64

  %zone = obj.load %holder[@Holder::@zone] : !obj.zone
  %in_zone = obj.materialize zone(%zone) @Box(%seven : index)
  func.call @churn() : () -> ()
  %of_zone = obj.load %in_zone[@Box::@value] : index
  obj.zone_close %zone
  func.call @show(%of_zone) : (index) -> ()

  %unranked = obj.load %holder[@Holder::@buffer] : memref<*xindex>
  %buffer = "memref.cast"(%unranked) : (memref<*xindex>) -> memref<?xindex>
  %length = memref.dim %buffer, %c0 : memref<?xindex>
  func.call @show(%length) : (index) -> ()

  // Nothing outside sees this array, so LLVM drops the stores of its type id and length.
  %c2 = arith.constant 2 : index
  %private = obj.alloc_array %c2 : !obj.ref
  %parity = arith.andi %n, %c1 : index
  %opposite = arith.xori %parity, %c1 : index
  %one = func.call @seven() : () -> !obj.ref
  obj.store_element %one, %private[%parity] : !obj.ref
  %two = func.call @seven() : () -> !obj.ref
  obj.store_element %two, %private[%opposite] : !obj.ref
  func.call @churn() : () -> ()
  scf.for %i = %parity to %c2 step %c1 {
    %box = obj.load_element %private[%i] : !obj.ref
    %value = obj.load %box[@Box::@value] : index
    func.call @show(%value) : (index) -> ()
  }
  func.return
}

func.func private @lend_a_slot(%array: !obj.ref, %i: index) attributes {no_inline} {
  %box = obj.alloc stack @Box
  obj.store_element %box, %array[%i] : !obj.ref
  func.return
}

// A live array refers to dead stack objects, and to dead zone objects whose memory is used again
// for arrays of other sizes. Those are full of numbers that are no type ids.
func.func @stale(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %junk = arith.constant -2 : index
  %slots = obj.alloc_array %n : !obj.ref
  %zoned = obj.alloc_array %n : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    func.call @lend_a_slot(%slots, %i) : (!obj.ref, index) -> ()
    %zone = obj.zone_open
    %length = arith.remui %i, %c9 : index
    %numbers = obj.alloc_array zone(%zone) %length : index
    scf.for %j = %c0 to %length step %c1 {
      obj.store_element %junk, %numbers[%j] : index
    }
    %holder = obj.alloc zone(%zone) @Holder
    obj.store %numbers, %holder[@Holder::@other] : !obj.ref
    obj.store_element %holder, %zoned[%i] : !obj.ref
    obj.zone_close %zone
    %box = func.call @seven() : () -> !obj.ref
    func.call @drop(%box) : (!obj.ref) -> ()
  }
  func.call @drop(%slots) : (!obj.ref) -> ()
  func.call @drop(%zoned) : (!obj.ref) -> ()
  %length = obj.length %zoned
  func.return %length : index
}

func.func private @copy(%box: !obj.ref) -> !obj.ref {
  %copy = obj.copy %box
  func.return %copy : !obj.ref
}

func.func private @start(%cell: !llvm.ptr) -> i64 attributes {no_inline} {
  %null = llvm.mlir.zero : !llvm.ptr
  %copy = llvm.mlir.addressof @copy : !llvm.ptr
  %box = func.call @seven() : () -> !obj.ref
  %status = func.call @pthread_create(%cell, %null, %copy, %box) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
  %thread = llvm.load %cell : !llvm.ptr -> i64
  func.return %thread : i64
}

// Collections come before each thread has started, and between its end and its join.
func.func @relay(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %a_while = arith.constant 1000 : i32
  %cell = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (index) {
    %thread = func.call @start(%cell) : (!llvm.ptr) -> i64
    func.call @churn() : () -> ()
    %slept = func.call @usleep(%a_while) : (i32) -> i32
    func.call @churn() : () -> ()
    %status = func.call @pthread_join(%thread, %cell) : (i64, !llvm.ptr) -> i32
    %pointer = llvm.load %cell : !llvm.ptr -> !llvm.ptr
    %box = builtin.unrealized_conversion_cast %pointer : !llvm.ptr to !obj.ref
    %value = obj.load %box[@Box::@value] : index
    %more = arith.addi %total, %value : index
    scf.yield %more : index
  }
  func.return %sum : index
}
