// One program's state, and the functions through which its code reaches the shared runtime.

#include <stdlib.h>

#include "collector.h"

extern const Settings xdsl_escape_settings;
extern Retained xdsl_escape_retained;
__attribute__((weak)) void *xdsl_escape_user_alloc(int64_t bytes, int32_t has_references);

Program xdsl_escape_program;
static Program *const program = &xdsl_escape_program;

// Starting and stopping

static void start_once(void) {
  program->settings = xdsl_escape_settings;
  program->user_alloc = xdsl_escape_user_alloc;
  program->retained = &xdsl_escape_retained;
  start_program(program);
}

static void start(void) {
  // Not `pthread_once`, since a failure may jump out.
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static atomic_bool has_started;
  if (has_started)
    return;
  pthread_mutex_lock(&lock);
  if (!has_started)
    start_once();
  has_started = true;
  pthread_mutex_unlock(&lock);
}

// Every way in from C starts here.
void xdsl_escape_enter(void) {
  Mutator *mutator = known_mutator(program);
  if (mutator && mutator->stack_top)
    return;
  start();
  attach_thread(program);
}

void xdsl_escape_run(void (*entry)(void *), void *cells) {
  run_main(xdsl_escape_enter, entry, cells);
}

void xdsl_escape_command(const Command *command, int64_t argc, char **argv) {
  run_command(xdsl_escape_enter, command, argc, argv);
}

bool xdsl_escape_try(void (*entry)(void *), void *cells, Failure *failure) {
  return try_call(program, start, entry, cells, failure);
}

void xdsl_escape_stop(void) { stop_program(program); }

// Roots

void xdsl_escape_add_root(void *start, size_t bytes) { add_root(program, start, bytes); }
void xdsl_escape_pin(void *object) { pin(program, object); }
void xdsl_escape_unpin(void *object) { unpin(program, object); }

// Memory

void *xdsl_escape_alloc_slowly(size_t bytes, uint32_t type, bool is_padded) {
  if (program->user_alloc)
    return or_fail(program->user_alloc(bytes, has_references(program, type)), bytes);
  return allocate_object(program, bytes, type, is_padded);
}

void *xdsl_escape_alloc_buffer(size_t bytes, int32_t is_scanned) {
  return or_fail(is_scanned ? allocate_scanned(program, bytes) : malloc(bytes), bytes);
}

void xdsl_escape_free_buffer(void *buffer, int32_t is_scanned) {
  if (is_scanned)
    free_scanned(program, buffer);
  else
    free(buffer);
}

Zone *xdsl_escape_zone_open_slowly(void) { return open_zone(program); }

void *xdsl_escape_zone_alloc_slowly(Zone *zone, size_t bytes, uint32_t type, bool is_padded) {
  return allocate_in_zone(program, zone, bytes, type, is_padded);
}

void xdsl_escape_zone_disown(Zone *zone) { release_zone(zone); }
void xdsl_escape_zone_close_slowly(Zone *zone) { close_zone(program, zone); }

// The module's calls to these functions of libc come here.

int xdsl_escape_pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                               void *(*function)(void *), void *argument) {
  return spawn_thread(program, id, attributes, function, argument);
}

int xdsl_escape_pthread_join(pthread_t id, void **result) {
  return join_thread(program, id, result);
}

void xdsl_escape_pthread_exit(void *result) {
  keep_thread_result(program, result);
  pthread_exit(result);
}
