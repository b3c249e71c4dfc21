/* ptgen records a program as PT with the ground truth beside it, sharing no code with us. */
#ifndef TESTS_SUPPORT_PTGEN_H
#define TESTS_SUPPORT_PTGEN_H

/* The path of ptgen, which runs programs in a fixed environment. It is also ./ptgen, beside
 * ./ptsum. Skips the test without QEMU or Zydis. */
const char *need_ptgen(void);

#define STEADY_THREADS "'" SOURCE_DIR "/tests/programs/steady_threads.c'"

/* Runs @command, and writes the scratch file @flow for ptgen's --flow. If the program was linked
 * with STEADY_THREADS, that is the same whatever the machine's load. */
void ptgen_log(const char *flow, const char *command);

/* Writes the scratch file "sample.data", and its truth to "sample.data.truth". It is a short run
 * of ptgen's sample program, the same whatever the machine's load, encoded with these options. */
void ptgen_sample(const char *options);

#endif
