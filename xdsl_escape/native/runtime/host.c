// Calls from Python, which must outlive a program's errors. An error jumps back to the newest call
// that its thread has made.

#include <setjmp.h>

#include "runtime.h"

typedef struct Call {
  jmp_buf jump;
  Failure *failure;
  struct Call *outer;
  Mutator *volatile entered; // Null if the thread was in the program already.
} Call;

// For what stack checks do not count: spilled registers, libc, the collector and callbacks.
enum { SPARE_STACK_BYTES = 256 << 10 };

// The part of the stack that programs may use, on the thread that called last. It spares that
// thread's checks a call. It is the lowest address (44 bits) and the size (20 bits), in 4 KiB
// units.
_Atomic uint64_t xdsl_escape_latest_window;

static uintptr_t stack_floor(const Thread *thread) {
  size_t spare = smaller(SPARE_STACK_BYTES, (thread->stack_high - thread->stack_low) / 2);
  return ((uintptr_t)thread->stack_low + spare) & -4096;
}

static void publish_window(const Thread *thread) {
  uintptr_t floor = stack_floor(thread);
  uint64_t units = smaller(((uintptr_t)thread->stack_high - floor) >> 12, 0xFFFFF);
  atomic_store_explicit(&xdsl_escape_latest_window, floor << 8 | units, memory_order_relaxed);
}

// Python's own frames hold no reference, so collections scan only from here down, and leave the
// thread alone between its calls.
static NOINLINE void call_in(Program *program, Call *call, void (*entry)(void *), void *cells) {
  Mutator *mutator = own_mutator(program);
  if (!mutator->stack_top)
    set_stack_top(call->entered = mutator, (char *)call);
  entry(cells);
}

bool try_call(Program *program, void (*start)(void), void (*entry)(void *), void *cells,
              Failure *failure) {
  Thread *thread = this_thread();
  publish_window(thread);
  Call call = {.failure = failure, .outer = thread->call};
  thread->call = &call;
  volatile bool has_returned = false;
  if (!_setjmp(call.jump)) {
    start();
    if (entry)
      call_in(program, &call, entry, cells);
    has_returned = true;
  }
  thread->call = call.outer;
  if (call.entered)
    set_stack_top(call.entered, NULL);
  return has_returned;
}

void abandon_call(Failure failure) {
  Thread *thread = known_thread();
  if (thread && thread->call) {
    *thread->call->failure = failure;
    _longjmp(thread->call->jump, 1);
  }
}

// Ends the call after a callback has failed. Python knows why.
_Noreturn void xdsl_escape_abandon(void) {
  abandon_call((Failure){0});
  xdsl_escape_fail("error: a callback raised an exception on a thread of the program", 0, 0);
}

// Fails unless the stack has room for so many more bytes. A guard page would not do, since its
// fault may come while malloc or the collector holds a lock.
void xdsl_escape_check_stack_slowly(size_t bytes) {
  uintptr_t top = (uintptr_t)__builtin_frame_address(0), floor = stack_floor(this_thread());
  if (top <= floor || top - floor <= bytes)
    xdsl_escape_fail("error: stack overflow: the thread's stack is full", 0, 0);
}
