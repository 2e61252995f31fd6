// RUN: xdsl-opt --allow-unregistered-dialect -p obj-optimize %s | filecheck %s

// An attribute that we cannot read may still name a function.
// CHECK:     func.func private @plain(
// CHECK:     func.func private @"with space"(
// CHECK:     func.func private @in_a_type(
// CHECK:     func.func private @also_called(
// CHECK:     func.func private @in_a_result(
// CHECK:     func.func private @in_a_block(
// CHECK-NOT: @unnamed
func.func private @plain() {
  func.return
}
func.func private @"with space"() {
  func.return
}
func.func private @in_a_type() {
  func.return
}
func.func private @also_called() {
  func.return
}
func.func private @in_a_result() {
  func.return
}
func.func private @in_a_block() {
  func.return
}
func.func private @unnamed() {
  func.return
}

func.func @main() {
  "my.register"() {target = #my.callback<@plain>} : () -> ()
  "my.register"() {targets = [#my.table<{on_exit = @"with space", again = @also_called}>]} : () -> ()
  "my.register"() {handle = !my.handle<@in_a_type>} : () -> ()
  %handle = "my.open"() : () -> !my.handle<@in_a_result>
  "my.each"() ({
  ^body(%item: !my.handle<@in_a_block>):
    "my.end"() : () -> ()
  }) : () -> ()
  func.call @also_called() : () -> ()
  func.call @unnamed() : () -> ()
  func.return
}
