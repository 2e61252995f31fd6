// Each leaves its argument's lock depth changed.

func.func private @acquire(%monitor: !obj.ref) {
  obj.lock %monitor
  func.return
}

func.func private @release(%monitor: !obj.ref) {
  obj.unlock %monitor
  func.return
}
