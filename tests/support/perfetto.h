/* Loads an export into Perfetto's trace processor. */
#ifndef TESTS_SUPPORT_PERFETTO_H
#define TESTS_SUPPORT_PERFETTO_H

/* Gives its folder. A skip frees nothing, so call this before anything is opened. */
const char *need_perfetto(void);
/* What Perfetto's trace processor answers about an export, without the line of titles. */
const char *ask_perfetto(const char *subject, const char *options, const char *sql);

#endif
