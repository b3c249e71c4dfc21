/* Most visits cost one counter, chosen by the run, the start of the range that it continues, and
 * where it leads. Counters are expanded to edges and ranges when their store of code is
 * done with. */
#include "decode/trace_edges.h"

#include "recording/thread_filter.h"

/* A range that may still grow. All zero is none. */
struct open_range {
	struct link link;
	uint64_t first_ip, next_ip;
	const struct thread *thread;
};

/* The ranges of a chunk that may be parts of its neighbours'. */
struct chunk_ends {
	struct open_range first, open;
};

struct edge_counter {
	struct edge_counts counts;
	struct tally tally;
	struct code_store *code;
	struct table passes;
	bool out_of_memory;
};

struct edge_job {
	const struct recording *recording;
	const struct filter *filter;
	bool filters;
	struct edge_counter *counters; /* by worker */
	struct chunk_ends *chunk_ends; /* by chunk */
};

static struct image_offset first_offset(const struct block *block)
{
	return image_offset_of(block->mapping, block->ip);
}

static struct image_offset last_offset(const struct block *block)
{
	return image_offset_of(block->mapping, block_last_ip(block));
}

static void add_edge(struct edge_counter *counter, struct image_offset from, struct image_offset to,
		     uint64_t count)
{
	counter->out_of_memory |= !links_add(
		&counter->counts.edges, &(struct link){ .from = from, .to = to, .count = count });
}

static void add_range(struct edge_counter *counter, const struct link *range)
{
	if (range->count && range->from.image == range->to.image &&
	    range->from.offset <= range->to.offset)
		counter->out_of_memory |= !links_add(&counter->counts.ranges, range);
}

static void expand_passes(struct edge_counter *counter, const struct table_entry *entry)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): keys are integers */
	const struct run *run = (const struct run *)(uintptr_t)entry->key;
	const struct block *start = code_store_block(counter->code, entry->subkey >> 32);

	for_each_branch(branch, run, run_branches(run)) {
		struct image_offset from = last_offset(branch.block);
		add_range(counter, &(struct link){ .from = first_offset(start),
						   .to = from,
						   .count = entry->number });
		const struct block *next = run_block_after(run, branch.index);
		start = next ? next : code_store_block(counter->code, (uint32_t)entry->subkey);
		add_edge(counter, from, first_offset(start), entry->number);
	}
}

/* @code may be NULL. */
static void change_store(struct edge_counter *counter, struct code_store *code)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&counter->passes, entry));)
		expand_passes(counter, entry);
	table_free(&counter->passes);
	code_store_release(counter->code);
	counter->code = code ? code_store_hold(code) : NULL;
}

/* The visits before one event. */
struct visit_row {
	struct edge_counter *counter;
	struct chunk_ends *ends;
	const struct trail *trail;
	const struct trail_event *next;
};

static void end_range(const struct visit_row *row)
{
	struct chunk_ends *ends = row->ends;
	if (ends->first.link.count)
		add_range(row->counter, &ends->open.link);
	else
		ends->first = ends->open;
	ends->open = (struct open_range){ 0 };
}

static bool continues(const struct open_range *range, uint64_t ip, const struct thread *thread)
{
	return range->link.count && range->next_ip == ip && range->thread == thread;
}

static void begin_range(const struct visit_row *row, const struct block *first, uint64_t next_ip)
{
	row->ends->open = (struct open_range){ .link = { .from = first_offset(first), .count = 1 },
					       .first_ip = first->ip,
					       .next_ip = next_ip,
					       .thread = row->next[-1].context.thread };
}

static void follow_visit(const struct visit_row *row, const struct run_visit *visit)
{
	const struct trail_context *context = &row->next[-1].context;
	const struct run *run = visit->run;
	struct open_range *open = &row->ends->open;

	for (unsigned at = 0; at < run->count; at++) {
		const struct block *block = run->blocks[at];
		if (!continues(open, block->ip, context->thread)) {
			end_range(row);
			begin_range(row, block, block->ip);
		}
		open->link.to = last_offset(block);
		open->next_ip = block_end(block);
		if (!run_branch_at(run, at))
			continue;

		const struct block *next = run_block_after(run, at);
		uint64_t target = next ? next->ip : visit_destination(row->trail, visit, row->next);
		/* Generated code is saved in the pause after the first branch to it. */
		bool pauses = target == row->next->ip && trail_pause_at(row->trail, row->next);
		const struct space *space = pauses ? &row->next->context.space : &context->space;
		add_edge(row->counter, open->link.to,
			 image_offset_of(space_find(space, target), target), 1);
		end_range(row);
	}
}

/* The first block after the last taken branch of @visit, which has one and is not the last. */
static const struct block *landing_of(const struct run_visit *visit)
{
	const struct block *next =
		run_block_after(visit->run, 31 - __builtin_clz(run_branches(visit->run)));
	return next ? next : run_first_block(visit[1].run);
}

static void count_visits(const struct visit_row *row, const struct run_visit *visit,
			 const struct run_visit *last)
{
	do {
		follow_visit(row, visit);
	} while (!visit++->run->branches && visit <= last);
	if (visit > last)
		return;

	const struct block *start = landing_of(visit - 1);
	for (; visit < last; visit++) {
		if (!visit->run->branches)
			continue;
		const struct block *landing = landing_of(visit);
		struct table_entry *passes =
			table_insert(&row->counter->passes, (uintptr_t)visit->run,
				     (uint64_t)start->index << 32 | landing->index);
		if (!passes) {
			row->counter->out_of_memory = true;
			return;
		}
		passes->number++;
		start = landing;
	}
	begin_range(row, start, run_first_block(last->run)->ip);
	follow_visit(row, last);
}

static bool accepts(const struct edge_job *job, const struct thread *thread, uint64_t tsc)
{
	const struct recording *recording = job->recording;
	uint64_t time = trace_sample_time(&recording->trace, tsc);

	return filter_accepts_time(job->filter, time) &&
	       filter_accepts_thread_at(recording, job->filter, thread, time);
}

static void count_row(const struct edge_job *job, const struct visit_row *row)
{
	const struct trail_event *before = row->next - 1;
	const struct run_visit *visits = row->trail->visits.items;
	size_t end = row->next->visits;

	for (size_t first = before->visits, next; first < end; first = next) {
		next = job->filters ? first + 1 : end;
		while (next < end && visits[next].time == visits[first].time)
			next++;
		if (!job->filters || accepts(job, before->context.thread, visits[first].time))
			count_visits(row, &visits[first], &visits[next - 1]);
		else
			end_range(row);
	}
}

static void count_event(const struct edge_job *job, const struct visit_row *row)
{
	const struct trail_event *event = row->next;
	bool branched = event->kind == TRAIL_BRANCH && event->branch.by_instruction;

	if (branched || event->kind == TRAIL_GAP || event->kind == TRAIL_BREAK)
		end_range(row);
	if (!branched || !event->branch.to ||
	    (job->filters && !accepts(job, event[-1].context.thread, event->time)))
		return;
	uint64_t from = event->branch.from, to = event->branch.to;
	add_edge(row->counter, image_offset_of(space_find(&event[-1].context.space, from), from),
		 image_offset_of(space_find(&event->context.space, to), to), 1);
}

static int count_trail(void *context, unsigned worker, const struct chunk *chunk,
		       const struct trail *trail, struct hind_error *err)
{
	const struct edge_job *job = context;
	struct edge_counter *counter = &job->counters[worker];
	struct visit_row row = { .counter = counter,
				 .ends = &job->chunk_ends[chunk - job->recording->chunks.items],
				 .trail = trail };

	TRY(tally_add_trail(&counter->tally, trail, err));
	if (!filter_accepts_cpu(job->filter, chunk->part.cpu))
		return 0;
	if (trail->code != counter->code)
		change_store(counter, trail->code);
	for (size_t at = 1; at < trail->events.count; at++) {
		row.next = &trail->events.items[at];
		count_row(job, &row);
		count_event(job, &row);
	}
	return counter->out_of_memory ? fail_memory(err) : 0;
}

/* Makes @part the end of @carried if it follows on, and else counts @carried and replaces it. */
static void join(struct edge_counter *counter, struct open_range *carried,
		 const struct open_range *part)
{
	struct image_offset start = carried->link.from;
	bool follows_on = continues(carried, part->first_ip, part->thread);

	if (!follows_on)
		add_range(counter, &carried->link);
	*carried = *part;
	if (follows_on)
		carried->link.from = start;
}

static void join_chunk_ends(const struct edge_job *job, struct edge_counter *counter)
{
	const struct open_range none = { 0 };
	struct open_range carried = none;

	for (size_t at = 0; at < job->recording->chunks.count; at++) {
		const struct chunk_ends *ends = &job->chunk_ends[at];
		if (!job->recording->chunks.items[at].part.follows_on)
			join(counter, &carried, &none);
		if (ends->first.link.count) {
			join(counter, &carried, &ends->first);
			join(counter, &carried, &none);
		}
		join(counter, &carried, &ends->open);
	}
	join(counter, &carried, &none);
}

static int absorb(struct edge_counter *counter, struct hind_error *err, struct edge_counts *counts,
		  struct tally *tally)
{
	change_store(counter, NULL);
	bool fits = !counter->out_of_memory;
	vec_for_each(edge, &counter->counts.edges.list)
		fits = fits && links_add(&counts->edges, edge);
	vec_for_each(range, &counter->counts.ranges.list)
		fits = fits && links_add(&counts->ranges, range);
	return fits ? tally_absorb(tally, &counter->tally, err) : fail_memory(err);
}

static void counter_free(struct edge_counter *counter)
{
	edge_counts_free(&counter->counts);
	tally_free(&counter->tally);
	table_free(&counter->passes);
	code_store_release(counter->code);
}

int trace_edges_count(const struct recording *recording, const struct filter *filter,
		      struct progress progress, struct hind_error *err, struct edge_counts *counts,
		      struct tally *tally)
{
	bool by_time = filter->times.ranges.count;
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	TRY(decoder_init(
		&decoder, recording, NULL,
		(struct trail_wants){ .visits = true, .precise_time = by_time, .stacks = true },
		err));
	AUTO_FREE struct edge_counter *counters = calloc(decoder.worker_count, sizeof(*counters));
	AUTO_FREE struct chunk_ends *chunk_ends =
		calloc(recording->chunks.count + 1, sizeof(*chunk_ends));
	if (!counters || !chunk_ends)
		return fail_memory(err);

	bool by_thread = filter->pids.ranges.count || filter->tids.ranges.count || filter->comms;
	struct edge_job job = { .recording = recording,
				.filter = filter,
				.filters = by_time || by_thread,
				.counters = counters,
				.chunk_ends = chunk_ends };
	int status = decoder_visit_all(&decoder, count_trail, &job, progress, err);
	join_chunk_ends(&job, &counters[0]);
	for (unsigned at = 0; at < decoder.worker_count; at++) {
		if (!status)
			status = absorb(&counters[at], err, counts, tally);
		counter_free(&counters[at]);
	}
	tally_add_recording(tally, recording);
	return status;
}
