/* Who made a new thread. Only its creator can tell, once the system call has given it the new id,
 * and by then the thread may be running. All of these are called under one lock. */
#ifndef EMULATE_PLUGIN_BIRTHS_H
#define EMULATE_PLUGIN_BIRTHS_H

#include <pthread.h>
#include <stdint.h>

/* A creator calls these around the system call. @tid is 0 if no thread will ask. */
void births_expect(void);
void births_tell(int32_t tid, uint32_t creator);

/* Waits with @lock released until the creator of @tid has told. Gives 0 if there is none. */
uint32_t births_claim(int32_t tid, pthread_mutex_t *lock);
/* For the child of a fork, which has no other threads. */
void births_forget(void);

#endif
