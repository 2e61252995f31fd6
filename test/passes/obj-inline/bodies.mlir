// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p obj-inline,obj-partial-sroa,obj-simplify,obj-verify %s | xdsl-opt -p obj-verify

// CHECK-NOT: func.func private
func.func private @twice(%x: i64) -> i64 {
  %doubled = arith.addi %x, %x : i64
  func.return %doubled : i64
}

func.func private @abs(%x: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %negative = arith.cmpi slt, %x, %c0 : i64
  cf.cond_br %negative, ^flip, ^keep
^flip:
  %flipped = arith.subi %c0, %x : i64
  func.return %flipped : i64
^keep:
  func.return %x : i64
}

func.func private @print_if(%c: i1, %x: i64) {
  cf.cond_br %c, ^print, ^skip
^print:
  printf.print_format "{}\n", %x : i64
  func.return
^skip:
  func.return
}

func.func private @search(%limit: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c5 = arith.constant 5 : i64
  scf.for %i = %c0 to %c5 step %c1 : i64 {
    %below = arith.cmpi slt, %i, %limit : i64
    obj.guard %below else {
      obj.exit %i : i64
    }
  }
  func.return %c5 : i64
}

func.func private @ends_in_exit(%x: i64) -> i64 {
  %own = obj.scope -> i64 {
    obj.exit %x : i64
  }
  obj.exit %own : i64
}

func.func private @spin() -> i64 {
  cf.br ^forever
^forever:
  cf.br ^forever
}

// CHECK-LABEL: @straight(
// CHECK-NEXT:  %doubled = arith.addi %x, %x
// CHECK-NEXT:  %doubled_1 = arith.addi %doubled, %doubled
// CHECK-NEXT:  func.return %doubled_1
// EXEC: (3) allocates 0
func.func @straight(%x: i64) -> i64 {
  %a = func.call @twice(%x) : (i64) -> i64
  %b = func.call @twice(%a) : (i64) -> i64
  func.return %b : i64
}

// CHECK-LABEL: @blocks_among_blocks(
// CHECK:       cf.cond_br %negative, ^flip, ^keep
// CHECK:       cf.br ^[[AFTER:.*]](%flipped : i64)
// CHECK:       cf.br ^[[AFTER]](%x : i64)
// CHECK-NEXT:  ^[[AFTER]](%size: i64):
// CHECK-NEXT:  func.return %size
// EXEC: (-3) allocates 0
// EXEC: (4) allocates 0
func.func @blocks_among_blocks(%x: i64) -> i64 {
  %size = func.call @abs(%x) : (i64) -> i64
  func.return %size : i64
}

// CHECK-LABEL: @blocks_inside_scf(
// CHECK:       scf.for
// CHECK-NEXT:    %size = scf.execute_region -> (i64) {
// CHECK:         obj.scope {
// CHECK:           printf.print_format
// CHECK-NEXT:      obj.exit
// CHECK-NOT:   func.call
// EXEC: (-2, 3, 1) allocates 0
// EXEC: (-2, 3, 0) allocates 0
func.func @blocks_inside_scf(%from: i64, %to: i64, %loud: i1) {
  %c1 = arith.constant 1 : i64
  scf.for %i = %from to %to step %c1 : i64 {
    %size = func.call @abs(%i) : (i64) -> i64
    func.call @print_if(%loud, %size) : (i1, i64) -> ()
  }
  func.return
}

// The callee's exit must leave the callee alone, and the caller's own must still leave the caller.
// CHECK-LABEL: @exit_from_a_loop(
// CHECK-NEXT:  %found = obj.scope -> i64 {
// CHECK:         scf.for
// CHECK:           obj.exit %i
// CHECK:         obj.exit %c5
// CHECK-NEXT:  }
// CHECK-NEXT:  obj.guard %ok else {
// CHECK-NEXT:    %again = obj.scope -> i64 {
// CHECK:         obj.exit %again
// EXEC: (2, 1) allocates 0
// EXEC: (9, 1) allocates 0
// EXEC: (3, 0) allocates 0
func.func @exit_from_a_loop(%limit: i64, %ok: i1) -> i64 {
  %found = func.call @search(%limit) : (i64) -> i64
  obj.guard %ok else {
    %again = func.call @search(%found) : (i64) -> i64
    obj.exit %again : i64
  }
  %sum = arith.addi %found, %limit : i64
  func.return %sum : i64
}

// CHECK-LABEL: @exit_as_return(
// CHECK-NOT:   obj.exit
// CHECK:       arith.addi
// EXEC: (2) allocates 0
func.func @exit_as_return(%x: i64) -> i64 {
  %same = func.call @ends_in_exit(%x) : (i64) -> i64
  %sum = arith.addi %same, %x : i64
  func.return %sum : i64
}

// CHECK-LABEL: @never_returns(
// CHECK:       obj.scope -> i64 {
// CHECK:       ^forever:
// CHECK-NEXT:    cf.br ^forever
// EXEC: (0, 7) allocates 0
func.func @never_returns(%hang: i1, %x: i64) -> i64 {
  %result = scf.if %hang -> (i64) {
    %never = func.call @spin() : () -> i64
    scf.yield %never : i64
  } else {
    scf.yield %x : i64
  }
  func.return %result : i64
}
// CHECK-NOT: func.func private
