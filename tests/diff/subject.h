/* Builds and records tests/programs/diff_subject.c. */
#ifndef TESTS_DIFF_SUBJECT_H
#define TESTS_DIFF_SUBJECT_H

#include "support/translation.h"

#define SUBJECT "'" SOURCE_DIR "/tests/programs/diff_subject.c'"
#define SQLITE_SUBJECT "'" SOURCE_DIR "/tests/programs/diff_sqlite.c'"

/* ./old, and ./new from moved.c, which has more code and begins with two more lines. */
static inline void need_builds(void)
{
	need_translation();
	need_program("python3");
	run_ok("test -e new || { { echo; echo; cat " SUBJECT "; } >moved.c && "
	       "cc -O1 -g -pthread -o old " SUBJECT " && "
	       "cc -O1 -g -pthread -DSLOWER -o new moved.c; }");
}

static inline void record_as(const char *name, const char *command)
{
	run_ok(TRANSLATE " -o %s.data -- %s", name, command);
}

static inline int line_marked(const char *mark)
{
	return (int)strtol(run_ok("grep -nF \"/* %s */\" " SUBJECT, mark), NULL, 10);
}

/* Prints a Python expression about the JSON of `diff`, which it knows as j. */
static inline const char *ask(const char *arguments, const char *expression)
{
	write_text("ask.py", format("import json\nj = json.load(open('diff.json'))\nprint(%s)\n",
				    expression));
	return run_ok("hindtrace diff --json %s >diff.json && python3 -S ask.py", arguments);
}

#endif
