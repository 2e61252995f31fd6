// Every kind of control flow. Each function prints what it finds.
func.func private @exits(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %found = obj.scope -> index {
    scf.for %i = %c0 to %n step %c1 {
      %early = arith.cmpi slt, %i, %c3 : index
      obj.guard %early else {
        %is_five = arith.cmpi eq, %n, %c5 : index
        cf.cond_br %is_five, ^five, ^other
      ^five:
        obj.exit %n : index
      ^other:
        obj.exit %i : index
      }
    }
    cf.br ^end
  ^end:
    obj.exit %c0 : index
  }
  %is_new = arith.cmpi ne, %found, %c3 : index
  %result = scf.execute_region -> (index) {
    cf.cond_br %is_new, ^stay, ^leave
  ^leave:
    %negated = arith.subi %c0, %n : index
    obj.exit %negated : index
  ^stay:
    scf.yield %found : index
  }
  func.return %result : index
}

func.func private @switches(%n: index) -> (i64, i64) {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  // The cases differ only above their low 32 bits.
  %chosen = scf.index_switch %n -> i64
  case 4294967297 {
    scf.yield %one : i64
  }
  case 1 {
    scf.yield %two : i64
  }
  default {
    scf.yield %three : i64
  }
  %flag = arith.index_cast %n : index to i8
  cf.switch %flag : i8, [
    default: ^done(%one : i64),
    2: ^done(%two : i64),
    4: ^again
  ]
^done(%picked: i64):
  func.return %chosen, %picked : i64, i64
^again:
  %odd = arith.trunci %chosen : i64 to i1
  cf.cond_br %odd, ^done(%three : i64), ^done(%one : i64)
}

// Two ways into one cycle, listed so that a use comes before its definition.
func.func private @irreducible(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %odd = arith.index_cast %n : index to i1
  cf.cond_br %odd, ^double(%n : index), ^increment(%n : index)
^done:
  func.return %doubled : index
^increment(%x: index):
  %incremented = arith.addi %x, %c1 : index
  cf.br ^double(%incremented : index)
^double(%y: index):
  %doubled = arith.addi %y, %y : index
  %small = arith.cmpi slt, %doubled, %c9 : index
  cf.cond_br %small, ^increment(%doubled : index), ^done
^unreachable:
  cf.br ^double(%c9 : index)
}

// The induction variable wraps past the bound, and goes round until it lands above it.
func.func private @wrapping_loop() {
  %start = arith.constant 100 : i8
  %bound = arith.constant 120 : i8
  %step = arith.constant 50 : i8
  scf.for %i = %start to %bound step %step : i8 {
    printf.print_format "{} ", %i : i8
  }
  func.return
}

func.func private @undefined(%n: index) -> index attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %poison = ub.poison : index
  %cell = memref.alloca() : memref<index>
  memref.store %poison, %cell[] : memref<index>
  %loaded = memref.load %cell[] : memref<index>
  %last, %count = scf.while (%value = %loaded, %i = %c0) : (index, index) -> (index, index) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %value, %i : index, index
  } do {
  ^body(%value: index, %i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %i, %next : index, index
  }
  %ran = arith.cmpi sgt, %count, %c0 : index
  %result = arith.select %ran, %last, %n : index
  func.return %result : index
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  scf.for %n = %c0 to %c7 step %c1 {
    %a = func.call @exits(%n) : (index) -> index
    %b, %c = func.call @switches(%n) : (index) -> (i64, i64)
    %d = func.call @irreducible(%n) : (index) -> index
    %e = func.call @undefined(%n) : (index) -> index
    printf.print_format "{} {} {} {} {}\n", %a : index, %b : i64, %c : i64, %d : index, %e : index
  }
  func.call @wrapping_loop() : () -> ()
  printf.print_format "100% {of} %s %n { } \" \00 {{}}\n", %c7 : index
  %byte = arith.constant -23 : i8
  "printf.print_char"(%byte) : (i8) -> ()
  "printf.print_int"(%byte) : (i8) -> ()
  func.return
}
