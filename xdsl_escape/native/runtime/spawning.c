// The threads that a module starts itself.
//
// Between two threads, an argument or a result is only in libc's memory, which no collector reads.
// So it is pinned until it has arrived. The result of a thread that ends joinable, and is never
// joined, stays pinned.

#include <errno.h>
#include <stdlib.h>

#include "runtime.h"

typedef struct Launch {
  Program *program;
  void *(*function)(void *);
  void *argument;
} Launch;

static bool is_detached(void) {
  pthread_attr_t attributes;
  int state = PTHREAD_CREATE_JOINABLE;
  if (!pthread_getattr_np(pthread_self(), &attributes)) {
    pthread_attr_getdetachstate(&attributes, &state);
    pthread_attr_destroy(&attributes);
  }
  return state == PTHREAD_CREATE_DETACHED;
}

void keep_thread_result(Program *program, void *result) {
  if (result && !is_detached())
    add_count(&program->lock, &program->thread_results, result, 1);
}

static void *launch_thread(void *given) {
  Launch launch = *(Launch *)given;
  free(given);
  attach_thread(launch.program);
  unpin(launch.program, launch.argument);
  void *result = launch.function(launch.argument);
  keep_thread_result(launch.program, result);
  return result;
}

int spawn_thread(Program *program, pthread_t *id, const pthread_attr_t *attributes,
                 void *(*function)(void *), void *argument) {
  pin(program, argument);
  Launch *launch = malloc(sizeof *launch);
  if (launch)
    *launch = (Launch){program, function, argument};
  int error = launch ? pthread_create(id, attributes, launch_thread, launch) : EAGAIN;
  if (error) {
    unpin(program, argument);
    free(launch);
  }
  return error;
}

int join_thread(Program *program, pthread_t id, void **result) {
  attached_mutator(program);
  void *value;
  int error = pthread_join(id, &value);
  if (error)
    return error;
  subtract_one(&program->lock, &program->thread_results, value);
  if (result)
    *result = value;
  return 0;
}
