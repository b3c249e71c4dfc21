/* What the files of this folder share. */
#ifndef SCRIPT_PYTHON_STATE_H
#define SCRIPT_PYTHON_STATE_H

#include "script/python/python.h"
#include "script/python/sample_dict.h"

struct tracepoint_handler;

enum { NOT_DEFINED = -1 };

struct python_script {
	int socket;
	const char *path; /* for messages */
	bool has_left, awaits_calls;
	struct text requests; /* what has been read and not yet served */

	const struct recording *recording;
	struct itrace *itrace;		    /* while the script may set it, or else NULL */
	const struct script_format *format; /* NULL until samples are read */

	struct name_pool function_names;
	struct table functions; /* by address of name: one more than its number of parameters */
	bool processes_events, follows_switches, follows_errors;

	/* The calls are made ahead, so an answer must recall nothing that they remember. */
	struct pickle calls, answer;

	struct tracepoints *tracepoints;
	VEC(struct tracepoint_handler *) handlers; /* by event */
};

/* NOT_DEFINED, or how many positional parameters the script's function @name has. */
int python_parameter_count(struct python_script *script, const char *name);

/* A call is a tuple: the function's name, what perf_trace_context may ask about, and a tuple of
 * arguments. This starts one that is about no sample. */
void python_start_call(struct pickle *pickle, const char *function);
void python_end_call(struct pickle *pickle);
/* The first three things that perf_trace_context may ask about: mapping, address and code. */
void python_pickle_place(const struct python_sample *sample);

/* Adds the call for a tracepoint's sample, if the script has a function for it. */
int python_add_tracepoint(struct python_script *script, const struct python_sample *sample,
			  struct hind_error *err);
void python_free_tracepoints(struct python_script *script);

/* Serves the script's requests until it asks for calls, or has left. */
int python_serve(struct python_script *script, struct hind_error *err);
/* Ends @pickle, and sends it unless the script has left. */
int python_send(struct python_script *script, struct pickle *pickle, struct hind_error *err);

#endif
