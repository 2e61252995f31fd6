// RUN: xdsl-opt --split-input-file --parsing-diagnostics %s | filecheck %s

// CHECK: this value does not fit in i8
obj.global @g : i8 = 300

// -----

// CHECK: this value does not fit in f32
obj.global @g : f32 = 0x1ffffffff

// -----

// CHECK: a global of type f128 takes no initial value
obj.global @g : f128 = 1.5

// -----

// CHECK: this value does not fit in index
obj.global @g : index = 18446744073709551616

// -----

// CHECK: a global of type !obj.ref takes no initial value
obj.global @g : !obj.ref = 0

// -----

// CHECK: a method's name must be UTF-8 text
obj.class @A { obj.method "\FF" = @f }

// -----

// CHECK: operand is used with type index, but {{.*}} i64
%n = "test.op"() : () -> i64
%a = obj.alloc_array %n : f64

// -----

// CHECK: operand is used with type !obj.zone, but {{.*}} !obj.ref
%nil = obj.null
%p = obj.alloc zone(%nil) @A

// -----

// CHECK: this capacity is too large
%nil = obj.null
%p = obj.copy stack(9223372036854775808) %nil

// -----

// CHECK: operand is used with type f64, but {{.*}} i64
%n = "test.op"() : () -> i64
%a = obj.materialize_array [%n] : f64
