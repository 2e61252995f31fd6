// RUN: xdsl-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: unknown class @Gone
%p = obj.alloc @Gone

// -----

// CHECK: unknown class @Missing
%p = obj.materialize @Missing()

// -----

// CHECK: unknown class @Absent
%nil = obj.null
%is = obj.instance_of %nil, @Absent

// -----

// CHECK: unknown class @NoBase
obj.class @A extends @NoBase {}

// -----

// A module does not see the classes of the one around it.
// CHECK: unknown class @Outer
obj.class @Outer {}
builtin.module {
  %p = obj.alloc @Outer
}

// -----

// CHECK: @f is not a class: it is declared by func.func
func.func private @f()
%p = obj.alloc @f

// -----

// CHECK: inheritance cycle: @A extends @A
obj.class @A extends @A {}

// -----

// CHECK: inheritance cycle: @A extends @B extends @A
obj.class @A extends @B {}
obj.class @B extends @A {}

// -----

// A use that comes before the cycle must not run round it.
// CHECK: inheritance cycle: @C extends @D extends @C
%p = obj.materialize @C()
obj.class @C extends @D {}
obj.class @D extends @C {}

// -----

// CHECK: Redefinition of symbol "A"
obj.class @A {}
obj.class @A {}

// -----

// CHECK: class @A declares field @v twice
obj.class @A {
  obj.field @v : i64
  obj.field @v : f64
}

// -----

// CHECK: class @A declares method "m" twice
func.func private @f(!obj.ref)
obj.class @A {
  obj.method "m" = @f
  obj.method "m" = @f
}

// -----

// CHECK: a class holds only fields and methods, not obj.null
obj.class @A {
  %nil = obj.null
}

// -----

// CHECK: a class body takes no arguments
obj.class @A {
^body(%x: i64):
  obj.field @v : i64
}

// -----

// CHECK: 'obj.class' expects parent op 'builtin.module'
func.func @f() {
  obj.class @A {}
  func.return
}

// -----

// CHECK: 'obj.field' expects parent op 'obj.class'
obj.field @v : i64

// -----

// CHECK: 'obj.method' expects parent op 'obj.class'
func.func private @f(!obj.ref)
obj.method "m" = @f

// -----

// CHECK: unknown function @gone
obj.class @A { obj.method "m" = @gone }

// -----

// CHECK: @A is not a function: it is declared by obj.class
obj.class @A { obj.method "m" = @A }

// -----

// CHECK: method "m" needs a function whose first argument is !obj.ref, but @f has type (i64) -> ()
func.func private @f(i64)
obj.class @A { obj.method "m" = @f }

// -----

// The overridden method may be any distance up.
// CHECK: bad override of "m": @g has type (!obj.ref) -> f64, but @f has type (!obj.ref) -> i64
func.func private @f(!obj.ref) -> i64
func.func private @g(!obj.ref) -> f64
obj.class @A { obj.method "m" = @f }
obj.class @B extends @A {}
obj.class @C extends @B { obj.method "m" = @g }

// -----

// CHECK: unknown field @A::@w
obj.class @A { obj.field @v : i64 }
%p = obj.alloc @A
%w = obj.load %p[@A::@w] : i64

// -----

// CHECK: unknown field @B::@v: it is inherited, write @A::@v
obj.class @A { obj.field @v : i64 }
obj.class @B extends @A {}
%p = obj.alloc @B
%v = obj.load %p[@B::@v] : i64

// -----

// CHECK: a field is written @Class::@field, not @v
%nil = obj.null
%v = obj.load %nil[@v] : i64

// -----

// CHECK: field @A::@v has type i64, not f64
obj.class @A { obj.field @v : i64 }
%p = obj.alloc @A
%v = obj.load %p[@A::@v] : f64

// -----

// CHECK: field @A::@v has type i64, not !obj.ref
obj.class @A { obj.field @v : i64 }
%p = obj.alloc @A
obj.store %p, %p[@A::@v] : !obj.ref

// -----

// CHECK: class @B needs one value for each field: 2, not 1
obj.class @A { obj.field @v : i64 }
obj.class @B extends @A { obj.field @w : i64 }
%x = "test.op"() : () -> i64
%p = obj.materialize @B(%x : i64)

// -----

// Inherited fields come first.
// CHECK: field @A::@v has type i64, not f32
obj.class @A { obj.field @v : i64 }
obj.class @B extends @A { obj.field @w : f32 }
%v, %w = "test.op"() : () -> (i64, f32)
%p = obj.materialize @B(%w, %v : f32, i64)

// -----

// CHECK: an array of i64 cannot hold f64
%x = "test.op"() : () -> f64
%a = "obj.materialize_array"(%x) <{element_type = i64, operandSegmentSizes = array<i32: 1, 0>}>
  : (f64) -> !obj.ref

// -----

// CHECK: the length of a stack array must be an arith.constant
%n = "test.op"() : () -> index
%a = obj.alloc_array stack %n : i64

// -----

// CHECK: an object is placed on the stack or in a zone, not both
obj.class @A {}
%z = obj.zone_open
%p = "obj.alloc"(%z) <{class_name = @A, stack}> : (!obj.zone) -> !obj.ref

// -----

// CHECK: unknown global @gone
%v = obj.load_global @gone : i64

// -----

// CHECK: @A is not a global: it is declared by obj.class
obj.class @A {}
%v = obj.load_global @A : i64

// -----

// CHECK: global @g has type i64, not i32
obj.global @g : i64
%v = obj.load_global @g : i32

// -----

// CHECK: global @g has type i64, not !obj.ref
obj.global @g : i64
%nil = obj.null
obj.store_global %nil, @g : !obj.ref

// -----

// CHECK: a global of type i64 cannot start as 1 : i32
"obj.global"() <{sym_name = "g", type = i64, value = 1 : i32}> : () -> ()

// -----

// CHECK: 'obj.global' expects parent op 'builtin.module'
func.func @f() {
  obj.global @g : i64
  func.return
}

// -----

// CHECK: the first argument of an invoke is its receiver, an !obj.ref
obj.invoke "m"() : () -> ()

// -----

// CHECK: "obj.invoke"(%x)
// CHECK: the first argument of an invoke is its receiver, an !obj.ref
%x = "test.op"() : () -> i64
obj.invoke "m"(%x) : (i64) -> ()

// -----

// CHECK: misplaced exit: it leaves an obj.scope or func.func, and cannot cross builtin.module
%ok = "test.op"() : () -> i1
obj.guard %ok else { obj.exit }

// -----

// CHECK: misplaced exit: it leaves an obj.scope or func.func, and cannot cross test.op
func.func @f() {
  "test.op"() ({ obj.exit }) : () -> ()
  func.return
}

// -----

// CHECK: exit gives (), but its func.func gives (i64)
func.func @f(%ok: i1, %x: i64) -> i64 {
  obj.guard %ok else { obj.exit }
  func.return %x : i64
}

// -----

// It is the nearest scope that counts.
// CHECK: exit gives (i64), but its obj.scope gives ()
func.func @f(%x: i64) -> i64 {
  obj.scope { obj.exit %x : i64 }
  func.return %x : i64
}

// -----

// CHECK: each block of obj.guard must end in obj.exit, obj.throw, a branch or ub.unreachable
func.func @f(%ok: i1) {
  obj.guard %ok else { "test.termop"() : () -> () }
  func.return
}

// -----

// CHECK: each block of obj.scope must end in obj.exit, obj.throw, a branch or ub.unreachable
func.func @f() {
  obj.scope { "test.termop"() : () -> () }
  func.return
}

// -----

// CHECK: obj.guard needs a region that starts with no arguments
func.func @f(%ok: i1) {
  obj.guard %ok else {}
  func.return
}

// -----

// CHECK: obj.scope needs a region that starts with no arguments
func.func @f() {
  obj.scope {
  ^entry(%x: i64):
    obj.exit
  }
  func.return
}

// -----

// The nearest neighbours of the cases above are valid.
// CHECK: builtin.module @valid {
builtin.module @valid {
  obj.class @Derived extends @Base {
    obj.field @v : f64
    obj.method "m" = @g
  }
  obj.class @Base {
    obj.field @v : i64
    obj.method "m" = @f
    obj.method "v" = @f
  }
  obj.class @Unrelated { obj.method "m" = @exits }
  func.func private @f(!obj.ref) -> i64
  func.func private @g(!obj.ref) -> i64
  func.func @exits(%self: !obj.ref, %c: i1, %n: index) -> i1 {
    %hidden = obj.load %self[@Base::@v] : i64
    %own = obj.load %self[@Derived::@v] : f64
    scf.for %i = %n to %n step %n {
      scf.if %c {
        obj.guard %c else {
          cf.br ^leave
        ^leave:
          obj.exit %c : i1
        }
      }
    }
    obj.exit %c : i1
  }
}

// -----

// CHECK: misplaced throw: it leaves an obj.catch or func.func, and cannot cross test.op
func.func @f(%e: !obj.ref) {
  "test.op"() ({ obj.throw %e }) : () -> ()
  func.return
}

// -----

// CHECK: exit gives (!obj.ref), but its obj.catch gives ()
func.func @f(%r: !obj.ref) {
  %e = obj.catch { obj.exit %r : !obj.ref }
  func.return
}
