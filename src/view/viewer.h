/* The inside of a viewer, shared by the files that make it up:
 *   viewer.c        its first pass, and what is told of that
 *   http.c          who may ask, and which route answers
 *   query.c         a request's parameters
 *   scope.c         the part of the recording that they mean
 *   timeline.c      calls, and what else a timeline draws
 *   marks.c         samples, tracepoints and PTWRITE values
 *   waits.c         waits, and who ended them
 *   profiles.c      the profile of a range, and the tables of `report`
 *   functions.c     one function, and its calls
 *   instructions.c  the instructions of a window or of a call
 *   source.c        lines of source, and a function's annotation */
#ifndef VIEW_VIEWER_H
#define VIEW_VIEWER_H

#include "api/survey.h"
#include "base/ids.h"
#include "export/html/html.h"
#include "view/view.h"

enum { TOKEN_DIGITS = 32 };

struct moment_mark {
	uint64_t time, ip;
	int32_t tid;
	char *text; /* its event's name, a NUL, and what it carries; "" if it has only its `ip` */
};

struct marked_thread {
	int32_t pid, tid;
};

struct marks {
	VEC(struct moment_mark) list; /* by time */
	uint64_t stride;	      /* the list has one of so many */
	uint64_t seen, first_time, last_time;
	const char *itrace;
	struct table thread_numbers;
	VEC(struct marked_thread) threads; /* that have marks; without a trace, or waits */
	bool has_accesses;		   /* some sample is of a load or a store */
};

struct kept_waits {
	VEC(struct hind_wait) list;
	uint64_t shortest; /* any that are shorter have been dropped */
};

/* The profile of some part of the recording. */
struct scoped_profile {
	struct text key; /* the parameters that it is for */
	const struct profile *profile;
	struct profile own;
	function_totals functions;
	struct text json; /* its members; empty until they are asked for */
};

enum viewer_stage {
	STAGE_READING,
	STAGE_READY,	/* all but `marks` and `waits` can be used */
	STAGE_COMPLETE, /* and so can those */
	STAGE_STOPPING,
};

struct viewer {
	struct hind_recording *handle;
	const struct recording *recording;
	struct viewer_options options;
	struct MHD_Daemon *daemon;
	char token[TOKEN_DIGITS + 1];
	char address[sizeof("http://127.0.0.1:65535//") + TOKEN_DIGITS];

	pthread_mutex_t lock; /* for the members down to `preview` */
	pthread_cond_t changed;
	enum viewer_stage stage;
	uint64_t done, total; /* of the work that told of itself last */
	uint64_t cancelled;   /* requests */
	bool wants_preview;
	uint64_t preview_number;
	struct text preview;

	struct progress progress; /* these two are for the thread of the first pass */
	uint64_t next_preview_ns;

	const struct trace_survey *survey;
	bool has_calls;	   /* else it is of samples, or its trace has only PTWRITE values */
	bool counts_calls; /* its first event is the trace */
	uint64_t origin;
	VEC(char *) events; /* that have a profile; the first is the usual one */
	struct scoped_profile whole;
	struct marks marks;
	struct kept_waits waits;

	pthread_mutex_t scope_lock;
	struct scoped_profile last_scope;
};

/* One request. */
struct query {
	struct viewer *viewer;
	struct MHD_Connection *connection;
	struct json *json; /* its answer's object is open */
};

typedef int route_handler(const struct query *query, struct hind_error *err);

route_handler answer_status, answer_preview, answer_summary, answer_calls, answer_timeline,
	answer_profile, answer_table, answer_function, answer_find, answer_compare,
	answer_instructions, answer_call, answer_annotation;

/* viewer.c */

/* Makes the work on this thread stop once nobody waits for @query, which may be NULL. */
void viewer_work_for(const struct query *query);
/* Until the viewer is ready. */
int viewer_wait(const struct query *query, struct hind_error *err);
bool viewer_is_complete(struct viewer *viewer);
/* Fails unless the recording has a trace of its calls. */
int viewer_need_trace(const struct viewer *viewer, struct hind_error *err);
/* Adds members that were written before, with nothing around them. */
void json_add_members(struct json *json, const struct text *members);

/* http.c */

int http_start(struct viewer *viewer, struct hind_error *err);
void http_stop(struct viewer *viewer);
/* Whether its client has closed the connection. */
bool query_is_abandoned(const struct query *query);
/* NULL if it is not given. */
const char *query_string(const struct query *query, const char *name);

/* query.c. What is not given leaves *@out as it is. */

int query_number(const struct query *query, const char *name, struct hind_error *err,
		 uint64_t *out);

int query_ids(const struct query *query, const char *name, struct hind_error *err, id_list *out);
/* An empty list accepts all. */
bool id_list_accepts(const id_list *list, int32_t id);
/* The parameters `from` and `to`, without which it is the whole recording. */
int query_window(const struct query *query, struct hind_error *err, struct time_window *out);
/* The parameters `function` and `dso`, among @functions. */
int query_function(const struct query *query, const function_totals *functions,
		   struct hind_error *err, const struct function_total **out);

/* scope.c */

/* Fills the empty @out with the parameters `from`, `to` and `tid`, and the command's filter. */
int query_filter(const struct query *query, struct hind_error *err, struct filter *out);
/* Where a pass with such a @filter can start, or NULL. */
const struct checkpoint *viewer_checkpoint_for(const struct viewer *viewer,
					       const struct filter *filter);

/* timeline.c */

struct box_request {
	struct time_window window;
	const id_list *tids;
	unsigned types; /* a bit for each enum hind_box_type */
	uint64_t min_depth, max_depth;
	size_t most;
};

/* 1 if there were more than `most`. */
int viewer_list_boxes(const struct viewer *viewer, const struct box_request *request,
		      struct hind_error *err, box_list *out);
/* A call as an object of its own. */
void json_call(struct json *json, const char *key, const struct hind_box *call);

static inline void box_list_free(box_list *boxes)
{
	vec_free(boxes);
}

/* marks.c */

int marks_read(struct viewer *viewer, struct hind_error *err);
void marks_free(struct marks *marks);
/* Gives a thread a row. False when out of memory. */
MUST_USE bool marks_note_thread(struct marks *marks, int32_t pid, int32_t tid);
/* The member "marks". */
int marks_add(const struct query *query, const struct box_request *request, struct hind_error *err);
/* The member "marked_threads", and the span of time if there are no calls to give it. */
void marks_add_threads(const struct viewer *viewer, struct json *json);

/* waits.c */

int waits_read(struct viewer *viewer, struct hind_error *err);
/* The members "waits" and "shortest_wait". */
int waits_add(const struct query *query, const struct box_request *request, struct hind_error *err);

/* profiles.c */

/* Fills `events` and `whole`; for a sum, only the profile of the second. */
int profiles_prepare(struct viewer *viewer, struct hind_error *err);
void scoped_profile_free(struct scoped_profile *scoped);

typedef int profile_user(const struct query *query, struct scoped_profile *scoped,
			 struct hind_error *err);

/* Gives @use the profile that the parameters `from`, `to`, `tid` and `event` mean. */
int query_with_profile(const struct query *query, profile_user *use, struct hind_error *err);
/* The member "tables". */
void profiles_add_table_names(const struct viewer *viewer, bool is_complete, struct json *json);

/* source.c */

/* The member "source". @files keeps those that have been read, and starts empty. */
int source_add_line(const struct query *query, struct table *files,
		    const struct hind_location *place, struct hind_error *err);
void source_files_free(struct table *files);

/* functions.c */

/* The call of the parameters `function` and `dso`, at the parameters @time and @id. */
int query_call(const struct query *query, const char *time, const char *id, struct hind_error *err,
	       struct hind_box *out);

#endif
