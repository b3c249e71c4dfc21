/* Small recordings for the tests of reports and exports. Each gives the options that read it. */
#ifndef TESTS_SUPPORT_SUBJECTS_H
#define TESTS_SUPPORT_SUBJECTS_H

#include "support/test.h"

/* What the function oddly_named() is called in the recording. */
#define ODD_NAME "</script><img src=x>;\"&"

/* programs/requests.c, emulated. */
const char *subject_requests(void);
/* A trace without times, in which outer calls middle calls inner. All three return. Then comes an
 * overflow, and one more instruction of outer. */
const char *subject_with_gap(void);
/* Three samples of cycles in serve with a period of 10, and one in main with 70. main
 * calls serve. */
const char *subject_sampled(void);
/* programs/waiters.c, emulated. */
const char *subject_waiters(void);

#endif
