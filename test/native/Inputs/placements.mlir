// The ops that the placement passes write, and zones of many sizes. Each entry stands alone.
obj.class @Pair {
  obj.field @value : index
  obj.field @next : !obj.ref
}

// Prints the length and the sum, and then dirties every element.
func.func private @visit(%array: !obj.ref) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = obj.length %array
  %sum = scf.for %i = %c0 to %length step %c1 iter_args(%total = %c0) -> (index) {
    %element = obj.load_element %array[%i] : index
    obj.store_element %length, %array[%i] : index
    %more = arith.addi %total, %element : index
    scf.yield %more : index
  }
  printf.print_format "{}:{} ", %length : index, %sum : index
  func.return
}

func.func @capacities(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %length = %c0 to %n step %c1 {
    %array = obj.alloc_array stack(50) %length : index
    func.call @visit(%array) : (!obj.ref) -> ()
    %copy = obj.copy stack(32) %array
    %roomy = obj.alloc_array stack(4611686018427387904) %length : index
    %no_room = obj.materialize_array stack(0) [%length] : index
    %just_fits = obj.materialize stack(24) @Pair(%length, %copy : index, !obj.ref)
    %too_large = obj.alloc stack(23) @Pair
    obj.store %just_fits, %too_large[@Pair::@next] : !obj.ref
    func.call @visit(%roomy) : (!obj.ref) -> ()
    func.call @visit(%no_room) : (!obj.ref) -> ()
    %pair = obj.load %too_large[@Pair::@next] : !obj.ref
    %held = obj.load %pair[@Pair::@next] : !obj.ref
    func.call @visit(%held) : (!obj.ref) -> ()
  }
  func.return
}

func.func private @moved(%depth: index) -> !obj.ref attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %array = obj.alloc_array stack(8192) %depth : index
  func.call @visit(%array) : (!obj.ref) -> ()
  %pair = obj.materialize stack @Pair(%depth, %array : index, !obj.ref)
  scf.for %i = %c0 to %depth step %c1 {
    obj.lock %pair
  }
  %new_array = obj.heapify %array
  obj.store %new_array, %pair[@Pair::@next] : !obj.ref
  %new_pair = obj.heapify %pair
  func.return %new_pair : !obj.ref
}

func.func @heapify(%depth: index, %unlocks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = func.call @moved(%depth) : (index) -> !obj.ref
  %deeper = arith.addi %depth, %c1 : index
  %in_the_same_slot = func.call @moved(%deeper) : (index) -> !obj.ref
  scf.for %i = %c0 to %unlocks step %c1 {
    obj.unlock %pair
  }
  %array = obj.load %pair[@Pair::@next] : !obj.ref
  func.call @visit(%array) : (!obj.ref) -> ()
  func.return
}

func.func @reuse(%long: index, %short: index, %unlocks: i1) {
  %first = obj.alloc_array %long : index
  func.call @visit(%first) : (!obj.ref) -> ()
  %second = obj.reuse_array %first, %short : index
  func.call @visit(%second) : (!obj.ref) -> ()
  %third = obj.reuse_array %second, %long : index
  func.call @visit(%third) : (!obj.ref) -> ()

  %old = obj.materialize @Pair(%long, %third : index, !obj.ref)
  obj.lock %old
  %new = obj.reuse %old as @Pair
  %value = obj.load %new[@Pair::@value] : index
  %next = obj.load %new[@Pair::@next] : !obj.ref
  %null = obj.null
  %is_null = obj.same %next, %null
  %is_pair = obj.instance_of exact %new, @Pair
  printf.print_format "{} {} {}", %value : index, %is_null : i1, %is_pair : i1
  scf.if %unlocks {
    obj.unlock %new
  }
  func.return
}

// Twice over: a pair, an array, its copy, and then pairs. The second zone takes the first's memory.
func.func @fill_zone(%bytes: index, %pairs: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %mark = arith.constant 7 : i8
  %last = arith.subi %bytes, %c1 : index
  scf.for %round = %c0 to %c2 step %c1 {
    %zone = obj.zone_open
    %first = obj.alloc zone(%zone) @Pair
    %array = obj.alloc_array zone(%zone) %bytes : i8
    %zero = obj.load_element %array[%last] : i8
    obj.store_element %mark, %array[%last] : i8
    %copy = obj.copy zone(%zone) %array
    %sum = scf.for %i = %c0 to %pairs step %c1 iter_args(%total = %c0) -> (index) {
      %pair = obj.alloc zone(%zone) @Pair
      %value = obj.load %pair[@Pair::@value] : index
      obj.store %bytes, %pair[@Pair::@value] : index
      %more = arith.addi %total, %value : index
      scf.yield %more : index
    }
    %copied = obj.load_element %copy[%last] : i8
    printf.print_format "{} {} {} ", %zero : i8, %copied : i8, %sum : index
    obj.zone_close %zone
  }
  func.return
}

func.func private @open() -> !obj.zone attributes {no_inline} {
  %zone = obj.zone_open
  func.return %zone : !obj.zone
}

// Each zone outlives the frame that opened it, and closes before the next one does.
func.func @overlapping_zones(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = func.call @open() : () -> !obj.zone
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%older = %first) -> (!obj.zone) {
    %newer = func.call @open() : () -> !obj.zone
    %array = obj.alloc_array zone(%older) %i : index
    func.call @visit(%array) : (!obj.ref) -> ()
    %copy = obj.copy zone(%newer) %array
    obj.zone_close %older
    func.call @visit(%copy) : (!obj.ref) -> ()
    scf.yield %newer : !obj.zone
  }
  obj.zone_close %last
  func.return
}
