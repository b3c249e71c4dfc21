/* ptgen records a program as PT with the ground truth beside it, sharing no code with us. */
#ifndef TESTS_SUPPORT_PTGEN_H
#define TESTS_SUPPORT_PTGEN_H

/* The path of ptgen, built on first use; ptsum is beside it. Skips the test if its source, or
 * something that it needs, is absent. */
const char *need_ptgen(void);

/* Writes the scratch file "sample.data", and its truth to "sample.data.truth". It is the same short
 * run of ptgen's sample program each time, encoded with these options. */
void ptgen_sample(const char *options);

#endif
