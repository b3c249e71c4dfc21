#include "profile/waits/stacks.h"

#include "profile/sampled.h"
#include "stacks/frame.h"

enum {
	MOST_PATHS = 1 << 20,
	/* Only under emulation can one thread's clock be far ahead of another's. */
	MOST_HELD_VISITS = 2 << 20,
	/* How long a thread is taken to stay in the kernel when the trace is cut there. */
	UNSEEN_VISIT_NS = 1000 * 1000,
};

/* Most frames outlast many visits, and most visits are never asked about. */
struct seen_frame {
	uint64_t id;
	const struct function *function; /* NULL for a thunk */
	uint32_t stack;
};

struct thread_visits {
	VEC(struct seen_frame) frames; /* of `latest` */
	size_t added_frames;	       /* how many of those have their `stack` */
	struct kernel_visit latest;
	VEC(struct kernel_visit) earlier; /* from `first` on, they may still be asked about */
	size_t first;
};

struct wait_stacks {
	const struct recording *recording;
	struct profile *profile;
	struct call_tree *tree;
	struct sample_paths *paths;
	uint64_t left_out;

	bool follows_trace, has_own_clocks;
	struct call_sink sink;
	struct stack_pass *pass; /* NULL once it has ended */
	struct thread_visits *threads;
	uint64_t earliest; /* that can still be asked about, of any thread */
	size_t held_visits;

	bool keeps_recent;
	struct kernel_visit recent[RECENT_SYSTEM_CALLS];
	size_t recent_count;
};

bool trace_has_timed_stacks(const struct recording *recording)
{
	const struct trace_traits *trace = &recording->trace;
	return recording->has_flow && trace->has_branches && !trace->omits_outcomes &&
	       !trace->timeless;
}

static bool has_room_for(struct wait_stacks *stacks, size_t frames)
{
	bool fits = stacks->tree->nodes.count + frames <= MOST_PATHS;
	stacks->left_out += !fits;
	return fits;
}

static struct kernel_visit latest_of(struct wait_stacks *stacks, struct thread_visits *thread)
{
	struct seen_frame *frames = thread->frames.items;
	size_t missing = thread->frames.count - thread->added_frames;
	if (missing && !has_room_for(stacks, missing))
		return thread->latest;

	uint32_t stack = thread->added_frames ? frames[thread->added_frames - 1].stack : NO_STACK;
	for (; thread->added_frames < thread->frames.count; thread->added_frames++) {
		struct seen_frame *frame = &frames[thread->added_frames];
		stack = frame->function ? call_tree_child(stacks->tree, stack, frame->function)
					: stack;
		frame->stack = stack;
	}
	thread->latest.stack = stack;
	return thread->latest;
}

/* Keeps the last visit that began by @time, and all later ones. */
static void forget_before(struct wait_stacks *stacks, struct thread_visits *thread, uint64_t time)
{
	struct kernel_visit *visits = thread->earlier.items;
	size_t count = thread->earlier.count;

	for (; thread->first < count; thread->first++, stacks->held_visits--)
		if ((thread->first + 1 < count ? visits[thread->first + 1] : thread->latest).start >
		    time)
			break;
	if (thread->first > count / 2) {
		memmove(visits, visits + thread->first, (count - thread->first) * sizeof(*visits));
		thread->earlier.count -= thread->first;
		thread->first = 0;
	}
}

static bool take_frames(struct wait_stacks *stacks, struct thread_visits *thread,
			const struct user_exit *exit)
{
	const struct call_node *nodes = stacks->profile->tree.nodes.items;
	size_t depth = min_u64(thread->frames.count, exit->frame_count);

	while (depth && thread->frames.items[depth - 1].id != exit->frames[depth - 1].id)
		depth--;
	thread->frames.count = depth;
	thread->added_frames = min_u64(thread->added_frames, depth);
	for (const struct frame *frame = exit->frames + depth; depth < exit->frame_count;
	     depth++, frame++)
		if (!vec_push(&thread->frames,
			      (struct seen_frame){ .id = frame->id,
						   .function =
							   frame->flags & FRAME_THUNK
								   ? NULL
								   : nodes[frame->path].function }))
			return false;
	return true;
}

static int begin_visit(void *context, const struct user_exit *exit, struct hind_error *err)
{
	struct wait_stacks *stacks = context;
	struct thread_visits *thread = &stacks->threads[exit->thread->index];

	forget_before(stacks, thread, stacks->earliest);
	if (thread->latest.thread && exit->time > stacks->earliest) {
		bool has_room = stacks->held_visits < MOST_HELD_VISITS;
		if (has_room && !vec_push(&thread->earlier, latest_of(stacks, thread)))
			return fail_memory(err);
		stacks->held_visits += has_room;
		stacks->left_out += !has_room;
	}
	if (!take_frames(stacks, thread, exit))
		return fail_memory(err);
	thread->latest = (struct kernel_visit){
		.thread = exit->thread,
		.start = exit->time,
		.end = stacks->recording->trace.is_snapshot ? exit->time + UNSEEN_VISIT_NS
							    : END_OF_TIME,
		.is_system_call = exit->is_system_call,
	};
	if (stacks->keeps_recent && exit->is_system_call)
		stacks->recent[stacks->recent_count++ % RECENT_SYSTEM_CALLS] =
			latest_of(stacks, thread);
	return 0;
}

static void end_visit(void *context, const struct thread *thread, uint64_t time, bool certain)
{
	struct kernel_visit *visit =
		&((struct wait_stacks *)context)->threads[thread->index].latest;
	visit->end = certain ? time : min_u64(time, visit->start + UNSEEN_VISIT_NS);
}

static int start_pass(struct wait_stacks *stacks, const struct wait_stack_options *options,
		      struct hind_error *err)
{
	const struct recording *recording = stacks->recording;
	bool is_first = !stacks->profile->borrows_session;
	uint64_t from = options->earliest - min_u64(options->earliest, UNSEEN_VISIT_NS);
	struct pass_options pass = {
		.skips = SKIPS_ALL,
		.inlined = options->inlined,
		.keeps_checkpoints = is_first,
		.start = is_first ? NULL
				  : profile_checkpoint_before(stacks->profile, from, UINT64_MAX),
		.counts_anew = !is_first,
		.progress = options->progress,
	};

	stacks->threads =
		calloc(system_thread_count(recording->system) + 1, sizeof(*stacks->threads));
	if (!stacks->threads)
		return fail_memory(err);
	stacks->sink = (struct call_sink){ .exit = begin_visit,
					   .exit_end = end_visit,
					   .ignores_addresses = true,
					   .context = stacks };
	return stack_pass_open(recording, &pass, &stacks->sink, stacks->profile, err,
			       &stacks->pass);
}

int wait_stacks_open(const struct recording *recording, const struct wait_stack_options *options,
		     struct hind_error *err, struct wait_stacks **out)
{
	AUTO_WAIT_STACKS struct wait_stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return fail_memory(err);
	stacks->recording = recording;
	stacks->profile = options->profile;
	stacks->tree = options->tree;
	stacks->earliest = options->earliest;
	stacks->has_own_clocks = recording_has_unreal_order(recording);
	stacks->follows_trace = !options->ignores_trace && trace_has_timed_stacks(recording);
	stacks->paths = sample_paths_create(options->profile->functions);
	if (!stacks->paths || (!stacks->tree->nodes.count && !call_tree_add_root(stacks->tree)))
		return fail_memory(err);
	if (stacks->follows_trace)
		TRY(start_pass(stacks, options, err));
	*out = stacks;
	stacks = NULL;
	return 0;
}

void wait_stacks_close(struct wait_stacks *stacks)
{
	if (!stacks)
		return;
	stack_pass_close(stacks->pass);
	for (size_t i = 0; stacks->threads && i < system_thread_count(stacks->recording->system);
	     i++) {
		vec_free(&stacks->threads[i].frames);
		vec_free(&stacks->threads[i].earlier);
	}
	free(stacks->threads);
	sample_paths_destroy(stacks->paths);
	free(stacks);
}

static int step(struct wait_stacks *stacks, struct hind_error *err)
{
	int status = stack_pass_step(stacks->pass, err);
	if (status <= 0) {
		stack_pass_close(stacks->pass);
		stacks->pass = NULL;
	}
	return status;
}

int wait_stacks_finish(struct wait_stacks *stacks, struct hind_error *err, uint64_t *left_out)
{
	stacks->earliest = END_OF_TIME;
	stacks->keeps_recent = false;
	while (stacks->pass)
		TRY(step(stacks, err));
	*left_out = stacks->left_out;
	if (stacks->tree->failed)
		return fail_memory(err);
	return stacks->follows_trace ? 0 : function_set_finish(stacks->profile->functions, err);
}

bool wait_stacks_follow_trace(const struct wait_stacks *stacks)
{
	return stacks->follows_trace;
}

int wait_stacks_at(struct wait_stacks *stacks, const struct thread *thread, uint64_t time,
		   struct hind_error *err, struct kernel_visit *out)
{
	*out = (struct kernel_visit){ 0 };
	if (!stacks->follows_trace)
		return 0;

	struct thread_visits *visits = &stacks->threads[thread->index];
	if (!stacks->has_own_clocks)
		stacks->earliest = max_u64(stacks->earliest, time);
	while (stacks->pass && visits->latest.start < time && stack_pass_time(stacks->pass) <= time)
		TRY(step(stacks, err));
	forget_before(stacks, visits, time);

	struct kernel_visit visit = visits->first < visits->earlier.count
					    ? visits->earlier.items[visits->first]
					    : latest_of(stacks, visits);
	/* A software recorder's times are exact. */
	bool is_exact = stacks->recording->trace.is_translated || stacks->has_own_clocks;
	if (visit.thread && visit.start <= time &&
	    time - min_u64(time, visit.end) <= (is_exact ? 0 : CLOCK_SLACK_NS))
		*out = visit;
	return stacks->tree->failed ? fail_memory(err) : 0;
}

const struct kernel_visit *wait_stacks_recent(struct wait_stacks *stacks)
{
	stacks->keeps_recent = true;
	return stacks->recent;
}

const struct function *const *wait_stacks_name_sample(struct wait_stacks *stacks,
						      const struct item *item, size_t *count)
{
	return sample_paths_find(stacks->paths, item, count);
}

uint32_t wait_stacks_add(struct wait_stacks *stacks, const struct function *const *functions,
			 size_t count)
{
	uint32_t stack = NO_STACK;

	for (size_t left = has_room_for(stacks, count) ? count : 0; left; left--)
		stack = call_tree_child(stacks->tree, stack, functions[left - 1]);
	return stack;
}

size_t wait_stacks_read(const struct wait_stacks *stacks, uint32_t stack,
			const struct function **functions, size_t room)
{
	const struct call_node *nodes = stacks->tree->nodes.items;
	size_t count = 0;

	for (; stack != NO_STACK && count < room; stack = nodes[stack].parent)
		functions[count++] = nodes[stack].function;
	return count;
}
