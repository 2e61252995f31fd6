obj.class @Item { obj.field @n : index }
obj.class @Cart { obj.field @head : !obj.ref }
obj.global @last : !obj.ref

func.func private @add(%list: !obj.ref, %item: !obj.ref) {
  obj.store %item, %list[@Cart::@head] : !obj.ref loc("shop.toy":3:5)
  func.return
}

func.func private @setup() {
  %config = obj.alloc @Item loc("shop.toy":5:14)
  obj.store_global %config, @last : !obj.ref loc("shop.toy":6:5)
  func.return
}

func.func private @fill(%cart: !obj.ref) {
  %item = obj.alloc @Item loc("shop.toy":8:12)
  func.call @add(%cart, %item) : (!obj.ref, !obj.ref) -> () loc("shop.toy":9:5)
  func.return
}

func.func private @refill(%cart: !obj.ref) {
  %null = obj.null
  func.call @add(%cart, %null) : (!obj.ref, !obj.ref) -> () loc("shop.toy":11:5)
  func.return
}

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  func.call @setup() : () -> () loc("shop.toy":13:5)
  %cart = obj.alloc @Cart loc("shop.toy":14:12)
  scf.for %i = %c0 to %n step %c1 {
    %pair = obj.materialize @Item(%i : index) loc("shop.toy":16:16)
    %logged = obj.alloc @Item loc("shop.toy":17:18)
    obj.store_global %logged, @last : !obj.ref loc("shop.toy":18:9)
    %key = obj.alloc @Item loc("shop.toy":19:15)
    %later = arith.cmpi ne, %i, %c0 : index
    scf.if %later {
      obj.store_global %key, @last : !obj.ref loc("shop.toy":20:20)
    }
    func.call @fill(%cart) : (!obj.ref) -> () loc("shop.toy":21:9)
  }
  func.call @add(%cart, %null) : (!obj.ref, !obj.ref) -> () loc("shop.toy":22:5)
  func.call @refill(%cart) : (!obj.ref) -> () loc("shop.toy":22:22)
  func.return
}
