#include "report/waits/chain.h"

#include "base/escape.h"
#include "profile/waits/roles.h"
#include "report/stack_json.h"
#include "report/units.h"

enum { LINE_WIDTH = 100, MOST_FRAMES_SHOWN = 24, MOST_KERNEL_FRAMES_SHOWN = 3, STEP_IN = 4 };
/* A delay by the recorder or the scheduler is mentioned if it adds over one part in so many. */
enum { NOTABLE_OVERHEAD = 10 };

static const char *comm_of(const struct wait_names *names, const struct thread *thread,
			   uint64_t time)
{
	uint64_t until;
	return system_comm(names->recording->system, thread, time, &until);
}

void text_thread(struct text *text, const struct wait_names *names, const struct thread *thread,
		 uint64_t time)
{
	text_name(text, comm_of(names, thread, time), 0);
	text_printf(text, " %d", thread->tid);
}

void text_wait_reason(struct text *text, const struct wait *wait)
{
	const char *reason = wait_reason_name(wait->reason);

	text_string(text, reason);
	if (wait->system_call && strcmp(wait->system_call, reason) != 0)
		text_printf(text, " (%s)", wait->system_call);
}

static const struct way_of_ending {
	unsigned flag;
	const char *name, *words;
} ways_of_ending[] = {
	{ HIND_WAIT_UNFINISHED, "unfinished", "never ended" },
	{ HIND_WAIT_TIMED_OUT, "timeout", "timed out" },
	{ HIND_WAIT_ENDED_BY_INTERRUPT, "interrupt", "woken by an interrupt" },
	{ 0, "unknown", "no known waker" },
};

static const struct way_of_ending *way_of_ending(unsigned flags)
{
	const struct way_of_ending *way = ways_of_ending;
	while (way->flag && !(way->flag & flags))
		way++;
	return way;
}

void text_wait_ending(struct text *text, const struct wait_names *names,
		      const struct wake_up *waker, unsigned flags, bool has_other_threads)
{
	if (!waker->thread) {
		text_string(text, way_of_ending(flags)->words);
		return;
	}
	text_string(text, "woken by ");
	text_thread(text, names, waker->thread, waker->time);
	text_string(text, has_other_threads ? " and others" : "");
	text_string(text, waker->evidence == HIND_WAKER_GUESSED ? " (a guess)" : "");
}

/* Every switch and every wake-up has these innermost. */
static bool is_scheduler(const struct function *function)
{
	return function_is_in_kernel(function) &&
	       (strstr(function->name, "sched") || strstr(function->name, "wake_up") ||
		strstr(function->name, "wake_function"));
}

void text_stack(struct text *text, const struct wait_names *names, uint32_t stack, int indent)
{
	const struct call_node *nodes = names->stacks->nodes.items;
	size_t shown = 0, in_kernel = 0, line = text->size;
	if (stack == NO_STACK)
		return;

	while (nodes[stack].parent != NO_STACK && is_scheduler(nodes[stack].function))
		stack = nodes[stack].parent;
	text_repeat(text, ' ', indent);
	text_string(text, "in ");
	for (; stack != NO_STACK && shown <= MOST_FRAMES_SHOWN; stack = nodes[stack].parent) {
		const struct function *function = nodes[stack].function;
		in_kernel = function_is_in_kernel(function) ? in_kernel + 1 : 0;
		if (in_kernel > MOST_KERNEL_FRAMES_SHOWN + 1)
			continue;
		bool is_cut = in_kernel > MOST_KERNEL_FRAMES_SHOWN || shown == MOST_FRAMES_SHOWN;
		const char *name = is_cut ? "..." : function_label(function);
		if (shown && text->size - line + strlen(" < ") + strlen(name) > LINE_WIDTH) {
			text_char(text, '\n');
			line = text->size;
			text_repeat(text, ' ', indent + strlen("in"));
		}
		text_string(text, shown++ ? " < " : "");
		text_name(text, name, 0);
	}
	text_char(text, '\n');
}

static void text_filters(struct text *text, const struct thread *thread, uint64_t from, uint64_t to)
{
	text_printf(text, "--tid %d --time ", thread->tid);
	text_time_range(text, from, to);
}

static void text_meanwhile(struct text *text, const struct wait_link *link, int indent)
{
	if (link->state <= MEANWHILE_BRIEF)
		return;
	text_repeat(text, ' ', indent);
	if (link->state == MEANWHILE_UNRECORDED) {
		text_string(text, "What it ran meanwhile is not in the recording.\n");
		return;
	}
	text_string(text, link->state == MEANWHILE_TOO_LONG
				  ? "For its calls meanwhile: report --tree "
				  : "Its calls meanwhile, in ");
	text_filters(text, link->wait.waker.thread, link->from, link->to);
	text_string(text, link->paths.count ? ":\n" : "\n");

	vec_for_each(path, &link->paths) {
		text_repeat(text, ' ', indent + STEP_IN);
		if (link->state == MEANWHILE_TRACED) {
			text_duration(text, path->total.amount, 7);
		} else {
			text_grouped(text, path->total.count, 5);
			text_string(text, " samples");
		}
		text_percent(text, path->total.amount, link->whole.amount, 9);
		text_repeat(text, ' ', 2 + 2 * (size_t)path->depth);
		text_name(text, function_label(path->function), 0);
		text_char(text, '\n');
	}
	if (link->recorder_time > link->whole.amount / NOTABLE_OVERHEAD) {
		text_repeat(text, ' ', indent + STEP_IN);
		text_string(text, "The recorder took another ");
		text_duration(text, link->recorder_time, 0);
		text_string(text, ".\n");
	}
}

static void text_link(struct text *text, const struct wait_names *names,
		      const struct wait_link *link, int indent)
{
	const struct wait *wait = &link->wait;
	uint64_t asleep = min_u64(wait->waker.real_time - wait->real_start, wait_length(wait));

	if (!wait->waker.thread)
		return;
	text_repeat(text, ' ', indent);
	text_string(text, "It was ");
	text_wait_ending(text, names, &wait->waker, wait->flags, false);
	text_string(text, " after ");
	text_duration(text, asleep, 0);
	if (wait_length(wait) - asleep > asleep / NOTABLE_OVERHEAD) {
		text_string(text, ", and ran ");
		text_duration(text, wait_length(wait) - asleep, 0);
		text_string(text, " later");
	}
	text_char(text, '\n');
	text_stack(text, names, wait->waker.stack, indent + STEP_IN);
	text_meanwhile(text, link, indent);
}

void text_wait_chain(struct text *text, const struct wait_names *names, const wait_chain *chain,
		     int indent)
{
	size_t passed_over = 0;
	bool has_guess = false;

	vec_for_each(link, chain) {
		const struct wait *wait = &link->wait;
		if (wait_link_only_hands_on(chain, link)) {
			passed_over++;
			has_guess |= wait->waker.evidence == HIND_WAKER_GUESSED;
			continue;
		}
		if (passed_over) {
			text_repeat(text, ' ', indent);
			text_printf(
				text,
				"That thread had waited its turn; %zu earlier hand-over%s%s to ",
				passed_over, passed_over == 1 ? " leads" : "s lead",
				has_guess ? ", by a guess," : "");
			text_thread(text, names, wait->thread, wait->start);
			text_string(text, ".\n");
		}
		passed_over = 0;
		has_guess = false;

		text_repeat(text, ' ', indent);
		text_thread(text, names, wait->thread, wait->start);
		text_string(text, link > chain->items ? " was itself " : " was ");
		text_string(text, wait_is_blocked(wait) ? "blocked for " : "pre-empted for ");
		text_string(text, wait->flags & HIND_WAIT_ESTIMATED ? "at most " : "");
		text_duration(text, link->overlap, 0);
		if (link == chain->items) {
			text_string(text, ", in ");
			text_filters(text, wait->thread, wait->start, wait->end);
		} else if (wait_is_blocked(wait)) {
			text_string(text, " of that time: ");
			text_wait_reason(text, wait);
		} else {
			text_string(text, " of that time");
		}
		text_char(text, '\n');
		if (link > chain->items)
			text_stack(text, names, wait->stack, indent + STEP_IN);
		text_link(text, names, link, indent);
	}
}

static void json_thread(struct json *json, const struct wait_names *names,
			const struct thread *thread, uint64_t time)
{
	json_id(json, "pid", thread->pid);
	json_id(json, "tid", thread->tid);
	json_string(json, "comm", comm_of(names, thread, time));
}

void json_stack(struct json *json, const struct wait_names *names, uint32_t stack)
{
	json_open_block(json, "stack", '[');
	for (; stack != NO_STACK; stack = names->stacks->nodes.items[stack].parent) {
		const struct function *function = names->stacks->nodes.items[stack].function;
		json_stack_frame(json, &(struct shown_frame){ .function = function->name,
							      .dso = function->dso });
	}
	json_close(json, ']');
}

void json_wait_ending(struct json *json, const struct wait_names *names,
		      const struct wake_up *waker, unsigned flags)
{
	static const char *const evidence[] = { [HIND_WAKER_RECORDED] = "recorded",
						[HIND_WAKER_INFERRED] = "inferred",
						[HIND_WAKER_GUESSED] = "guess" };

	json_string(json, "ended_by", waker->thread ? "thread" : way_of_ending(flags)->name);
	if (!waker->thread) {
		json_string(json, "waker", NULL);
		return;
	}
	json_open(json, "waker", '{');
	json_thread(json, names, waker->thread, waker->time);
	json_string(json, "evidence", evidence[waker->evidence]);
	json_stack(json, names, waker->stack);
	json_close(json, '}');
}

static void json_meanwhile(struct json *json, const struct wait_link *link)
{
	bool is_traced = link->state == MEANWHILE_TRACED;

	json_open_block(json, "meanwhile", '{');
	json_number(json, "start_ns", link->from);
	json_number(json, "end_ns", link->to);
	if (link->state >= MEANWHILE_TRACED) {
		json_number(json, "recorder_ns", link->recorder_time);
		json_open_block(json, "paths", '[');
		vec_for_each(path, &link->paths) {
			json_open(json, NULL, '{');
			json_number(json, "depth", path->depth + 1);
			json_string(json, "function", path->function->name);
			json_string(json, "dso", path->function->dso);
			json_number(json, is_traced ? "total_ns" : "total_period",
				    path->total.amount);
			json_number(json, is_traced ? "total_instructions" : "total_samples",
				    path->total.count);
			json_number(json, is_traced ? "self_instructions" : "self_samples",
				    path->self.count);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
	json_close(json, '}');
}

void json_wait_chain(struct json *json, const char *key, const struct wait_names *names,
		     const wait_chain *chain)
{
	json_open_block(json, key, '[');
	vec_for_each(link, chain) {
		const struct wait *wait = &link->wait;
		json_open_block(json, NULL, '{');
		json_thread(json, names, wait->thread, wait->start);
		json_string(json, "reason", wait_reason_name(wait->reason));
		json_string(json, "system_call", wait->system_call);
		if (wait->address)
			json_hex(json, "address", wait->address);
		json_number(json, "start_ns", wait->start);
		json_number(json, "end_ns", wait->end);
		json_number(json, "overlap_ns", link->overlap);
		json_flag(json, "estimated", wait->flags & HIND_WAIT_ESTIMATED);
		json_stack(json, names, wait->stack);
		if (wait->waker.time)
			json_number(json, "wake_ns", wait->waker.time);
		if (wait_is_blocked(wait))
			json_wait_ending(json, names, &wait->waker, wait->flags);
		if (link->state > MEANWHILE_BRIEF)
			json_meanwhile(json, link);
		json_close(json, '}');
	}
	json_close(json, ']');
}
