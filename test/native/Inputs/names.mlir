// Symbols named like those of libc, libm, LLVM, the runtime and the lowering.
obj.class @Box {
  obj.field @value : f64
  obj.method "get" = @xdsl_escape_lock
}
obj.global @stdout : i64 = 3
obj.global @xdsl_escape_counters : !obj.ref
obj.global @text.0 : i64 = 4

func.func private @xdsl_escape_lock(%self: !obj.ref) -> f64 attributes {no_inline} {
  %value = obj.load %self[@Box::@value] : f64
  func.return %value : f64
}
func.func @malloc(%n: i64) -> i64 attributes {no_inline} {
  printf.print_format "malloc {}\n", %n : i64
  func.return %n : i64
}
func.func private @memmove() attributes {no_inline} {
  printf.print_format "memmove\n"
  func.return
}
func.func private @printf() attributes {no_inline} {
  printf.print_format "printf\n"
  func.return
}
func.func private @free() {
  func.return
}
func.func private @count() {
  func.return
}
func.func private @erf(%x: f64) -> f64 attributes {no_inline} {
  func.return %x : f64
}
func.func private @sin(%x: f64) -> f64 attributes {no_inline} {
  func.return %x : f64
}
func.func private @llvm.sin.f64(%x: f64) -> f64 {
  func.return %x : f64
}
func.func private @invoke.get.0() {
  func.return
}
func.func private @"a \"quoted\" name"() {
  func.return
}

func.func @xdsl_escape_main(%x: f64, %n: index) -> (f64, f64, f64, f64, i64) {
  %three = obj.load_global @stdout : i64
  %four = obj.load_global @text.0 : i64
  %same = func.call @malloc(%three) : (i64) -> i64
  func.call @memmove() : () -> ()
  func.call @printf() : () -> ()
  func.call @free() : () -> ()
  func.call @count() : () -> ()
  func.call @invoke.get.0() : () -> ()
  func.call @"a \"quoted\" name"() : () -> ()
  %buffer = memref.alloc(%n) : memref<?xi64>
  memref.dealloc %buffer : memref<?xi64>
  %array = obj.alloc_array %n : i64
  %copy = obj.copy %array
  obj.store_global %copy, @xdsl_escape_counters : !obj.ref
  %box = obj.materialize @Box(%x : f64)
  obj.lock %box
  %got = obj.invoke "get"(%box) : (!obj.ref) -> f64
  %real_erf = math.erf %got : f64
  %own_erf = func.call @erf(%got) : (f64) -> f64
  %real_sin = math.sin %got : f64
  %own_sin = func.call @sin(%got) : (f64) -> f64
  %own_intrinsic = func.call @llvm.sin.f64(%own_sin) : (f64) -> f64
  func.return %real_erf, %own_erf, %real_sin, %own_intrinsic, %four : f64, f64, f64, f64, i64
}
