// REQUIRES: graphviz
// RUN: xdsl-escape explain - -p obj-partial-sroa --format dot < %s | dot -Tsvg | filecheck %s

obj.class @Empty {}
func.func private @keep(!obj.ref)

func.func @"{<b>|\"\\N\n&lt;}"(%ok: i1) {
  %p = obj.alloc @Empty loc("é\\":1:2)
  obj.guard %ok else {
    func.call @keep(%p) : (!obj.ref) -> ()
    obj.exit
  }
  func.return
}

// CHECK:     >é\:1:2: %p = obj.alloc @Empty in @{&lt;b&gt;|&quot;\N\n&amp;lt;}</text>
// CHECK-DAG: >passed to @keep, which is unknown code</text>
// CHECK-DAG: >its exit rebuilds</text>
