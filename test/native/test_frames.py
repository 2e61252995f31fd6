"""A recursion that fits the stack still does once it is optimised, and a tail call stays a jump."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from native.programs import needs_cc, parse
from xdsl_escape import api
from xdsl_escape.cli import main

STACK_BYTES = 2**22
DEEP = STACK_BYTES // 256
"""Each level may take twice the 128 bytes that passes may add."""
ENDLESS = STACK_BYTES // 8
"""Even return addresses alone would not fit."""

PIPELINES = [
    "obj-optimize",
    "obj-partial-sroa",
    "obj-forward",
    "obj-flatten-calls,obj-partial-sroa",
    "obj-stack-promote",
    "obj-reuse,obj-zone-promote",
]

FIELDS = 48
PRELUDE = f"""
obj.class @Wide {{ {" ".join(f"obj.field @f{i} : i64" for i in range(FIELDS))} }}
obj.class @Six {{ {" ".join(f"obj.field @f{i} : i64" for i in range(6))} }}
obj.global @kept : !obj.ref
obj.global @count : i64
func.func private @stir(%x: i64) -> i64 attributes {{no_inline}} {{
  %old = obj.load_global @count : i64
  %new = arith.addi %old, %x : i64
  obj.store_global %new, @count : i64
  func.return %new : i64
}}
func.func private @peek(%a: !obj.ref, %n: i64) -> i64 attributes {{no_inline}} {{
  %last = arith.constant 3 : index
  %number = arith.index_cast %n : i64 to index
  %i = arith.andi %number, %last : index
  %old = obj.load_element %a[%i] : i64
  obj.store_element %n, %a[%i] : i64
  %kept = obj.load_global @kept : !obj.ref
  %is_kept = obj.same %a, %kept
  %v = arith.select %is_kept, %n, %old : i64
  func.return %v : i64
}}"""

CONSTANTS = """
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c500 = arith.constant 500 : index"""


def level(name, body, parameters="", base="func.return %zero : i64", visibility="private"):
    """A function that runs `body`, which gives %result, unless %n is zero."""
    return f"""
func.func {visibility} @{name}(%n: i64{parameters}) -> i64 {{ {CONSTANTS}
  %ends = arith.cmpi eq, %n, %zero : i64
  cf.cond_br %ends, ^end, ^deeper
^end:
  {base}
^deeper:
  %less = arith.subi %n, %one : i64
  {body}
  func.return %result : i64
}}"""


def entry(call="func.call @walk(%n) : (i64) -> i64", before=""):
    return f"""
func.func @run(%n: i64) -> i64 {{ {CONSTANTS}
  {before}
  %result = {call}
  func.return %result : i64
}}"""


def filled(name, class_name, size):
    lines = [f"%{name} = obj.alloc @{class_name}"]
    for i in range(size):
        lines += (
            f"%{name}_{i} = func.call @stir(%n) : (i64) -> i64",
            f"obj.store %{name}_{i}, %{name}[@{class_name}::@f{i}] : i64",
        )
    return "\n".join(lines)


def mixed(names, class_name, size, start, result="%result"):
    """Every field goes into the result, in an order that LLVM cannot change."""
    lines, total = [], start
    for name, i in ((name, i) for name in names for i in range(size)):
        lines += (
            f"%{name}_got{i} = obj.load %{name}[@{class_name}::@f{i}] : i64",
            f"%{name}_sum{i} = arith.addi {total}, %{name}_got{i} : i64",
            f"%{name}_mix{i} = func.call @stir(%{name}_sum{i}) : (i64) -> i64",
        )
        total = f"%{name}_mix{i}"
    return "\n".join([*lines, f"{result} = arith.addi {total}, %zero : i64"])


DESCEND = "%below = func.call @walk(%less) : (i64) -> i64"
JUMP = "%result = func.call @walk(%less) : (i64) -> i64"
SCRATCH = """%a = obj.alloc_array {} : i64
  %seen = func.call @peek(%a, %n) : (!obj.ref, i64) -> i64"""
STIRRED = "%result = func.call @stir(%below) : (i64) -> i64"
WIDE_HELPER = f"""
func.func private @helper(%n: i64) -> i64 {{ {CONSTANTS}
  {filled("p", "Wide", FIELDS)}
  {mixed("p", "Wide", FIELDS, "%n")}
  func.return %result : i64
}}"""
HELP = "%helped = func.call @helper(%n) : (i64) -> i64"


def chain_of_helpers(length):
    """Each has a slot that is small enough by itself."""
    return "".join(
        f"""
func.func private @helper{i or ""}(%n: i64) -> i64 {{
  %c12 = arith.constant 12 : index
  {SCRATCH.format("%c12")}
  %next = func.call @{f"helper{i + 1}" if i + 1 < length else "stir"}(%seen) : (i64) -> i64
  %again = func.call @peek(%a, %next) : (!obj.ref, i64) -> i64
  func.return %again : i64
}}"""
        for i in range(length)
    )


def shielded_by_a_lock(size):
    """Once the lock has gone, LLVM itself could carry the fields across the recursive call."""
    before, after = ["%p = obj.alloc @Wide", "%in0 = arith.addi %n, %one : i64"], []
    for i in range(size):
        before += (
            f"%square{i} = arith.muli %in{i}, %in{i} : i64",
            f"%in{i + 1} = arith.xori %square{i}, %n : i64",
            f"obj.store %in{i + 1}, %p[@Wide::@f{i}] : i64",
        )
        after += (
            f"%got{i} = obj.load %p[@Wide::@f{i}] : i64",
            f"%power{i} = arith.muli %out{i}, %out{i} : i64",
            f"%out{i + 1} = arith.xori %power{i}, %got{i} : i64",
        )
    call = ("obj.lock %p", DESCEND.replace("%below", "%out0"), "obj.unlock %p")
    end = ("obj.store_global %p, @kept : !obj.ref", f"%result = arith.addi %out{size}, %n : i64")
    return level("walk", "\n".join([*before, *call, *after, *end]))


DEEP_PROGRAMS = {
    "fields across the recursive call": level(
        "walk", f"{filled('p', 'Wide', FIELDS)}\n{DESCEND}\n{mixed('p', 'Wide', FIELDS, '%below')}"
    ),
    "fields across other calls": level(
        "walk",
        f"{filled('p', 'Wide', FIELDS)}\n{mixed('p', 'Wide', FIELDS, '%n', '%own')}\n"
        f"{DESCEND}\n{STIRRED}",
    ),
    "fields in a helper": WIDE_HELPER + level("walk", f"{HELP}\n{DESCEND}\n{STIRRED}"),
    "slots in a chain of helpers": chain_of_helpers(8)
    + level("walk", f"{HELP}\n{DESCEND}\n{STIRRED}"),
    "a large slot": level("walk", f"{SCRATCH.format('%c500')}\n{DESCEND}\n{STIRRED}"),
}


def in_turns(body, base="func.return %zero : i64"):
    """Two functions that jump to each other, and that LLVM cannot make one."""
    texts = (
        level(name, body.replace("@other", f"@{other}"), ", %p: !obj.ref", base)
        for name, other in (("walk", "back"), ("back", "walk"))
    )
    return "".join(text.replace("-> i64 {", "-> i64 attributes {no_inline} {", 1) for text in texts)


PASS_ON = "%result = func.call @other(%less, %q) : (i64, !obj.ref) -> i64"
WITH_AN_ARRAY = entry(
    "func.call @walk(%n, %a) : (i64, !obj.ref) -> i64", "%a = obj.alloc_array %c4 : i64"
)
SUM_OF_SIX = mixed("p", "Six", 6, "%n", "%sum")

JUMPING_PROGRAMS = {
    "a slot as the argument": level(
        "walk",
        """%seen = func.call @peek(%p, %n) : (!obj.ref, i64) -> i64
        %q = obj.alloc_array %c4 : i64
        %result = func.call @walk(%less, %q) : (i64, !obj.ref) -> i64""",
        ", %p: !obj.ref",
    )
    + WITH_AN_ARRAY,
    "between two functions": in_turns(
        f"""%seen = func.call @peek(%p, %n) : (!obj.ref, i64) -> i64
        %q = obj.alloc_array %c4 : i64
        {PASS_ON}"""
    )
    + WITH_AN_ARRAY,
    "a slot before the call": level("walk", f"{SCRATCH.format('%c4')}\n{JUMP}") + entry(),
    "an accumulator": level(
        "walk", f"{SCRATCH.format('%c4')}\n{DESCEND}\n%result = arith.addi %below, %seen : i64"
    )
    + entry(),
    "a slot in a helper": chain_of_helpers(1) + level("walk", f"{HELP}\n{JUMP}") + entry(),
    "fields as arguments": in_turns(f"{SUM_OF_SIX}\n{filled('q', 'Six', 6)}\n{PASS_ON}")
    + entry("func.call @walk(%n, %p) : (i64, !obj.ref) -> i64", filled("p", "Six", 6)),
    "fields that are written back": in_turns(
        f"obj.store %n, %p[@Six::@f0] : i64\n%q = obj.materialize @Six({'%n, ' * 5}%n : "
        f"{'i64, ' * 5}i64)\n{PASS_ON}"
    )
    + entry("func.call @walk(%n, %p) : (i64, !obj.ref) -> i64", filled("p", "Six", 6)),
    "a spare buffer": level(
        "walk",
        f"""scf.for %i = %zero to %two step %one : i64 {{
          %b = memref.alloc() : memref<1000xi64>
          %at = arith.index_cast %i : i64 to index
          memref.store %n, %b[%at] : memref<1000xi64>
          memref.dealloc %b : memref<1000xi64>
        }}
        {JUMP}""",
    )
    + entry(),
}


@pytest.fixture(scope="module")
def run_on_a_small_stack():
    usual = threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:

        def run(module, depth):
            with api.jit(module) as program:
                return pool.submit(program["run"], depth).result()

        pool.submit(int).result()
        threading.stack_size(usual)
        yield run


def compare(text, depth, run):
    expected, seen = run(parse(text), depth), {str(parse(text))}
    for pipeline in PIPELINES:
        api.optimize(module := parse(text), f"{pipeline},obj-verify")
        if str(module) not in seen:
            seen.add(str(module))
            assert run(module, depth) == expected, pipeline


@pytest.mark.parametrize("name", DEEP_PROGRAMS)
def test_a_frame_stays_small(name, run_on_a_small_stack):
    compare(PRELUDE + DEEP_PROGRAMS[name] + entry(), DEEP, run_on_a_small_stack)


def test_llvm_leaves_in_memory_what_the_passes_did(run_on_a_small_stack):
    compare(PRELUDE + shielded_by_a_lock(24) + entry(), 2 * DEEP, run_on_a_small_stack)


@pytest.mark.parametrize("name", JUMPING_PROGRAMS)
def test_a_jump_stays_one(name, run_on_a_small_stack):
    compare(PRELUDE + JUMPING_PROGRAMS[name], ENDLESS, run_on_a_small_stack)


THROUGH_C = {
    "a large slot": DEEP_PROGRAMS["a large slot"].replace("@walk(%less)", "@in_c(%less)"),
}

HOST = f"""
#include <pthread.h>
long run(long);
long in_c(long n) {{ return run(n); }}
static void *descend(void *unused) {{ run({DEEP}); return unused; }}
int main(void) {{
  pthread_t thread;
  pthread_attr_t size;
  pthread_attr_init(&size);
  pthread_attr_setstacksize(&size, {STACK_BYTES});
  return pthread_create(&thread, &size, descend, 0) || pthread_join(thread, 0);
}}"""


@needs_cc
@pytest.mark.parametrize("name", THROUGH_C)
def test_a_cycle_through_c(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    declaration = "\nfunc.func private @in_c(i64) -> i64"
    (tmp_path / "p.mlir").write_text(PRELUDE + declaration + THROUGH_C[name] + entry())
    (tmp_path / "host.c").write_text(HOST)
    assert main(["build", "p.mlir", "--gc", "none", "--emit", "obj", "-o", "p.o"]) == 0
    subprocess.run(["cc", "-O2", "host.c", "p.o", "-lm", "-pthread"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize(("promise", "has_a_slot"), [("", False), ("obj.no_callback", True)])
def test_a_declaration_may_promise_not_to_call_back(promise, has_a_slot):
    declaration = f"\nfunc.func private @in_c(i64) -> i64 attributes {{{promise}}}"
    api.optimize(module := parse(PRELUDE + declaration + THROUGH_C["a large slot"] + entry()))
    assert ("obj.alloc_array stack" in str(module)) == has_a_slot
