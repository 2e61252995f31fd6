"""The private functions that run a pool. They use only `arith`, `scf` and `memref`.

A pool is two tables. `%buffers` has each whole buffer. `%book` has three words of heading, and
then each buffer's room, in elements, which is negated while the buffer is lent.
"""

from functools import cache
from string import Template

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Attribute
from xdsl.parser import Parser

COUNT, IDLE, SLACK = range(3)
"""The heading: the number of buffers, the room of the idle ones, and how much may go unused."""
HEADING = 3

_TYPES = {"book": "memref<?xindex>", "buffer": "memref<?x$T>", "buffers": "memref<?xmemref<?x$T>>"}

_PROLOGUE = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count_at = arith.constant {COUNT} : index
  %idle_at = arith.constant {IDLE} : index
  %slack_at = arith.constant {SLACK} : index
  %heading = arith.constant {HEADING} : index
  %count = memref.load %book[%count_at] : $book
  %idle = memref.load %book[%idle_at] : $book
"""

_ROUTINES = {
    # Lends the smallest idle buffer that fits, and says whether there is one, and which.
    "take": """(%book: $book, %need: index) -> (i1, index) { $prologue
  %slack = memref.load %book[%slack_at] : $book
  %most = arith.addi %need, %slack : index
  %beyond = arith.addi %most, %c1 : index
  %is_wanted = arith.cmpi sgt, %need, %c0 : index
  %limit = arith.select %is_wanted, %beyond, %c0 : index
  %best, %best_room = scf.for %i = %c0 to %count step %c1
      iter_args(%so_far = %count, %to_beat = %limit) -> (index, index) {
    %at = arith.addi %i, %heading : index
    %room = memref.load %book[%at] : $book
    %fits = arith.cmpi uge, %room, %need : index
    %is_closer = arith.cmpi ult, %room, %to_beat : index
    %is_better = arith.andi %fits, %is_closer : i1
    %better = arith.select %is_better, %i, %so_far : index
    %better_room = arith.select %is_better, %room, %to_beat : index
    scf.yield %better, %better_room : index, index
  }
  %is_found = arith.cmpi ne, %best, %count : index
  scf.if %is_found {
    %at = arith.addi %best, %heading : index
    %lent = arith.subi %c0, %best_room : index
    memref.store %lent, %book[%at] : $book
    %less = arith.subi %idle, %best_room : index
    memref.store %less, %book[%idle_at] : $book
  }
  func.return %is_found, %best : i1, index
}""",
    # Notes a new buffer as lent, if there is a place for it.
    "add": """(%book: $book, %buffers: $buffers, %buffer: $buffer) { $prologue
  %capacity = "memref.dim"(%buffers, %c0) : ($buffers, index) -> index
  %room = "memref.dim"(%buffer, %c0) : ($buffer, index) -> index
  %has_place = arith.cmpi ult, %count, %capacity : index
  %has_room = arith.cmpi sgt, %room, %c0 : index
  %is_kept = arith.andi %has_place, %has_room : i1
  scf.if %is_kept {
    %at = arith.addi %count, %heading : index
    %lent = arith.subi %c0, %room : index
    memref.store %lent, %book[%at] : $book
    memref.store %buffer, %buffers[%count] : $buffers
    %more = arith.addi %count, %c1 : index
    memref.store %more, %book[%count_at] : $book
  }
  func.return
}""",
    # Takes back the buffer at this address, and says whether it is a stranger, which must be freed.
    "give_back": """(%book: $book, %buffers: $buffers, %address: index) -> i1 { $prologue
  %found = scf.for %i = %c0 to %count step %c1 iter_args(%so_far = %count) -> (index) {
    %buffer = memref.load %buffers[%i] : $buffers
    %own = "memref.extract_aligned_pointer_as_index"(%buffer) : ($buffer) -> index
    %is_it = arith.cmpi eq, %own, %address : index
    %match = arith.select %is_it, %i, %so_far : index
    scf.yield %match : index
  }
  %is_stranger = arith.cmpi eq, %found, %count : index
  %is_ours = arith.cmpi ne, %found, %count : index
  scf.if %is_ours {
    %at = arith.addi %found, %heading : index
    %lent = memref.load %book[%at] : $book
    %room = arith.subi %c0, %lent : index
    memref.store %room, %book[%at] : $book
    %more = arith.addi %idle, %room : index
    memref.store %more, %book[%idle_at] : $book
  }
  func.return %is_stranger : i1
}""",
    # Frees all idle buffers if their room is more than the limit, or if the pool is full.
    "trim": """(%book: $book, %buffers: $buffers, %limit: index) { $prologue
  %capacity = "memref.dim"(%buffers, %c0) : ($buffers, index) -> index
  %is_full = arith.cmpi eq, %count, %capacity : index
  %allowed = arith.select %is_full, %c0, %limit : index
  %is_too_much = arith.cmpi ugt, %idle, %allowed : index
  scf.if %is_too_much {
    %left = scf.for %i = %c0 to %count step %c1 iter_args(%kept = %c0) -> (index) {
      %at = arith.addi %i, %heading : index
      %room = memref.load %book[%at] : $book
      %buffer = memref.load %buffers[%i] : $buffers
      %is_idle = arith.cmpi sgt, %room, %c0 : index
      %now_kept = scf.if %is_idle -> (index) {
        memref.dealloc %buffer : $buffer
        scf.yield %kept : index
      } else {
        %to = arith.addi %kept, %heading : index
        memref.store %room, %book[%to] : $book
        memref.store %buffer, %buffers[%kept] : $buffers
        %more = arith.addi %kept, %c1 : index
        scf.yield %more : index
      }
      scf.yield %now_kept : index
    }
    memref.store %left, %book[%count_at] : $book
    memref.store %c0, %book[%idle_at] : $book
  }
  func.return
}""",
}


def routine(name: str, element: Attribute) -> func.FuncOp:
    """Returns a new function, which is yet to be named."""
    text = f"func.func private @{name}{_ROUTINES[name]}"
    for names in ({"prologue": _PROLOGUE}, _TYPES, {"T": element}):
        text = Template(text).safe_substitute(names)
    function = Parser(_context(), text).parse_op()
    assert isinstance(function, func.FuncOp)
    return function


@cache
def _context() -> Context:
    context = Context()
    for dialect in (Builtin, arith.Arith, func.Func, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    return context
