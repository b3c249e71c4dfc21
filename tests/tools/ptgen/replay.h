/* Plays a flow log on simulated CPUs. The truth is taken here, before any packet is made. */
#ifndef PTGEN_REPLAY_H
#define PTGEN_REPLAY_H

#include <stddef.h>
#include <stdint.h>

void replay(const uint8_t *log, size_t size);

#endif
