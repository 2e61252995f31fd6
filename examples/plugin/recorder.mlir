// A plug-in, whose listener keeps the first event that it hears. It names the host's symbols.

obj.class @Recorder extends @Listener { obj.method "hear" = @record }
obj.global @first : !obj.ref

func.func private @record(%self: !obj.ref, %event: !obj.ref) -> i64 {
  %first = obj.load_global @first : !obj.ref
  %null = obj.null
  %is_first = obj.same %first, %null
  scf.if %is_first {
    obj.store_global %event, @first : !obj.ref
  }
  %c0 = arith.constant 0 : i64
  func.return %c0 : i64
}

func.func @install() {
  %recorder = obj.alloc @Recorder
  obj.store_global %recorder, @listener : !obj.ref
  func.return
}

func.func @first_heard() -> i64 {
  %first = obj.load_global @first : !obj.ref
  %value = obj.load %first[@Event::@value] : i64
  func.return %value : i64
}
