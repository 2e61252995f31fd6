// RUN: xdsl-opt --allow-unregistered-dialect -p obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }

// An unknown op may write what it is given, and nothing else.
// CHECK-LABEL: @unknown_op(
// CHECK-NEXT:  %given = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  "mine.touch"(%given)
// CHECK-NEXT:  %a = obj.load %given[@Box::@v]
// CHECK-NEXT:  func.return %a, %y
func.func @unknown_op(%x: i64, %y: i64) -> (i64, i64) {
  %given = obj.materialize @Box(%x : i64)
  %other = obj.materialize @Box(%y : i64)
  "mine.touch"(%given) : (!obj.ref) -> ()
  %a = obj.load %given[@Box::@v] : i64
  %b = obj.load %other[@Box::@v] : i64
  func.return %a, %b : i64, i64
}

// An unknown region may run later or elsewhere, so even a load in it needs the real object.
// CHECK-LABEL: @captured_by_a_region(
// CHECK-NEXT:  %captured = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  "mine.later"() ({
// CHECK-NEXT:    %seen = obj.load %captured[@Box::@v]
// CHECK-NEXT:    "mine.end"(%seen)
// CHECK-NEXT:  }) : () -> ()
// CHECK-NEXT:  func.return %y
func.func @captured_by_a_region(%x: i64, %y: i64) -> i64 {
  %captured = obj.materialize @Box(%x : i64)
  %other = obj.materialize @Box(%y : i64)
  "mine.later"() ({
    %seen = obj.load %captured[@Box::@v] : i64
    "mine.end"(%seen) : (i64) -> ()
  }) : () -> ()
  %v = obj.load %other[@Box::@v] : i64
  func.return %v : i64
}

// The capture is an escape like any other, so the object sinks to it.
// CHECK-LABEL: @rarely_captured(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %p = obj.materialize @Box(%x : i64)
// CHECK-NEXT:    "mine.later"() ({
// CHECK-NEXT:      "mine.end"(%p)
// CHECK-NEXT:    }) : () -> ()
func.func @rarely_captured(%c: i1, %x: i64) {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    "mine.later"() ({
      "mine.end"(%p) : (!obj.ref) -> ()
    }) : () -> ()
    scf.yield
  }
  func.return
}

// An object that lives within one run of the region goes.
// CHECK-LABEL: @local_to_a_region(
// CHECK-NEXT:  "mine.later"() ({
// CHECK-NEXT:    "mine.end"(%x)
// CHECK-NEXT:  }) : () -> ()
// CHECK-NEXT:  func.return
func.func @local_to_a_region(%x: i64) {
  "mine.later"() ({
    %p = obj.materialize @Box(%x : i64)
    %v = obj.load %p[@Box::@v] : i64
    "mine.end"(%v) : (i64) -> ()
  }) : () -> ()
  func.return
}

// With a use before its definition this is a graph, where "the latest store" means nothing.
// CHECK-LABEL: @graph_region(
// CHECK-NEXT:  "mine.graph"() ({
// CHECK-NEXT:    %p = obj.materialize @Box(%later : i64)
// CHECK-NEXT:    %v = obj.load %p[@Box::@v]
// CHECK-NEXT:    %later = "mine.node"(%v)
// CHECK-NEXT:  }) : () -> ()
// CHECK-NEXT:  func.return
func.func @graph_region() {
  "mine.graph"() ({
    %p = obj.materialize @Box(%later : i64)
    %v = obj.load %p[@Box::@v] : i64
    %later = "mine.node"(%v) : (i64) -> i64
  }) : () -> ()
  func.return
}

// An unknown branch may pass its operands on in any way, but other objects cross it.
// CHECK-LABEL: @unknown_terminator(
// CHECK-NEXT:  %given = obj.materialize @Box(%x : i64)
// CHECK-NEXT:  "mine.jump"(%given) [^next]
// CHECK-NEXT:  ^next(%p: !obj.ref):
// CHECK-NEXT:  %a = obj.load %p[@Box::@v]
// CHECK-NEXT:  func.return %a, %y
func.func @unknown_terminator(%x: i64, %y: i64) -> (i64, i64) {
  %given = obj.materialize @Box(%x : i64)
  %other = obj.materialize @Box(%y : i64)
  "mine.jump"(%given)[^next] : (!obj.ref) -> ()
^next(%p: !obj.ref):
  %a = obj.load %p[@Box::@v] : i64
  %b = obj.load %other[@Box::@v] : i64
  func.return %a, %b : i64, i64
}

// It can't be given a new operand for the field that differs, so its edge is split.
// CHECK-LABEL: @join_after_an_unknown_terminator(
// CHECK-NEXT:  "mine.either"() [^write, ^[[SPLIT:[a-z0-9]+]]{{.}}
// CHECK-NEXT:  ^[[SPLIT]]:
// CHECK-NEXT:  cf.br ^join(%x : i64)
// CHECK-NEXT:  ^write:
// CHECK-NEXT:  cf.br ^join(%y : i64)
func.func @join_after_an_unknown_terminator(%x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  "mine.either"()[^write, ^join] : () -> ()
^write:
  obj.store %y, %p[@Box::@v] : i64
  cf.br ^join
^join:
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}
