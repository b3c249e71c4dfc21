/* The progress line. It shows only if standard error is a terminal, and only once the work has
 * taken half a second. There is one for the whole process; use it from one thread at a time. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "base/progress.h"

enum progress_output {
	OUTPUT_AFTERWARDS, /* standard output is written only after progress_end() */
	OUTPUT_MEANWHILE,  /* the line then shows only if standard output goes to a file */
	OUTPUT_BY_SCRIPT,  /* another process has the terminal, so there is no line */
};

/* Until progress_end(), SIGINT and SIGTERM ask the work to stop, so that it can remove its
 * temporary files. A second one ends the process at once, as does the first if output is going
 * to a pipe or a terminal meanwhile. The result is for the library. */
struct progress progress_begin(const char *label, enum progress_output output);
/* The callback in that result. It needs no @context. */
bool progress_update(void *context, uint64_t done, uint64_t total);
/* May be called at any time; main() does so when a command returns. */
void progress_end(void);

/* Makes room for other text. The next update draws the line again. */
void progress_erase(void);
/* The signal that asked the work to stop, or 0. */
int progress_stop_signal(void);

#endif
