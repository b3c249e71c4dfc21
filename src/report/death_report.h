/* Signals and deaths, in words and as JSON. */
#ifndef REPORT_DEATH_REPORT_H
#define REPORT_DEATH_REPORT_H

#include "base/json.h"
#include "perfdata/deaths.h"

/* As in "SIGSEGV at address 0x8 (nothing is mapped there)". It came to process @pid. */
void signal_text(const struct noted_signal *signal, int32_t pid, struct text *text);
/* As in "died of SIGKILL" or "exited with status 2". */
void death_end_text(const struct death *death, struct text *text);
/* As in "process 12 died of ...", with the first signal that a handler took. */
void death_text(const struct death *death, struct text *text);

/* Objects, or null for NULL. */
void signal_json(struct json *json, const char *key, const struct noted_signal *signal);
void death_json(struct json *json, const char *key, const struct death *death);

#endif
