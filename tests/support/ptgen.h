/* ptgen records a program as PT with the ground truth beside it, sharing no code with us. */
#ifndef TESTS_SUPPORT_PTGEN_H
#define TESTS_SUPPORT_PTGEN_H

/* The path of ptgen, which runs programs in a fixed environment. It is built on first use, and
 * ./ptsum with it. Skips the test if its source, or something that it needs, is absent. */
const char *need_ptgen(void);

/* Writes the scratch file "sample.data", and its truth to "sample.data.truth". It is a short run
 * of ptgen's sample program, the same whatever the machine's load, encoded with these options. */
void ptgen_sample(const char *options);

#endif
