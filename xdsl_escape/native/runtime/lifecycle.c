// Starting a program's heap, and giving all of it back.

#include <stdlib.h>
#include <string.h>

#include "collector.h"

// Reads a positive number that may end in K, M or G. It is left alone if the variable is not set.
static void read_variable(const char *name, uint64_t *number) {
  const char *text = getenv(name), *units = "KMG";
  if (!text || !*text)
    return;
  char *end;
  uint64_t count = strtoull(text, &end, 10);
  const char *unit = *end ? strchr(units, *end & ~('a' - 'A')) : NULL;
  int shift = unit && *unit ? 10 * (unit - units + 1) : 0;
  if (*text < '0' || *text > '9' || end[shift != 0] || !count ||
      count > (uint64_t)INT64_MAX >> shift)
    xdsl_escape_fail("error: %s must be a positive number, which may end in K, M or G",
                     (int64_t)name, 0);
  *number = count << shift;
}

void start_program(Program *program) {
  Settings *settings = &program->settings;
  if (settings->launcher == BUILT) {
    read_variable("XDSL_ESCAPE_HEAP_LIMIT", &settings->heap_limit);
    read_variable("XDSL_ESCAPE_COLLECT_EVERY", &settings->collect_every);
  }
  start_heap(program);
  list_program(program);
  if (settings->register_roots)
    settings->register_roots();
}

void stop_program(Program *program) {
  if (!program->back)
    return;
  unlist_program(program);
  stop_heap(program);
  table_free(&program->thread_results);
  table_free(&program->roots);
  table_free(&program->pins);
}
