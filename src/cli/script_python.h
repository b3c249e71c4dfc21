/* The process in which `script -s` runs a Python script. */
#ifndef CLI_SCRIPT_PYTHON_H
#define CLI_SCRIPT_PYTHON_H

#include <sys/types.h>

#include "script/python/python.h"

/* All zero is none. */
struct python_process {
	pid_t pid;
	struct python_script *script;
};

/* @arguments are the script's, and end with NULL. The script itself waits for
 * python_script_begin(). */
int python_process_start(const char *path, char **arguments, struct hind_error *err,
			 struct python_process *out);
/* Waits for it to end, and gives its exit status. */
int python_process_finish(struct python_process *process, struct hind_error *err);

static inline void python_process_end_with_scope(struct python_process *process)
{
	python_process_finish(process, NULL);
}

#define AUTO_PYTHON_PROCESS AUTO(python_process_end_with_scope)

#endif
