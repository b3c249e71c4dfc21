/* ptgen records a program as PT with the ground truth beside it, sharing no code with us. */
#ifndef TESTS_SUPPORT_PTGEN_H
#define TESTS_SUPPORT_PTGEN_H

/* The path of ptgen, built on first use; ptsum is beside it. Skips the test if its source, or
 * something that it needs, is absent. */
const char *need_ptgen(void);

#endif
