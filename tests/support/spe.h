/* Writes Arm SPE packets and recordings. A tick is a nanosecond unless a test says otherwise. */
#ifndef TESTS_SUPPORT_SPE_H
#define TESTS_SUPPORT_SPE_H

#include "support/packets.h"
#include "support/story.h"

#define NEOVERSE_N1 "0x00000000413fd0c1"
/* The top byte of a non-secure address in user mode, and in the kernel. */
#define AT_EL0 (UINT64_C(0x80) << 56)
#define AT_EL1 (UINT64_C(0xa0) << 56)

enum { SPE_STORY_TEXT = 0x400000 };

/* @header may have two bytes, as in 0x2199. */
void put_packet(struct text *trace, unsigned header, uint64_t payload);
/* A user-mode load that hits in L1. */
void put_load(struct text *trace, uint64_t pc, uint64_t address, uint16_t latency, uint64_t time);
/* Any operation that perf 6.1 reads rightly, with every kind of packet but CONTEXT. */
void put_random_record(struct text *trace, uint64_t *seed, uint64_t time);

/* Starts a recording with the first version of the metadata, in which thread 100, called "first",
 * has /opt/first at SPE_STORY_TEXT from time 1. @words replaces the metadata unless it is NULL. */
void spe_story_begin(struct story *story, const char *cpuid, const uint64_t *words, size_t count);
/* Writes @trace as one buffer at @offset in its ring, and frees it. @cpu may be -1. */
void spe_story_trace(struct story *story, int32_t cpu, int32_t tid, uint64_t offset,
		     struct text *trace);
/* A whole recording of thread 100 on CPU 0. Frees @trace. */
const char *spe_recording_of(struct text *trace);
/* A whole recording of two processes that take turns on five CPUs, with many equal times. */
const char *spe_random_recording(uint64_t seed, const char *cpuid, unsigned records);

/* Runs the independent generator, or skips the test. It writes NAME.data and NAME.csv. */
void run_spegen(const char *name, const char *options);

#endif
