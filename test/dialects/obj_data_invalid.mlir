// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: unknown interface @Missing
obj.class @C implements [@Missing] {}

// -----
// CHECK: @B is not an interface: it is declared by obj.class
obj.class @B {}
obj.class @C implements [@B] {}

// -----
// CHECK: @I is not a class: it is declared by obj.interface
obj.interface @I
obj.class @C extends @I {}

// -----
// CHECK: inheritance cycle: @I extends itself
obj.interface @I extends [@J]
obj.interface @J extends [@I]

// -----
// CHECK: an exact test needs a class, but @I is none
obj.interface @I
%r = obj.null
%is = obj.instance_of exact %r, @I

// -----
// CHECK: unknown constant @missing
%r = obj.get_constant @missing

// -----
// CHECK: @g is not a constant: it is declared by obj.global
obj.global @g : !obj.ref
obj.constant @c = [@g] : !obj.ref

// -----
// CHECK: class @C needs one value for each field: 1, not 2
obj.class @C { obj.field @v : i8 }
obj.constant @c = @C(1, 2)

// -----
// CHECK: a cell of type i8 cannot start as 256
obj.class @C { obj.field @v : i8 }
obj.constant @c = @C(256)

// -----
// CHECK: a cell of type i8 cannot start as null
obj.class @C { obj.field @v : i8 }
obj.constant @c = @C(null)

// -----
// CHECK: a cell of type i32 cannot start as 1.5
obj.constant @c = [1.5] : i32

// -----
// CHECK: a reference starts as null or as a constant, not as 0 : i64
obj.constant @c = [0] : !obj.ref

// -----
// CHECK: a constant holds references and numbers of up to 64 bits, not i128
obj.constant @c = [] : i128

// -----
// CHECK: 3 bytes are no whole number of elements of i16
obj.constant @c = "abc" : i16

// -----
// CHECK: an array of numbers is given by its bytes, and nothing else is
obj.constant @c = "abcdefgh" : !obj.ref

// -----
// CHECK: expected two hex digits for each byte
obj.constant @c = hex "ABC" : i8

// -----
// CHECK: expected a number, null or the name of a constant
obj.constant @c = ["text"] : i8

// -----
// CHECK: only an array is marked immutable: a class marks its fields
obj.class @C {}
obj.constant immutable @c = @C()
