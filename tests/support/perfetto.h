#ifndef TESTS_SUPPORT_PERFETTO_H
#define TESTS_SUPPORT_PERFETTO_H

/* What Perfetto's trace processor answers about an export, without the line of titles. */
const char *ask_perfetto(const char *subject, const char *options, const char *sql);

#endif
