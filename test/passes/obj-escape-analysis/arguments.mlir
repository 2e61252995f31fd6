// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @value : i64
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
}
obj.global @last : !obj.ref

// An argument that is returned goes wherever the result goes.

// CHECK-LABEL: @identity(
// CHECK-SAME: {obj.arguments = ["0: to result 0"], obj.effects = "none"}
func.func private @identity(%a: !obj.ref) -> !obj.ref {
  func.return %a : !obj.ref
}

// CHECK-LABEL: @returned_argument(
// CHECK-NEXT: %dropped = {{.*}}"callee"
// CHECK-NEXT: %returned = {{.*}}"caller"
// CHECK-NEXT: %published = {{.*}}"global"
// CHECK-NEXT: %unpassed = {{.*}}"local"
func.func @returned_argument() -> !obj.ref {
  %dropped = obj.alloc @Box
  %returned = obj.alloc @Box
  %published = obj.alloc @Box
  %unpassed = obj.alloc @Box
  %x = func.call @identity(%dropped) : (!obj.ref) -> !obj.ref
  %y = func.call @identity(%returned) : (!obj.ref) -> !obj.ref
  %z = func.call @identity(%published) : (!obj.ref) -> !obj.ref
  obj.store_global %z, @last : !obj.ref
  func.return %y : !obj.ref
}

// Publishing one field leaks neither the object nor its other field.

// CHECK-LABEL: @publish_left(
// CHECK-SAME: {obj.arguments = ["0: read; contents: leaks"], obj.effects = "read, write"}
func.func private @publish_left(%a: !obj.ref) {
  %left = obj.load %a[@Box::@left] : !obj.ref
  obj.store_global %left, @last : !obj.ref
  func.return
}

// CHECK-LABEL: @one_field(
// CHECK-NEXT: %outer = {{.*}}"callee"
// CHECK-NEXT: %left = {{.*}}"global"
// CHECK-NEXT: %below = {{.*}}"global"
// CHECK-NEXT: %right = {{.*}}"callee"
func.func @one_field() {
  %outer = obj.alloc @Box
  %left = obj.alloc @Box
  %below = obj.alloc @Box
  %right = obj.alloc @Box
  obj.store %left, %outer[@Box::@left] : !obj.ref
  obj.store %right, %outer[@Box::@right] : !obj.ref
  obj.store %below, %left[@Box::@right] : !obj.ref
  func.call @publish_left(%outer) : (!obj.ref) -> ()
  func.return
}

// A copy that leaks takes the contents along, but not the original.

// CHECK-LABEL: @clone(
// CHECK-SAME: ["0: read; contents: to result 0"], obj.fresh_results = array<i64: 0>
func.func private @clone(%a: !obj.ref) -> !obj.ref {
  %copy = obj.copy %a
  func.return %copy : !obj.ref
}

// CHECK-LABEL: @copy_leaks(
// CHECK-NEXT: %original = {{.*}}"callee"
// CHECK-NEXT: %content = {{.*}}"global"
func.func @copy_leaks() {
  %original = obj.alloc @Box
  %content = obj.alloc @Box
  obj.store %content, %original[@Box::@left] : !obj.ref
  %copy = func.call @clone(%original) : (!obj.ref) -> !obj.ref
  obj.store_global %copy, @last : !obj.ref
  func.return
}

// CHECK-LABEL: @copy_stays(
// CHECK-NEXT: %original = {{.*}}"callee"
// CHECK-NEXT: %content = {{.*}}"callee"
func.func @copy_stays() {
  %original = obj.alloc @Box
  %content = obj.alloc @Box
  obj.store %content, %original[@Box::@left] : !obj.ref
  %copy = func.call @clone(%original) : (!obj.ref) -> !obj.ref
  func.return
}

// CHECK-LABEL: @copy_references(
// CHECK-SAME: ["0: read; contents: into argument 1", "1: write"]
func.func @copy_references(%from: !obj.ref, %to: !obj.ref, %i: index) {
  obj.copy_elements %from[%i], %to[%i], %i : !obj.ref
  func.return
}

// CHECK-LABEL: @copy_numbers(
// CHECK-SAME: ["0: read", "1: write"]
func.func @copy_numbers(%from: !obj.ref, %to: !obj.ref, %i: index) {
  obj.copy_elements %from[%i], %to[%i], %i : f64
  func.return
}

// An argument that is stored in another shares that one's fate, and not the other way round.

// CHECK-LABEL: @set_left(
// CHECK-SAME: ["0: write", "1: into argument 0"]
func.func private @set_left(%a: !obj.ref, %b: !obj.ref) {
  obj.store %b, %a[@Box::@left] : !obj.ref
  func.return
}

// CHECK-LABEL: @stored_in_another(
// CHECK-NEXT: %local = {{.*}}"callee"
// CHECK-NEXT: %shared = {{.*}}"global"
// CHECK-NEXT: %in_local = {{.*}}"callee"
// CHECK-NEXT: %in_given = {{.*}}"caller"
// CHECK-NEXT: %in_shared = {{.*}}"global"
func.func @stored_in_another(%given: !obj.ref) {
  %local = obj.alloc @Box
  %shared = obj.alloc @Box
  %in_local = obj.alloc @Box
  %in_given = obj.alloc @Box
  %in_shared = obj.alloc @Box
  func.call @set_left(%local, %in_local) : (!obj.ref, !obj.ref) -> ()
  func.call @set_left(%local, %shared) : (!obj.ref, !obj.ref) -> ()
  func.call @set_left(%given, %in_given) : (!obj.ref, !obj.ref) -> ()
  func.call @set_left(%shared, %in_shared) : (!obj.ref, !obj.ref) -> ()
  obj.store_global %shared, @last : !obj.ref
  func.return
}

// What is stored through one argument is published through the other, if they are one object.

func.func private @store_then_publish(%a: !obj.ref, %b: !obj.ref, %x: !obj.ref) {
  func.call @set_left(%a, %x) : (!obj.ref, !obj.ref) -> ()
  func.call @publish_left(%b) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @passed_twice(
// CHECK-NEXT: %a = {{.*}}"callee"
// CHECK-NEXT: %x = {{.*}}"global"
func.func @passed_twice() {
  %a = obj.alloc @Box
  %x = obj.alloc @Box
  func.call @store_then_publish(%a, %a, %x) : (!obj.ref, !obj.ref, !obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @passed_apart(
// CHECK: %x = {{.*}}"callee"
func.func @passed_apart() {
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  %x = obj.alloc @Box
  func.call @store_then_publish(%a, %b, %x) : (!obj.ref, !obj.ref, !obj.ref) -> ()
  func.return
}

// The same, by way of an object that the callee makes and then meets under another name.

func.func private @fill_an_alias(%a: !obj.ref, %b: !obj.ref, %x: !obj.ref) {
  %new = obj.alloc @Box
  obj.store %new, %a[@Box::@left] : !obj.ref
  %alias = obj.load %b[@Box::@left] : !obj.ref
  obj.store %x, %alias[@Box::@right] : !obj.ref
  %found = obj.load %new[@Box::@right] : !obj.ref
  obj.store_global %found, @last : !obj.ref
  func.return
}

// CHECK-LABEL: @alias_of_a_new_object(
// CHECK-NEXT: %twice = {{.*}}"global"
// CHECK-NEXT: %apart = {{.*}}"callee"
func.func @alias_of_a_new_object() {
  %twice = obj.alloc @Box
  %apart = obj.alloc @Box
  %a = obj.alloc @Box
  %b = obj.alloc @Box
  %c = obj.alloc @Box
  obj.store %c, %c[@Box::@left] : !obj.ref
  func.call @fill_an_alias(%a, %a, %twice) : (!obj.ref, !obj.ref, !obj.ref) -> ()
  func.call @fill_an_alias(%b, %c, %apart) : (!obj.ref, !obj.ref, !obj.ref) -> ()
  func.return
}

// An escape counts even on a path that never returns.

// CHECK-LABEL: @publish_and_spin(
// CHECK-SAME: ["0: leaks, write", "1: read"]
func.func private @publish_and_spin(%a: !obj.ref, %b: !obj.ref, %c: i1) {
  cf.cond_br %c, ^spin, ^done
^spin:
  %value = obj.load %b[@Box::@value] : i64
  obj.store %value, %a[@Box::@value] : i64
  obj.store_global %a, @last : !obj.ref
  cf.br ^spin
^done:
  func.return
}

// CHECK-LABEL: @never_returns(
// CHECK-NEXT: %published = {{.*}}"global"
// CHECK-NEXT: %read = {{.*}}"callee"
func.func @never_returns(%c: i1) {
  %published = obj.alloc @Box
  %read = obj.alloc @Box
  func.call @publish_and_spin(%published, %read, %c) : (!obj.ref, !obj.ref, i1) -> ()
  func.return
}

// CHECK-LABEL: @never_runs(
// CHECK-SAME: ["0: unused"]
func.func @never_runs(%a: !obj.ref) {
  func.return
^unreachable:
  obj.store_global %a, @last : !obj.ref
  func.return
}

// CHECK-LABEL: @locks_and_compares(
// CHECK-SAME: ["0: lock", "1: compare", "2: compare", "3: unused"]
func.func @locks_and_compares(%a: !obj.ref, %b: !obj.ref, %c: !obj.ref, %d: !obj.ref) {
  obj.lock %a
  %same = obj.same %b, %c
  %null = obj.null
  %is_null = obj.same %d, %null
  func.return
}
