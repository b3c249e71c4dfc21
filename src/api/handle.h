/* What is behind a struct hind_recording. */
#ifndef API_HANDLE_H
#define API_HANDLE_H

#include "base/name_pool.h"
#include "decode/decoder.h"

struct filter;
struct trace_survey;

struct hind_recording {
	struct recording *recording;
	struct hind_options options; /* its strings are in `names`, and its images here */
	VEC(const char *) images;
	const char *path;
	pthread_mutex_t name_lock;
	struct name_pool names;

	/* NULL but in the viewer. The survey and the waits then have only what passes it, and of
	 * the other cursors only those of the timeline and of samples may be used. */
	const struct filter *filter;

	pthread_mutex_t survey_lock;
	struct trace_survey *survey; /* see api/survey.h */
	/* The one being made. Only the progress function of the thread that makes it may
	 * read it. */
	const struct trace_survey *growing_survey;
	struct decode_session flow_code; /* for the cursors that need no stacks */
	pid_t process;			 /* that opened it */
};

/* One that still lacks its `recording` and its `options`. NULL when out of memory. */
struct hind_recording *handle_create(const char *path);
/* The caller's progress function, as the rest of the library takes it. */
struct progress handle_progress(struct hind_recording *handle);
/* The one copy of @name, which lives as long as @handle. NULL when out of memory. */
const char *handle_name(struct hind_recording *handle, const char *name);

#endif
