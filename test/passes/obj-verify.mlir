// xDSL's own verifier is off, so that each message is this pass's.
// RUN: xdsl-opt --disable-verify --split-input-file --verify-diagnostics -p obj-verify %s | filecheck %s

// CHECK: error: func.return uses %v, whose definition does not dominate it (in @from_one_arm, at op 1 of ^join)
func.func @from_one_arm(%c: i1) -> i64 {
  cf.cond_br %c, ^arm, ^join
^arm:
  %v = "test.op"() : () -> i64
  cf.br ^join
^join:
  func.return %v : i64
}

// -----

// Neither the order of the blocks nor an unreachable predecessor matters.
// CHECK: func.func @dominated(
func.func @dominated() -> i64 {
  cf.br ^define
^use:
  func.return %v : i64
^dead:
  cf.br ^use
^define:
  %v = "test.op"() : () -> i64
  cf.br ^use
}

// -----

// Neither block of a loop with two entries dominates the other.
// CHECK: error: test.op uses %in_a, whose definition does not dominate it
func.func @irreducible(%c: i1) {
  cf.cond_br %c, ^a, ^b
^a:
  %in_a = "test.op"() : () -> i64
  cf.br ^b
^b:
  "test.op"(%in_a) : (i64) -> ()
  cf.br ^a
}

// -----

// The message starts with the op's location.
// CHECK: a.py:7:1: error: test.op uses %later, whose definition does not dominate it
func.func @before_its_definition() {
  "test.op"(%later) : (i64) -> () loc("a.py":7:1)
  %later = "test.op"() : () -> i64
  func.return
}

// -----

// The region of an unknown op may be a graph.
// CHECK: func.func @graph(
func.func @graph() {
  "test.op"() ({
    "test.op"(%later) : (i64) -> ()
    %later = "test.op"() : () -> i64
    "test.termop"() : () -> ()
  }) : () -> ()
  func.return
}

// -----

// CHECK: error: scf.yield uses %result, whose definition does not dominate it
func.func @own_result(%c: i1, %x: i64) {
  %result = scf.if %c -> (i64) {
    scf.yield %result : i64
  } else {
    scf.yield %x : i64
  }
  func.return
}

// -----

// CHECK: error: test.op uses %inner, whose definition does not dominate it
func.func @out_of_a_region(%c: i1) {
  "test.op"(%inner) : (i64) -> ()
  scf.if %c {
    %inner = "test.op"() : () -> i64
  }
  func.return
}

// -----

// CHECK: error: cf.br branches to the entry block of its region
func.func @to_the_entry() {
^entry:
  cf.br ^entry
}

// -----

// CHECK: error: cf.br forwards (i1), but (i64) is expected
func.func @branch_type(%c: i1) {
  cf.br ^next(%c : i1)
^next(%x: i64):
  func.return
}

// -----

// Each edge is checked, even to the same block.
// CHECK: error: cf.cond_br forwards (), but (i1) is expected
func.func @branch_count(%c: i1) {
  cf.cond_br %c, ^next(%c : i1), ^next
^next(%x: i1):
  func.return
}

// -----

// CHECK: error: cf.switch forwards (i32, i32), but (i32) is expected
func.func @switch_case(%k: i32) {
  cf.switch %k : i32, [
    default: ^next(%k : i32),
    1: ^next(%k, %k : i32, i32)
  ]
^next(%x: i32):
  func.return
}

// -----

// CHECK: error: cf.br forwards (f32), but () is expected
func.func @unreachable_branch(%x: f32) {
  cf.br ^next
^dead:
  cf.br ^next(%x : f32)
^next:
  func.return
}

// -----

// What an unknown branch forwards is its own business.
// CHECK: func.func @unknown_branch(
func.func @unknown_branch(%c: i1) {
  "test.termop"(%c) [^next] : (i1) -> ()
^next(%x: i64):
  func.return
}

// -----

// CHECK: error: scf.yield forwards (i1), but (i64) is expected
func.func @if_yield(%c: i1, %x: i64) {
  %result = scf.if %c -> (i64) {
    scf.yield %x : i64
  } else {
    scf.yield %c : i1
  }
  func.return
}

// -----

// CHECK: error: scf.if forwards (), but (i64) is expected
func.func @if_without_else(%c: i1, %x: i64) {
  %result = "scf.if"(%c) ({ scf.yield %x : i64 }, {}) : (i1) -> i64
  func.return
}

// -----

// CHECK: error: scf.condition forwards (i1), but (i64) is expected
func.func @while_condition(%c: i1) {
  %result = scf.while () : () -> i64 {
    scf.condition(%c) %c : i1
  } do {
  ^body(%x: i64):
    scf.yield
  }
  func.return
}

// -----

// The two regions of a while loop need not carry the same types.
// CHECK: func.func @while_changes_type(
func.func @while_changes_type(%c: i1, %x: i64) {
  %result = scf.while (%before = %x) : (i64) -> i1 {
    scf.condition(%c) %c : i1
  } do {
  ^body(%after: i1):
    scf.yield %x : i64
  }
  func.return
}

// -----

// CHECK: error: func.return must be the last op of its block
func.func @after_the_terminator() {
  func.return
  func.return
}

// -----

// CHECK: error: obj.null ends a block but is not a terminator
func.func @no_terminator() {
  %nil = obj.null
}

// -----

// CHECK: error: func.func has an empty block
func.func @empty_block() {
  cf.br ^empty
^empty:
}

// -----

// An op's own verifier runs too.
// CHECK: error: obj.alloc: unknown class @Gone
%p = obj.alloc @Gone

// -----

// Calls take a faster path, which must miss nothing.
// CHECK: error: func.call: {{.*}}@gone
func.call @gone() : () -> ()

// -----

// CHECK: error: func.call: {{.*}}result
func.func private @f() -> i64
%x = func.call @f() : () -> i32

// -----

// CHECK: f.c:3:1: error: test.op uses %late, {{.*}} (in @nested, at op 1 in region 2 of the scf.if at op 2)
func.func @nested(%c: i1) {
  "test.op"() : () -> ()
  scf.if %c {
    scf.yield
  } else {
    "test.op"(%late) : (i64) -> () loc("f.c":3:1)
  }
  %late = "test.op"() : () -> i64
  func.return
}
