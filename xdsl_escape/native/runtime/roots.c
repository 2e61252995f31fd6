// The roots that are not on a stack: globals, and the objects that someone outside holds.

#include "runtime.h"

void add_count(pthread_mutex_t *lock, Table *table, void *address, size_t amount) {
  if (!address)
    return;
  pthread_mutex_lock(lock);
  bool is_added = table_add(table, address, amount);
  pthread_mutex_unlock(lock);
  or_fail(is_added ? address : NULL, sizeof(Entry));
}

void subtract_one(pthread_mutex_t *lock, Table *table, void *address) {
  if (!address)
    return;
  pthread_mutex_lock(lock);
  table_subtract(table, address, 1);
  pthread_mutex_unlock(lock);
}

void add_root(Program *program, void *start, size_t bytes) {
  if (bytes)
    add_count(&program->lock, &program->roots, start, bytes);
}

void pin(Program *program, void *object) { add_count(&program->lock, &program->pins, object, 1); }

void unpin(Program *program, void *object) { subtract_one(&program->lock, &program->pins, object); }

void visit_held(Program *program, Visitor *visit, void *context) {
  table_visit(&program->pins, visit, context);
  table_visit(&program->thread_results, visit, context);
  table_visit(&program->retained->counts, visit, context);
}

// C does not say whose object it retains. So these three are weak, which leaves one copy for all
// the builds in a process, and every collector reads that table.

__attribute__((weak)) Retained xdsl_escape_retained = {.lock = PTHREAD_MUTEX_INITIALIZER};

__attribute__((weak)) void *xdsl_escape_retain(void *object) {
  add_count(&xdsl_escape_retained.lock, &xdsl_escape_retained.counts, object, 1);
  return object;
}

__attribute__((weak)) void xdsl_escape_release(void *object) {
  subtract_one(&xdsl_escape_retained.lock, &xdsl_escape_retained.counts, object);
}
