/* Feeds a script that was written for `perf script -s`. It runs in another process, under
 * python/hindtrace/perf_script/run_script.py, and so beside the decoding. That process sends
 * requests over a socket, each a line of text, and the answers are pickles:
 *
 *	start			the text to print first, once the recording is open
 *	itrace LETTERS		the result of perf_set_itrace_options()
 *	function NAME COUNT	no answer: the script has it, with so many parameters
 *	calls			a list of calls to make, or None at the end
 *	code MAPPING ADDRESS	the instruction there, or None
 *	source MAPPING ADDRESS	its file and line */
#ifndef SCRIPT_PYTHON_PYTHON_H
#define SCRIPT_PYTHON_PYTHON_H

#include "script/script.h"

/* Takes over @socket, even if it fails. @path is for messages, and must outlive it. */
int python_script_create(int socket, const char *path, struct hind_error *err,
			 struct python_script **out);
/* The script then ends, without its trace_end() if it had not come to that. Accepts NULL. */
void python_script_destroy(struct python_script *script);

/* Lets the script load and run its trace_begin(). Unless @itrace is NULL, it may replace that. */
int python_script_begin(struct python_script *script, const struct recording *recording,
			const struct script_options *options, struct itrace *itrace,
			struct hind_error *err);
/* Gives it what @sampling describes, and adds what was decoded to @tally. It succeeds if the script
 * leaves early. If it is cancelled, the script still gets to its trace_end(). */
int python_script_run(struct python_script *script, const struct recording *recording,
		      const struct script_options *options, const struct source_options *sampling,
		      struct hind_error *err, struct tally *tally);

#endif
