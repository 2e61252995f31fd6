// What `data.py` adds to a program.

obj.interface @Linked
obj.interface @Deep extends [@Linked]
obj.interface @Small
obj.class @Frozen implements [@Small] {
  obj.field immutable @id : i64
  obj.field immutable @item : !obj.ref
  obj.field @ready : i1
}

obj.constant @ring = @Node(3, @ring_leaf, 0)
obj.constant @ring_leaf = @Leaf(4, @things, 0, @ring, true)
obj.constant @things = [@ring, null, @frozen] : !obj.ref
obj.constant @numbers = [5, -6, 7] : i64
obj.constant @box = @Box(0.5)
obj.constant @frozen = @Frozen(8, @ring_leaf, true)
obj.constant immutable @fixed_numbers = [9, 10] : i64
obj.constant immutable @fixed_things = [@box, @frozen] : !obj.ref

func.func private @freeze(%f: !obj.ref, %id: i64, %item: !obj.ref) {
  %true = arith.constant true
  obj.store %id, %f[@Frozen::@id] : i64
  obj.store %item, %f[@Frozen::@item] : !obj.ref
  obj.store %true, %f[@Frozen::@ready] : i1
  func.return
}

// Flattening loads the fields ahead of this call, even if they are yet to be stored.
func.func private @thaw(%f: !obj.ref) {
  %ready = obj.load %f[@Frozen::@ready] : i1
  scf.if %ready {
    %id = obj.load %f[@Frozen::@id] : i64
    func.call @mix(%id) : (i64) -> ()
  }
  func.return
}
