// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

// CHECK-LABEL: @length(
// CHECK-SAME: {obj.arguments = ["0: read; contents: read"], obj.effects = "read"}
func.func private @length(%list: !obj.ref) -> i64 {
  %is_box = obj.instance_of %list, @Box
  %zero = arith.constant 0 : i64
  cf.cond_br %is_box, ^more, ^done(%zero : i64)
^more:
  %rest = obj.load %list[@Box::@left] : !obj.ref
  %n = func.call @length(%rest) : (!obj.ref) -> i64
  %one = arith.constant 1 : i64
  %sum = arith.addi %n, %one : i64
  cf.br ^done(%sum : i64)
^done(%total: i64):
  func.return %total : i64
}

// The third argument reaches the global only after two turns. The fourth never does.

// CHECK-LABEL: @rotate(
// CHECK-SAME: ["0: leaks", "1: leaks", "2: leaks", "3: unused"]
func.func @rotate(%a: !obj.ref, %b: !obj.ref, %c: !obj.ref, %d: !obj.ref, %go: i1) {
  scf.if %go {
    func.call @rotate(%b, %c, %a, %d, %go) : (!obj.ref, !obj.ref, !obj.ref, !obj.ref, i1) -> ()
  } else {
    obj.store_global %a, @last : !obj.ref
  }
  func.return
}

// CHECK-LABEL: @ping(
// CHECK-SAME: ["0: to result 0", "1: to result 0", "2: unused"]
func.func @ping(%a: !obj.ref, %b: !obj.ref, %c: !obj.ref, %go: i1) -> !obj.ref {
  obj.guard %go else {
    obj.exit %a : !obj.ref
  }
  %r = func.call @pong(%a, %b, %c, %go) : (!obj.ref, !obj.ref, !obj.ref, i1) -> !obj.ref
  func.return %r : !obj.ref
}

// CHECK-LABEL: func.func @pong(
// CHECK-SAME: ["0: to result 0", "1: to result 0", "2: unused"]
// CHECK-NEXT: %lent = {{.*}}"callee"
func.func @pong(%a: !obj.ref, %b: !obj.ref, %c: !obj.ref, %go: i1) -> !obj.ref {
  %lent = obj.alloc @Box
  %r = func.call @ping(%b, %a, %lent, %go) : (!obj.ref, !obj.ref, !obj.ref, i1) -> !obj.ref
  func.return %r : !obj.ref
}

// CHECK-LABEL: @tree(
// CHECK-SAME: ["0: to result 0"], obj.fresh_results = array<i64: 0>, obj.effects = "none"}
// CHECK-NEXT: %node = {{.*}}"caller"
func.func private @tree(%payload: !obj.ref, %go: i1) -> !obj.ref {
  %node = obj.alloc @Box
  scf.if %go {
    %child = func.call @tree(%payload, %go) : (!obj.ref, i1) -> !obj.ref
    obj.store %child, %node[@Box::@left] : !obj.ref
  } else {
    obj.store %payload, %node[@Box::@right] : !obj.ref
  }
  func.return %node : !obj.ref
}

// CHECK-LABEL: @trees(
// CHECK-NEXT: %measured = {{.*}}"callee"
// CHECK-NEXT: %published = {{.*}}"global"
func.func @trees(%go: i1) {
  %measured = obj.alloc @Box
  %published = obj.alloc @Box
  %first = func.call @tree(%measured, %go) : (!obj.ref, i1) -> !obj.ref
  %n = func.call @length(%first) : (!obj.ref) -> i64
  %second = func.call @tree(%published, %go) : (!obj.ref, i1) -> !obj.ref
  %branch = obj.load %second[@Box::@left] : !obj.ref
  obj.store_global %branch, @last : !obj.ref
  func.return
}
