#include "flow/idioms.h"
#include "stacks/stop_state.h"

static uint64_t time_of(const struct follower *follower, const struct span_end *ending)
{
	return trace_sample_time(&follower->recording->trace, ending->ticks);
}

static int see_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	(void)err;
	struct follower *follower = context;

	follower->had_gap = true;
	if (gap->thread == follower->request->thread) {
		follower->follows_gap = true;
		follower->last_given_id = 0;
	}
	return 0;
}

/* A sink that wants exits gets true addresses. */
static int ignore_exit(void *context, const struct user_exit *exit, struct hind_error *err)
{
	(void)context, (void)exit, (void)err;
	return 0;
}

static void ignore_exit_end(void *context, const struct thread *thread, uint64_t time, bool certain)
{
	(void)context, (void)thread, (void)time, (void)certain;
}

/* One span */

/* @stack, which may be NULL, is about to take @span. */
static bool switches_stacks(const struct stack *stack, const struct trail_summary *summary,
			    const struct balanced_span *span)
{
	size_t first = span > summary->spans.items ? span[-1].frames_end : 0;
	const struct frame *under = stack ? stack_top(stack) : NULL;
	uint32_t flags = span->frames_end > first
				 ? summary->frames.items[span->frames_end - 1].flags
				 : span->outer.flags | (under ? under->flags : 0);

	return (flags & FRAME_SWITCHED) && span->ending.kind >= END_BY_RETURN &&
	       span->ending.kind <= END_BY_GENERATED_JUMP;
}

/* A note does not say which of its frames has called setjmp. Whether the switch that @ending has
 * just made is a jump out of some calls that could have led to no other frame. */
static bool is_plain_unwinding(const struct follower *follower, const struct span_end *ending)
{
	const struct stitcher *stitcher = &follower->pass->stitcher;
	const struct frame *top = stack_top(follower->stack),
			   *frame = follower->stack->frames.items;

	if (!follower->window->note || ending->kind != END_BY_INDIRECT_JUMP ||
	    frame->id > follower->last_given_id || addr_starts_function(&ending->to) ||
	    top->start.instructions == follower->stack->now.instructions)
		return false;
	for (;
	     top->saved_ip != ending->to.ip && frame < top && frame->id <= follower->last_given_id;
	     frame++)
		if (frame_function(stitcher, frame) == frame_function(stitcher, top))
			return false;
	return true;
}

/* A return or a jump to where there is no code leaves the frames as they were, since they are what
 * explains it. True if the trace ended with such a branch, or with a call. */
static bool keep_frames_at_nowhere(struct span_end *ending)
{
	if (ending->to.mapping && ending->to.mapping->executable)
		return false;
	if (ending->kind == END_BY_RETURN || ending->kind == END_BY_INDIRECT_JUMP)
		ending->kind = END_PLAIN;
	if (ending->kind != END_BY_EVENT ||
	    (ending->to.ip && !(ending->flags & BRANCH_TRACE_END)) ||
	    (ending->flags &
	     (BRANCH_SYSCALL | BRANCH_INTERRUPT | BRANCH_ASYNC | BRANCH_CONDITIONAL)))
		return false;
	ending->flags &= ~BRANCH_RETURN;
	return true;
}

/* @stack has just taken @span, which was the first to show its thread if @is_new. */
static void follow_origin(struct follower *follower, const struct stack *stack,
			  const struct balanced_span *span, bool is_new)
{
	const struct thread *thread = span->thread, *parent = thread->parent;
	const struct code_addr *to = &span->ending.to;
	const struct frame *root = stack->frames.items;
	struct thread_origin *origin = &follower->origins[thread->index];
	struct thread_origin born = { .was_born = true,
				      .has_root = true,
				      .last_id_at_birth = follower->pass->stitcher.ids };
	bool enters = ending_enters_user_code(&follower->pass->stitcher, &span->ending);
	bool is_own = thread == follower->request->thread;

	if (is_new && follower->window->note) {
		*origin = born;
		origin->was_born = false;
		origin->has_root = follower->window->note->is_whole;
		follower->last_given_id = born.last_id_at_birth;
	} else if (enters && (addr_starts_program(to) ||
			      (thread->tid != thread->pid && stack->frames.count == 1 &&
			       code_follows_clone(to->mapping, to->ip)))) {
		*origin = born;
	} else if (is_new && parent && parent->pid != thread->pid && stack->frames.count > 1 &&
		   (enters ? to->range.function->forks
			   : follower->recording->trace.traces_kernel)) {
		*origin = follower->origins[parent->index];
		origin->last_id_at_birth = born.last_id_at_birth;
		if (is_own && !follower->had_gap)
			follower->last_given_id = born.last_id_at_birth;
	} else if (root->id > origin->last_id_at_birth && (root->flags & CALL_NO_CALL)) {
		origin->has_root = false;
	}
}

/* False when out of memory. */
static bool add_part(struct follower *follower, const struct chunk *chunk,
		     const struct balanced_span *span)
{
	struct thread_stop *stop = follower->stop;
	struct thread_part part = { .chunk = chunk,
				    .from = span->start.instructions,
				    .to = span->end.instructions,
				    .follows_gap = follower->follows_gap };

	follower->follows_gap = false;
	if (!vec_push(&stop->parts, part))
		return false;

	struct thread_part *last = vec_last(&stop->parts);
	if (stop->parts.count > 1 && last[-1].chunk == chunk && last[-1].to == part.from &&
	    !part.follows_gap) {
		last[-1].to = part.to;
		stop->parts.count--;
	}
	return true;
}

static void follow_position(struct follower *follower, const struct balanced_span *span)
{
	const struct span_end *ending = &span->ending;
	struct thread_stop *stop = follower->stop;

	if (span->ran) {
		follower->top = (struct stop_frame){ 0 };
		follower->is_at_zero = false;
		stop->kind = STOP_RUNNING;
		stop->time = max_u64(stop->time, span->end.time);
	}
	if (ending->kind == END_BY_GAP)
		stop->kind = STOP_AT_GAP;
	if (ending->kind != END_BY_EVENT)
		return;

	bool stays = ending_enters_kernel(ending) && !ending->to.ip;
	uint64_t from = follower->is_at_zero ? 0 : ending->from;
	follower->is_at_zero = !ending->to.ip && !(ending->flags & BRANCH_TRACE_END);
	follower->top =
		(struct stop_frame){ .ip = stays ? from : ending->to.ip, .place = AT_INSTRUCTION };
	stop->kind = !stays			      ? STOP_RUNNING
		     : ending->flags & BRANCH_SYSCALL ? STOP_IN_SYSCALL
						      : STOP_INTERRUPTED;
	stop->time = max_u64(stop->time, time_of(follower, ending));
	if (ending_enters_kernel(ending) &&
	    system_is_user_ip(follower->recording->system, ending->from) && stop->parts.count) {
		follower->user_exit.part_count = stop->parts.count;
		follower->user_exit.to = vec_last(&stop->parts)->to;
		follower->user_exit.is_at_zero = !from;
	}
}

/* Stitches @next, the cursor's next span. With @notes, it leads up to the stop. */
static int take_span(struct follower *follower, const struct queue_cursor *cursor,
		     struct balanced_span *next, bool notes, struct hind_error *err)
{
	const struct stitcher *stitcher = &follower->pass->stitcher;
	const struct chunk *chunk = cursor->chunk;
	bool is_own = next->thread == follower->request->thread;
	struct stack *stack = stitcher_find_stack(stitcher, next->thread, cursor->source.cpu);
	bool switches = is_own && switches_stacks(stack, cursor->decoded->summary, next);
	bool ends_nowhere = is_own && keep_frames_at_nowhere(&next->ending);
	struct balanced_span span = *next;
	bool is_new = !stack || stack->state == STACK_UNSEEN;

	TRY(stack_pass_step(follower->pass, err));
	if (!(stack = stitcher_find_stack(stitcher, span.thread, cursor->source.cpu)) ||
	    !stack->frames.count)
		return 0;
	if (ends_nowhere) {
		stack->state = STACK_IN_KERNEL;
		stack->stopped_at = stack->resumes_at = span.ending.to.ip;
	}
	if (!notes || span.start.time < follower->window->start_time)
		return 0;

	follow_origin(follower, stack, &span, is_new);
	if (!is_own)
		return 0;
	follower->stack = stack;
	switches = switches && !is_plain_unwinding(follower, &span.ending);
	follower->stop->has_switched |= switches;
	if (switches && follower->window->note)
		follower->last_given_id = 0;
	if (span.ran && !add_part(follower, chunk, &span))
		return fail_memory(err);
	follow_position(follower, &span);
	return 0;
}

static bool is_past_stop(const struct follower *follower, const struct balanced_span *span)
{
	const struct stop_request *request = follower->request;
	bool is_own = span->thread == request->thread;

	if (request->before_handler)
		return is_own &&
		       ending_enters_user_code(&follower->pass->stitcher, &span->ending) &&
		       time_of(follower, &span->ending) > request->time;
	uint64_t reached = stack_pass_time(follower->pass);
	return (is_own && !span->counted) ||
	       reached - min_u64(reached, CLOCK_SLACK_NS) > request->time;
}

static bool is_in_handler(const struct follower *follower, const struct stack *stack)
{
	if (follower->handler.depth >= stack->frames.count)
		return false;

	const struct frame *frame = &stack->frames.items[follower->handler.depth];
	/* With the kernel traced, a later fault at the same place has just such a frame. */
	bool is_later = follower->recording->trace.traces_kernel && stack == follower->stack &&
			frame->start.instructions > follower->handler.last_seen;
	return (frame->flags & (FRAME_SIGNAL | FRAME_KERNEL)) &&
	       frame->saved_ip == follower->handler.resume_ip && !is_later;
}

/* Up to the stop, or else to the end. */
static int take_spans(struct follower *follower, bool stops, struct hind_error *err)
{
	struct queue_cursor *cursor;
	int more;

	while ((more = pass_next_cursor(follower->pass, err, &cursor)) > 0) {
		const struct trail_summary *summary = cursor->decoded->summary;
		struct balanced_span *span = &summary->spans.items[cursor->next_span];
		if (stops && (follower->stopped_early = is_past_stop(follower, span)))
			return 0;
		bool was_in_handler = !stops && is_in_handler(follower, follower->stack);
		TRY(take_span(follower, cursor, span, stops, err));
		if (was_in_handler)
			follower->handler.last_seen = follower->stack->now.instructions;
	}
	return more;
}

/* At the end of the pass. */
static bool has_gone_on(const struct follower *follower)
{
	/* A thread that is killed is traced to about the end of its block. */
	enum { MOST_LAST_INSTRUCTIONS = 64 };
	const struct stack *own = follower->stack;

	/* A goroutine can take the call that its handler made to another thread. */
	vec_for_each(stack, &follower->pass->stitcher.stacks)
		if ((*stack == own ||
		     (follower->stop->has_switched && (*stack)->thread->pid == own->thread->pid)) &&
		    is_in_handler(follower, *stack))
			return false;
	return own->frames.count != follower->handler.depth ||
	       own->now.instructions - follower->handler.last_seen > MOST_LAST_INSTRUCTIONS;
}

static int keep_stop(struct follower *follower, struct hind_error *err)
{
	struct thread_stop *stop = follower->stop;
	if (!stop->parts.count || !follower->stack->frames.count)
		return 0;

	const frame_list *frames = &follower->stack->frames;
	size_t count =
		follower->request->in_user_mode ? follower_leave_kernel(follower) : frames->count;
	if (!follower_keep_frames(follower, count))
		return fail_memory(err);
	if (!follower->request->before_handler || !follower->stopped_early)
		return 0;

	follower->handler.depth = count;
	follower->handler.last_seen = follower->stack->now.instructions;
	follower->handler.resume_ip = count < frames->count ? frames->items[count].return_ip
							    : follower->stack->resumes_at;
	TRY(take_spans(follower, false, err));
	stop->never_goes_on = !has_gone_on(follower);
	return 0;
}

/* The passes */

/* The note says what later returns would. */
static int give_note(const struct follower *follower, struct hind_error *err)
{
	const struct stack_note *note = follower->window->note;
	const struct profile *profile = &follower->stop->profile;
	struct hints *hints = profile->session->hints;
	struct space space =
		space_at(follower, trace_time(&follower->recording->trace, note->rest.time));
	caller_list none = { 0 };

	hints->failed |= !hints_ask(hints, 0, 0, &none);
	vec_for_each(ip, &note->returns) {
		struct function_range range =
			function_range_at(profile->functions, space_find(&space, *ip - 1), *ip - 1);
		hints_tell(hints, 0, (struct caller){ .ip = *ip, .function = range.function });
	}
	hints_complete(hints);
	return hints->failed ? fail_memory(err) : 0;
}

static bool may_need_hindsight(const struct follower *follower)
{
	const struct thread_stop *stop = follower->stop;
	bool may_learn_callers =
		follower->stopped_early || follower->recording->trace.traces_kernel;

	return follower->window->is_whole && stop->frames.count &&
	       (stop->has_switched || follower->had_gap ||
		(!stop->is_complete && may_learn_callers));
}

static void follower_free(struct follower *follower)
{
	stack_pass_close(follower->pass);
	free(follower->origins);
}

/* 1 if it @is_first, and a second pass would be better. */
static int run_pass(struct follower start, bool is_first, struct hind_error *err)
{
	AUTO(follower_free) struct follower follower = start;
	const struct stop_request *request = follower.request;
	struct thread_stop *stop = follower.stop;
	/* The second range keeps the rest of the trace in the pass. */
	struct range times[] = { { .last = request->time },
				 { .first = END_OF_TIME, .last = END_OF_TIME } };
	bool cuts = !request->before_handler && request->time != END_OF_TIME;
	struct filter filter = { .times.ranges = { .items = times, .count = cuts ? 2 : 0 } };
	struct pass_options options = { .filter = &filter,
					.skips = SKIPS_ALL,
					.progress = request->progress };
	struct call_sink sink = { .gap = see_gap,
				  .exit = ignore_exit,
				  .exit_end = ignore_exit_end,
				  .context = &follower };

	stop->frames.count = stop->parts.count = stop->time = 0;
	follower.origins = calloc(system_thread_count(follower.recording->system) + 1,
				  sizeof(*follower.origins));
	if (!follower.origins)
		return fail_memory(err);
	TRY(stack_pass_open(follower.recording, &options, &sink, &stop->profile, err,
			    &follower.pass));
	int status = take_spans(&follower, true, err);
	status = status ? status : keep_stop(&follower, err);
	bool goes_on = !status && is_first && may_need_hindsight(&follower);
	while (goes_on && (status = stack_pass_step(follower.pass, err)) > 0)
		continue;
	/* Its workers use the filter and the sink. */
	stack_pass_close(follower.pass);
	follower.pass = NULL;
	return status ? status : goes_on && profile_needs_second_pass(&stop->profile);
}

int stop_follow(const struct recording *recording, const struct stop_request *request,
		const struct stop_window *window, struct hind_error *err, struct thread_stop *stop)
{
	struct recording part = *recording;
	struct follower follower = {
		.recording = &part, .request = request, .window = window, .stop = stop
	};

	part.chunks = stop->chunks;
	TRY(profile_init(&stop->profile, err));
	if (window->note)
		TRY(give_note(&follower, err));
	int again = run_pass(follower, true, err);
	return again > 0 ? run_pass(follower, false, err) : again;
}

void stop_free(struct thread_stop *stop)
{
	vec_free(&stop->frames);
	vec_free(&stop->parts);
	vec_free(&stop->chunks);
	profile_free(&stop->profile);
	*stop = (struct thread_stop){ 0 };
}
