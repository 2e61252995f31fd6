// The input reaches the query in @search. Those in @browse and @lookup are safe.

func.func private @read_input() -> i64 attributes {taint.source}
func.func private @escape(i64) -> i64 attributes {taint.sanitiser}
func.func private @run_query(i64) attributes {taint.sink}

obj.class @Request {
  obj.field @page : i64
  obj.field @terms : !obj.ref
}

func.func private @request(%page: i64, %terms: !obj.ref) -> !obj.ref {
  %request = obj.materialize @Request(%page, %terms : i64, !obj.ref)
  func.return %request : !obj.ref
}

func.func private @search(%request: !obj.ref) {
  %c0 = arith.constant 0 : index
  %terms = obj.load %request[@Request::@terms] : !obj.ref
  %term = obj.load_element %terms[%c0] : i64
  func.call @run_query(%term) : (i64) -> ()
  func.return
}

// Another field of the same object, and another array of the same type.
func.func private @browse(%request: !obj.ref, %defaults: !obj.ref) {
  %c0 = arith.constant 0 : index
  %page = obj.load %request[@Request::@page] : i64
  %term = obj.load_element %defaults[%c0] : i64
  %query = arith.addi %page, %term : i64
  func.call @run_query(%query) : (i64) -> ()
  func.return
}

func.func private @lookup(%term: i64) {
  %safe = func.call @escape(%term) : (i64) -> i64
  func.call @run_query(%safe) : (i64) -> ()
  func.return
}

func.func @main() {
  %one = arith.constant 1 : i64
  %input = func.call @read_input() : () -> i64
  %term = arith.addi %input, %one : i64
  %terms = obj.materialize_array [%term] : i64
  %defaults = obj.materialize_array [%one] : i64
  %request = func.call @request(%one, %terms) : (i64, !obj.ref) -> !obj.ref
  func.call @search(%request) : (!obj.ref) -> ()
  func.call @browse(%request, %defaults) : (!obj.ref, !obj.ref) -> ()
  func.call @lookup(%input) : (i64) -> ()
  func.return
}
