#include "export/sqlite/sample_log.h"

#include "profile/tracks.h"

enum { PAGE_SAMPLES = 128, CACHED_PAGES = 256 };

struct log_page {
	struct log_position first;
	uint64_t number; /* in the file, from 1 */
};

struct cached_page {
	uint64_t number;
	struct logged_sample samples[PAGE_SAMPLES];
};

struct thread_log {
	struct log_position now;
	VEC(struct log_page) pages;
	VEC(struct logged_sample) latest; /* too few for a page */
};

int sample_log_open(struct sample_log *log, const char *path, struct hind_error *err)
{
	log->cache = calloc(CACHED_PAGES, sizeof(*log->cache));
	if (!log->cache)
		return fail_memory(err);
	return output_create_scratch(path, err, &log->file);
}

void sample_log_close(struct sample_log *log)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&log->threads, entry));) {
		struct thread_log *thread = entry->pointer;
		vec_free(&thread->pages);
		vec_free(&thread->latest);
		free(thread);
	}
	table_free(&log->threads);
	output_close(&log->file);
	free(log->cache);
}

static int write_page(struct sample_log *log, struct thread_log *thread, struct hind_error *err)
{
	const struct logged_sample *samples = thread->latest.items;

	if (!vec_push(&thread->pages,
		      (struct log_page){ .first = samples->position, .number = ++log->page_count }))
		return fail_memory(err);
	thread->latest.count = 0;
	return output_write(&log->file, samples, PAGE_SAMPLES * sizeof(*samples), err);
}

int sample_log_add(struct sample_log *log, const struct item *item, struct symbol_offset from,
		   struct symbol_offset to, struct logged_sample sample, struct hind_error *err)
{
	const struct thread *owner = item->context.thread;
	struct table_entry *entry =
		table_insert(&log->threads, owner->index, track_cpu(owner, item->sample.cpu));
	if (!entry || (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct thread_log)))))
		return fail_memory(err);
	struct thread_log *thread = entry->pointer;
	uint32_t flags = item->detail.flags;

	sample.is_counted = from.ip && to.ip && !(flags & (BRANCH_TRACE_BEGIN | BRANCH_TRACE_END));
	thread->now.branches += sample.is_counted;
	thread->now.instructions += item->detail.executed;
	sample.position = thread->now;
	if ((flags & BRANCH_CONDITIONAL) && from.range == to.range && to.offset)
		return 0;

	if (!vec_push(&thread->latest, sample))
		return fail_memory(err);
	return thread->latest.count == PAGE_SAMPLES ? write_page(log, thread, err) : 0;
}

static int compare_positions(struct log_position a, struct log_position b)
{
	return a.branches != b.branches ? compare_u64(a.branches, b.branches)
					: compare_u64(a.instructions, b.instructions);
}

/* The last of @count things of this @size, each starting with a position, that is not after
 * @position; or else the first. */
static size_t last_up_to(const void *things, size_t count, size_t size,
			 struct log_position position)
{
	size_t found = 0;

	for (; count > 1; count -= count / 2) {
		const void *middle = (const char *)things + (found + count / 2) * size;
		if (compare_positions(*(const struct log_position *)middle, position) <= 0)
			found += count / 2;
	}
	return found;
}

/* @page may be one past the last, for the latest samples. *@out is valid until the next call. */
static int read_page(struct sample_log *log, const struct thread_log *thread, size_t page,
		     struct hind_error *err, const struct logged_sample **out)
{
	if (page == thread->pages.count) {
		*out = thread->latest.items;
		return 0;
	}

	uint64_t number = thread->pages.items[page].number;
	struct cached_page *cached = &log->cache[number % CACHED_PAGES];
	const size_t size = sizeof(cached->samples);
	if (cached->number != number)
		TRY(output_read_back(&log->file, (number - 1) * size, cached->samples, size, err));
	cached->number = number;
	*out = cached->samples;
	return 0;
}

/* A branch, the end of tracing and its start can all be at one position. Of those, this takes the
 * first that leads to @target, or for NULL the branch; and failing that, the last. */
static int find(struct sample_log *log, const struct thread_log *thread,
		struct log_position position, const struct function *target, struct hind_error *err,
		struct logged_sample *out)
{
	const struct logged_sample *samples = thread->latest.items;
	size_t page = thread->pages.count, count = thread->latest.count;

	if (page && (!count || compare_positions(samples->position, position) > 0)) {
		page = last_up_to(thread->pages.items, page, sizeof(struct log_page), position);
		count = PAGE_SAMPLES;
		TRY(read_page(log, thread, page, err, &samples));
	}
	size_t at = last_up_to(samples, count, sizeof(*samples), position);
	*out = samples[at];

	while (!samples[at].is_counted && (at || page)) {
		if (!at) {
			TRY(read_page(log, thread, --page, err, &samples));
			at = PAGE_SAMPLES;
		}
		if (compare_positions(samples[--at].position, position))
			break;
		if (target ? samples[at].target == target : samples[at].is_counted)
			*out = samples[at];
	}
	return 0;
}

int sample_log_find(struct sample_log *log, const struct call *call,
		    const struct function *function, struct hind_error *err,
		    struct logged_sample *entry, struct logged_sample *exit)
{
	const struct thread_log *thread = table_pointer(&log->threads, call->thread->index,
							track_cpu(call->thread, call->cpu));
	struct log_position start = { .branches = call->start.branches,
				      .instructions = call->start.instructions };
	struct log_position end = { .branches = start.branches + call->spent.branches,
				    .instructions = start.instructions + call->spent.instructions };

	*entry = *exit = (struct logged_sample){ 0 };
	if (!thread || (!thread->pages.count && !thread->latest.count))
		return 0;
	TRY(find(log, thread, start, function, err, entry));
	return find(log, thread, end, NULL, err, exit);
}
