// Running a program as the main work of its process: on a large stack, with crashes reported.

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime.h"

// `atexit` is only in glibc's static part, which the JIT cannot link.
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

enum { GUARD_BYTES = 1 << 20, LEAST_STACK_BYTES = 8 << 20, HANDLER_STACK_BYTES = 256 << 10 };

typedef struct MainCall {
  void (*enter)(void);
  void (*entry)(void *);
  void *cells;
} MainCall;

static char *stack;
static size_t stack_bytes = 1 << 30;

// Returns address space that costs nothing until it is touched, or null.
static void *reserve_pages(size_t bytes) {
  void *memory =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

// Where address space is limited, as by `ulimit -v`, the stack leaves three quarters to the heap.
static void reserve_stack(void) {
  void *trial;
  while (!(trial = reserve_pages(4 * stack_bytes)) && stack_bytes > LEAST_STACK_BYTES)
    stack_bytes /= 2;
  if (trial)
    munmap(trial, 4 * stack_bytes);
  stack = or_fail(reserve_pages(stack_bytes), stack_bytes);
  mprotect(stack, GUARD_BYTES, PROT_NONE);
}

static void report_crash(int signal, siginfo_t *information, void *) {
  if ((uintptr_t)information->si_addr - (uintptr_t)stack < GUARD_BYTES)
    xdsl_escape_fail("error: stack overflow: the stack holds %lld MiB", stack_bytes >> 20, 0);
  xdsl_escape_fail("error: the program crashed: %s", (int64_t)strsignal(signal), 0);
}

static void catch_crashes(void) {
  // The handler needs a stack of its own when the program's has overflowed.
  void *memory = or_fail(reserve_pages(HANDLER_STACK_BYTES), HANDLER_STACK_BYTES);
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = HANDLER_STACK_BYTES}, NULL);
  struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO};
  static const int crashes[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
    sigaction(crashes[i], &action, NULL);
}

// C remembers a write that failed, so no print needs a check of its own.
static void finish_output(void *) {
  fflush(NULL);
  if (ferror(stdout))
    xdsl_escape_fail("error: cannot write all the output", 0, 0);
}

static void *call_main(void *given) {
  MainCall *call = given;
  catch_crashes();
  call->enter();
  call->entry(call->cells);
  return NULL;
}

void run_main(void (*enter)(void), void (*entry)(void *), void *cells) {
  __cxa_atexit(finish_output, NULL, NULL); // The program may also end by calling C's `exit`.
  reserve_stack();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, stack_bytes);
  pthread_t thread;
  MainCall call = {enter, entry, cells};
  if (pthread_create(&thread, &attributes, call_main, &call))
    xdsl_escape_fail("error: cannot start the program's thread", 0, 0);
  pthread_join(thread, NULL);
  finish_output(NULL);
}
