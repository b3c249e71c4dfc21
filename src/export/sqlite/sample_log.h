/* Finds the branch sample at a point in a thread's life. The exact stacks count a thread's branches
 * and instructions, and know nothing of samples. The log is kept in a file, since it grows with the
 * trace. */
#ifndef EXPORT_SQLITE_SAMPLE_LOG_H
#define EXPORT_SQLITE_SAMPLE_LOG_H

#include "base/output.h"
#include "profile/perf/symbol_cache.h"
#include "profile/perf/thread_names.h"
#include "profile/profile.h"

struct log_position {
	uint64_t branches, instructions; /* as in struct counters */
};

struct logged_sample {
	struct log_position position;
	uint64_t id, time;
	const struct function *target;
	struct thread_name *program;
	bool is_counted; /* among the thread's branches */
};

/* All zero is one that can only be closed. */
struct sample_log {
	struct output file;
	uint64_t page_count;
	struct table threads;
	struct cached_page *cache;
};

/* The file is made beside @path, which must outlive the log. */
int sample_log_open(struct sample_log *log, const char *path, struct hind_error *err);
void sample_log_close(struct sample_log *log);

/* Give it every branch sample, in order. It fills in the position and `is_counted` of @sample, and
 * keeps it if a call may start or end there. */
int sample_log_add(struct sample_log *log, const struct item *item, struct symbol_offset from,
		   struct symbol_offset to, struct logged_sample sample, struct hind_error *err);

/* The samples that entered and left @call, which is one of @function. They are all zero if its
 * thread has none. */
int sample_log_find(struct sample_log *log, const struct call *call,
		    const struct function *function, struct hind_error *err,
		    struct logged_sample *entry, struct logged_sample *exit);

#endif
