// Each function fails, on the line that says how.
obj.class @Box {
  obj.field @value : i64
  obj.method "get" = @get
}
func.func private @get(%self: !obj.ref) -> i64 {
  %value = obj.load %self[@Box::@value] : i64 // null_load(0): null reference
  func.return %value : i64
}
func.func @null_load(%n: index) -> i64 {
  %null = obj.null
  %value = func.call @get(%null) : (!obj.ref) -> i64
  func.return %value : i64
}
func.func @null_lock(%n: index) {
  %null = obj.null
  obj.lock %null // null_lock(0): null reference
  func.return
}
func.func @null_copy(%n: index) {
  %null = obj.null
  %copy = obj.copy %null // null_copy(0): null reference
  func.return
}
func.func @null_invoke(%n: index) {
  %null = obj.null
  %value = obj.invoke "get"(%null) : (!obj.ref) -> i64 // null_invoke(0): null reference
  func.return
}
func.func @element(%n: index) {
  %c3 = arith.constant 3 : index
  %array = obj.alloc_array %c3 : index
  obj.store_element %n, %array[%n] : index // element(3): index 3 is out of range for length 3 // element(-1): index -1 is out of range for length 3
  func.return
}
func.func @range(%n: index) {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %array = obj.alloc_array %c4 : i8
  obj.copy_elements %array[%c2], %array[%n], %c2 : i8 // range(3): 2 elements from index 3 are out of range // range(-1): 2 elements from index -1 are out of range
  func.return
}
func.func @length(%n: index) {
  %array = obj.alloc_array %n : i64 // length(-2): negative length -2 // length(2305843009213693952): out of memory: an array of 2305843009213693952 elements is too large
  func.return
}
func.func @stack_length(%n: index) {
  %minus_one = arith.constant -1 : index
  %array = obj.alloc_array stack %minus_one : i64 // stack_length(0): negative length -1
  func.return
}
func.func @buffer_length(%n: index) {
  %buffer = memref.alloc(%n) : memref<?xi64> // buffer_length(-2): negative length -2
  func.return
}
func.func @missing_method(%n: index) {
  %array = obj.alloc_array %n : i8
  %value = obj.invoke "get"(%array) : (!obj.ref) -> i64 // missing_method(0): the object has no method "get" of type (!obj.ref) -> i64
  func.return
}
func.func @wrong_signature(%n: index) {
  %box = obj.alloc @Box
  %value = obj.invoke "get"(%box) : (!obj.ref) -> f64 // wrong_signature(0): the object has no method "get" of type (!obj.ref) -> f64
  func.return
}
// It locks n times and unlocks once more. The lock word counts only to 511.
func.func @unbalanced(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %box = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 {
    obj.lock %box
  }
  scf.for %i = %c0 to %n step %c1 {
    obj.unlock %box
  }
  obj.unlock %box // unbalanced(0): unlock of // unbalanced(2): unlock of // unbalanced(511): unlock of // unbalanced(512): unlock of // unbalanced(70000): unlock of
  func.return
}
func.func @copy_is_unlocked(%n: index) {
  %box = obj.alloc @Box
  obj.lock %box
  %copy = obj.copy %box
  obj.unlock %copy // copy_is_unlocked(0): unlock of an object that this thread does not hold
  func.return
}
func.func @assertion(%n: index) {
  %false = arith.constant false
  cf.assert %false, "100% {} %s\nsure" // assertion(0): assertion failed: 100% {} %s sure
  func.return
}
func.func @divide(%n: index) {
  %least = arith.constant -9223372036854775808 : index
  %unused = arith.divsi %least, %n : index // divide(0): division by zero // divide(-1): division overflow
  func.return
}
func.func @remainder(%n: index) {
  %c0 = arith.constant 0 : index
  %unused = arith.remui %n, %c0 : index // remainder(1): division by zero
  func.return
}
func.func @harmless(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %huge = arith.constant 1099511627776 : index
  %never = arith.cmpi slt, %n, %c0 : index
  scf.if %never {
    %array = obj.alloc_array stack %huge : i64
    %copy = obj.copy stack %array
    %buffer = memref.alloca() : memref<1099511627776xi64>
    %length = obj.length %copy
    printf.print_format "{}", %length : index
  }
  func.return %n : index
}
