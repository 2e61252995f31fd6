// Stopping a program with a message.

#include <stdio.h>
#include <unistd.h>

#include "runtime.h"

// `xdsl-escape run` changes it, to hear of errors from its child.
int xdsl_escape_error_descriptor = STDERR_FILENO;

void xdsl_escape_fail(const char *message, int64_t first, int64_t second) {
  abandon_call((Failure){message, first, second});
  // A thread that has been cancelled would end at its first write, and the error would be lost.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  fflush(NULL);
  dprintf(xdsl_escape_error_descriptor, message, first, second);
  dprintf(xdsl_escape_error_descriptor, "\n");
  print_backtrace();
  _exit(1);
}

void *or_fail(void *memory, size_t bytes) {
  if (!memory)
    xdsl_escape_fail("error: out of memory: cannot allocate %llu bytes", bytes, 0);
  return memory;
}
