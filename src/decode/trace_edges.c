/* Most visits cost one counter, chosen by the run, the start of the range that it continues, and
 * where it leads. Counters are expanded to edges and ranges when their graph is done with. */
#include "decode/trace_edges.h"

/* A range that may still grow. All zero is none. */
struct stretch {
	struct link link;
	uint64_t first_ip, next_ip;
	const struct thread *thread;
};

/* The ranges of a chunk that may be parts of its neighbours'. */
struct seam {
	struct stretch first, open;
};

struct counter {
	struct edge_counts counts;
	struct tally tally;
	struct pt_graph *graph;
	struct table passes;
	bool out_of_memory;
};

struct census {
	const struct recording *recording;
	const struct filter *filter;
	bool filters;
	struct counter *counters; /* by worker */
	struct seam *seams;	  /* by chunk */
};

static struct site first_site(const struct block *block)
{
	return site_in(block->mapping, block->ip);
}

static struct site last_site(const struct block *block)
{
	return site_in(block->mapping, block_last_ip(block));
}

static void add_edge(struct counter *counter, struct site from, struct site to, uint64_t count)
{
	counter->out_of_memory |= !links_add(
		&counter->counts.edges, &(struct link){ .from = from, .to = to, .count = count });
}

static void add_range(struct counter *counter, const struct link *range)
{
	if (range->count && range->from.image == range->to.image &&
	    range->from.offset <= range->to.offset)
		counter->out_of_memory |= !links_add(&counter->counts.ranges, range);
}

static void expand_passes(struct counter *counter, const struct table_entry *entry)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): keys are integers */
	const struct run *run = (const struct run *)(uintptr_t)entry->key;
	struct block *const *blocks = counter->graph->blocks.items;
	const struct block *start = blocks[entry->subkey >> 32];

	for (unsigned taken = run->taken; taken; taken &= taken - 1) {
		unsigned at = __builtin_ctz(taken);
		struct site branch = last_site(run->blocks[at]);
		add_range(counter, &(struct link){ .from = first_site(start),
						   .to = branch,
						   .count = entry->number });
		start = at + 1 < run->count ? run->blocks[at + 1] : blocks[(uint32_t)entry->subkey];
		add_edge(counter, branch, first_site(start), entry->number);
	}
}

/* @graph may be NULL. */
static void change_graph(struct counter *counter, struct pt_graph *graph)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&counter->passes, entry));)
		expand_passes(counter, entry);
	table_free(&counter->passes);
	pt_graph_release(counter->graph);
	counter->graph = graph ? pt_graph_hold(graph) : NULL;
}

/* The visits before one event. */
struct row {
	struct counter *counter;
	struct seam *seam;
	const struct trail *trail;
	const struct trail_event *next;
};

static void end_range(const struct row *row)
{
	struct seam *seam = row->seam;
	if (seam->first.link.count)
		add_range(row->counter, &seam->open.link);
	else
		seam->first = seam->open;
	seam->open = (struct stretch){ 0 };
}

static bool continues(const struct stretch *stretch, uint64_t ip, const struct thread *thread)
{
	return stretch->link.count && stretch->next_ip == ip && stretch->thread == thread;
}

static void begin_range(const struct row *row, const struct block *first, uint64_t next_ip)
{
	row->seam->open = (struct stretch){ .link = { .from = first_site(first), .count = 1 },
					    .first_ip = first->ip,
					    .next_ip = next_ip,
					    .thread = row->next[-1].context.thread };
}

static void follow_visit(const struct row *row, const struct run_visit *visit)
{
	const struct trail_context *context = &row->next[-1].context;
	const struct run *run = visit->run;
	struct stretch *open = &row->seam->open;

	for (unsigned at = 0; at < run->count; at++) {
		const struct block *block = run->blocks[at];
		if (!continues(open, block->ip, context->thread)) {
			end_range(row);
			begin_range(row, block, block->ip);
		}
		open->link.to = last_site(block);
		open->next_ip = block_end(block);
		if (!(run->taken >> at & 1))
			continue;

		uint64_t target = at + 1 < run->count
					  ? run->blocks[at + 1]->ip
					  : visit_destination(row->trail, visit, row->next);
		/* Generated code is saved in the pause after the first branch to it. */
		bool pauses = target == row->next->ip && trail_pause_at(row->trail, row->next);
		const struct space *space = pauses ? &row->next->context.space : &context->space;
		add_edge(row->counter, open->link.to, site_in(space_find(space, target), target),
			 1);
		end_range(row);
	}
}

/* The first block after the last taken branch of @visit, which has one and is not the last. */
static const struct block *landing_of(const struct run_visit *visit)
{
	unsigned after = 32 - __builtin_clz(visit->run->taken);
	return after < visit->run->count ? visit->run->blocks[after] : visit[1].run->blocks[0];
}

static void count_visits(const struct row *row, const struct run_visit *visit,
			 const struct run_visit *last)
{
	do {
		follow_visit(row, visit);
	} while (!visit++->run->taken && visit <= last);
	if (visit > last)
		return;

	const struct block *start = landing_of(visit - 1);
	for (; visit < last; visit++) {
		if (!visit->run->taken)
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
	begin_range(row, start, last->run->blocks[0]->ip);
	follow_visit(row, last);
}

static bool accepts(const struct census *census, const struct thread *thread, uint64_t tsc)
{
	const struct recording *recording = census->recording;
	uint64_t time = pt_setup_sample_time(&recording->pt, tsc), until;
	const char *comm =
		system_comm(recording->system, thread, time ? time : END_OF_TIME, &until);

	return filter_accepts_time(census->filter, time) &&
	       filter_accepts_thread(census->filter, thread->pid, thread->tid, comm);
}

static void count_row(const struct census *census, const struct row *row)
{
	const struct trail_event *before = row->next - 1;
	const struct run_visit *visits = row->trail->visits.items;
	size_t end = row->next->visits;

	for (size_t first = before->visits, next; first < end; first = next) {
		next = census->filters ? first + 1 : end;
		while (next < end && visits[next].time == visits[first].time)
			next++;
		if (!census->filters || accepts(census, before->context.thread, visits[first].time))
			count_visits(row, &visits[first], &visits[next - 1]);
		else
			end_range(row);
	}
}

static void count_event(const struct census *census, const struct row *row)
{
	const struct trail_event *event = row->next;
	bool branched = event->kind == TRAIL_BRANCH && event->branch.by_instruction;

	if (branched || event->kind == TRAIL_GAP || event->kind == TRAIL_BREAK)
		end_range(row);
	if (!branched || !event->branch.to ||
	    (census->filters && !accepts(census, event[-1].context.thread, event->time)))
		return;
	uint64_t from = event->branch.from, to = event->branch.to;
	add_edge(row->counter, site_in(space_find(&event[-1].context.space, from), from),
		 site_in(space_find(&event->context.space, to), to), 1);
}

static int count_trail(void *context, unsigned worker, const struct chunk *chunk,
		       const struct trail *trail, struct hind_error *err)
{
	const struct census *census = context;
	struct counter *counter = &census->counters[worker];
	struct row row = { .counter = counter,
			   .seam = &census->seams[chunk - census->recording->chunks.items],
			   .trail = trail };

	TRY(tally_add_trail(&counter->tally, trail, err));
	if (!filter_accepts_cpu(census->filter, chunk->part.cpu))
		return 0;
	if (trail->graph != counter->graph)
		change_graph(counter, trail->graph);
	for (size_t at = 1; at < trail->events.count; at++) {
		row.next = &trail->events.items[at];
		count_row(census, &row);
		count_event(census, &row);
	}
	return counter->out_of_memory ? fail_memory(err) : 0;
}

/* Makes @part the end of @carried if it follows on, and else counts @carried and replaces it. */
static void join(struct counter *counter, struct stretch *carried, const struct stretch *part)
{
	struct site start = carried->link.from;
	bool follows_on = continues(carried, part->first_ip, part->thread);

	if (!follows_on)
		add_range(counter, &carried->link);
	*carried = *part;
	if (follows_on)
		carried->link.from = start;
}

static void join_seams(const struct census *census, struct counter *counter)
{
	const struct stretch none = { 0 };
	struct stretch carried = none;

	for (size_t at = 0; at < census->recording->chunks.count; at++) {
		const struct seam *seam = &census->seams[at];
		if (!census->recording->chunks.items[at].part.follows_on)
			join(counter, &carried, &none);
		if (seam->first.link.count) {
			join(counter, &carried, &seam->first);
			join(counter, &carried, &none);
		}
		join(counter, &carried, &seam->open);
	}
	join(counter, &carried, &none);
}

static int absorb(struct counter *counter, struct hind_error *err, struct edge_counts *counts,
		  struct tally *tally)
{
	change_graph(counter, NULL);
	bool fits = !counter->out_of_memory;
	vec_for_each(edge, &counter->counts.edges.list)
		fits = fits && links_add(&counts->edges, edge);
	vec_for_each(range, &counter->counts.ranges.list)
		fits = fits && links_add(&counts->ranges, range);
	return fits ? tally_absorb(tally, &counter->tally, err) : fail_memory(err);
}

static void counter_free(struct counter *counter)
{
	edge_counts_free(&counter->counts);
	tally_free(&counter->tally);
	table_free(&counter->passes);
	pt_graph_release(counter->graph);
}

int trace_edges_count(const struct recording *recording, const struct filter *filter,
		      struct progress progress, struct hind_error *err, struct edge_counts *counts,
		      struct tally *tally)
{
	bool by_time = filter->times.ranges.count;
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	TRY(decoder_init(
		&decoder, recording,
		(struct pt_wants){ .visits = true, .precise_time = by_time, .stacks = true }, err));
	AUTO_FREE struct counter *counters = calloc(decoder.worker_count, sizeof(*counters));
	AUTO_FREE struct seam *seams = calloc(recording->chunks.count + 1, sizeof(*seams));
	if (!counters || !seams)
		return fail_memory(err);

	bool by_thread = filter->pids.ranges.count || filter->tids.ranges.count || filter->comms;
	struct census census = { .recording = recording,
				 .filter = filter,
				 .filters = by_time || by_thread,
				 .counters = counters,
				 .seams = seams };
	int status = decoder_visit_all(&decoder, count_trail, &census, progress, err);
	join_seams(&census, &counters[0]);
	for (unsigned at = 0; at < decoder.worker_count; at++) {
		if (!status)
			status = absorb(&counters[at], err, counts, tally);
		counter_free(&counters[at]);
	}
	tally_add_recording(tally, recording);
	return status;
}
