// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Quiet {
  obj.field @next : !obj.ref
  obj.method "take" = @ignore
  obj.method "look" = @ignore
}
obj.class @Greedy extends @Quiet {
  obj.method "take" = @keep
}
obj.global @last : !obj.ref

func.func private @ignore(%self: !obj.ref, %x: !obj.ref) {
  func.return
}

func.func private @keep(%self: !obj.ref, %x: !obj.ref) {
  obj.store_global %x, @last : !obj.ref
  func.return
}

// CHECK-LABEL: @any_receiver(
// CHECK-NEXT: %taken = {{.*}}"global"
// CHECK-NEXT: %seen = {{.*}}"callee"
func.func @any_receiver(%receiver: !obj.ref) {
  %taken = obj.alloc @Quiet
  %seen = obj.alloc @Quiet
  obj.invoke "take"(%receiver, %taken) : (!obj.ref, !obj.ref) -> ()
  obj.invoke "look"(%receiver, %seen) : (!obj.ref, !obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @known_receivers(
// CHECK-NEXT: %to_quiet = {{.*}}"callee"
// CHECK-NEXT: %to_either = {{.*}}"global"
// CHECK-NEXT: %quiet = {{.*}}"callee"
// CHECK-NEXT: %greedy = {{.*}}"callee"
func.func @known_receivers(%c: i1) {
  %to_quiet = obj.alloc @Quiet
  %to_either = obj.alloc @Quiet
  %quiet = obj.alloc @Quiet
  %greedy = obj.alloc @Greedy
  %either = arith.select %c, %quiet, %greedy : !obj.ref
  obj.invoke "take"(%quiet, %to_quiet) : (!obj.ref, !obj.ref) -> ()
  obj.invoke "take"(%either, %to_either) : (!obj.ref, !obj.ref) -> ()
  func.return
}

// A factory's result has the classes that it allocates, and any at all if it returns what it
// found inside the result of another call.

func.func private @quiet_holding_greedy() -> !obj.ref {
  %greedy = obj.alloc @Greedy
  %quiet = obj.materialize @Quiet(%greedy : !obj.ref)
  func.return %quiet : !obj.ref
}

func.func private @outer_or_inner(%c: i1) -> !obj.ref {
  %outer = func.call @quiet_holding_greedy() : () -> !obj.ref
  %inner = obj.load %outer[@Quiet::@next] : !obj.ref
  %either = arith.select %c, %outer, %inner : !obj.ref
  func.return %either : !obj.ref
}

// CHECK-LABEL: @receivers_from_factories(
// CHECK-NEXT: %to_outer = {{.*}}"callee"
// CHECK-NEXT: %to_either = {{.*}}"global"
func.func @receivers_from_factories(%c: i1) {
  %to_outer = obj.alloc @Quiet
  %to_either = obj.alloc @Quiet
  %outer = func.call @quiet_holding_greedy() : () -> !obj.ref
  %either = func.call @outer_or_inner(%c) : (i1) -> !obj.ref
  obj.invoke "take"(%outer, %to_outer) : (!obj.ref, !obj.ref) -> ()
  obj.invoke "take"(%either, %to_either) : (!obj.ref, !obj.ref) -> ()
  func.return
}

builtin.module attributes {obj.open_world} {
  obj.class @Quiet {
    obj.method "look" = @ignore
    obj.method "lend" = @borrow
  }

  func.func private @borrow(!obj.ref, !obj.ref) attributes {obj.no_capture = array<i64: 0, 1>}

  func.func private @ignore(%self: !obj.ref, %x: !obj.ref) {
    func.return
  }

  // CHECK-LABEL: @open_world(
  // CHECK-NEXT: %to_unknown = {{.*}}"global"
  // CHECK-NEXT: %to_known = {{.*}}"callee"
  func.func @open_world(%unknown: !obj.ref) {
    %to_unknown = obj.alloc @Quiet
    %to_known = obj.alloc @Quiet
    %known = obj.alloc @Quiet
    obj.invoke "look"(%unknown, %to_unknown) : (!obj.ref, !obj.ref) -> ()
    obj.invoke "look"(%known, %to_known) : (!obj.ref, !obj.ref) -> ()
    func.return
  }

  // A known method's promise does not bind the classes to come.

  // CHECK-LABEL: @promise_in_an_open_world(
  // CHECK-NEXT: %to_known = {{.*}}"callee"
  // CHECK-NEXT: %to_either = {{.*}}"global"
  func.func @promise_in_an_open_world(%c: i1, %array: !obj.ref, %i: index) {
    %to_known = obj.alloc @Quiet
    %to_either = obj.alloc @Quiet
    %known = obj.alloc @Quiet
    %other = obj.alloc @Quiet
    %unknown = obj.load_element %array[%i] : !obj.ref
    %either = arith.select %c, %other, %unknown : !obj.ref
    obj.invoke "lend"(%known, %to_known) : (!obj.ref, !obj.ref) -> ()
    obj.invoke "lend"(%either, %to_either) : (!obj.ref, !obj.ref) -> ()
    func.return
  }
}
