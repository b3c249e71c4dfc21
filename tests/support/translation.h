/* Records tests/programs/translate by translation. The recording is always perf.data in the scratch
 * folder. */
#ifndef TESTS_SUPPORT_TRANSLATION_H
#define TESTS_SUPPORT_TRANSLATION_H

#include "support/emulation.h"

#define TRANSLATE "timeout -s KILL 200 hindtrace record --translate -q"
#define TRANSLATED_PROGRAMS SOURCE_DIR "/tests/programs/translate"

/* Skips the test without an x86-64 host that allows ptrace, a compiler and perf. */
void need_translation(void);
/* Builds NAME.c of that folder as ./NAME, once. */
void need_subject(const char *name);
/* Builds ./server, and skips the test unless this user may attach to a process. */
void need_attaching(void);

/* Runs @command natively and recorded. Fails unless the output and the status are the same, the
 * recorder has warned of nothing, and the recording decodes. Gives the outcome. */
struct outcome assert_runs_as_natively(const char *command);

#endif
