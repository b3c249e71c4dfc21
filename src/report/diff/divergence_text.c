#include <inttypes.h>

#include "base/escape.h"
#include "report/diff/divergence_points.h"
#include "report/diff/divergence_report.h"
#include "report/units.h"

enum { MOST_OTHER_THREADS = 10, MOST_FRAMES = 100 };

/* As in "parse at /src/app.c:12", or without lines "parse+0x1f (app)". */
static void add_frame(struct text *text, const struct named_place *point, size_t index)
{
	const struct source_frame *frame = place_line(point, index);

	text_name(text, place_function_name(point, index), 0);
	if (frame) {
		text_string(text, " at ");
		text_name(text, frame->file, 0);
		text_printf(text, ":%u", frame->line);
		return;
	}
	if (point->into)
		text_printf(text, "+0x%" PRIx64, point->into);
	text_string(text, " (");
	text_name(text, point->function->dso, 0);
	text_char(text, ')');
}

static void add_point(struct text *text, const struct divergence *divergence,
		      struct code_place point)
{
	struct named_place named;

	name_place(divergence->functions, point, &named);
	add_frame(text, &named, 0);
}

static void add_time(struct text *text, const struct recording *recording, uint64_t time)
{
	if (recording->trace.timeless)
		return;
	text_string(text, " at ");
	text_decimal(text, time, 9);
}

static void add_call(struct text *text, const struct divergence *divergence, int side)
{
	const struct call *call = &divergence->calls[side];
	const struct recording *recording = divergence_recording(divergence, side);

	text_string(text, side == SIDE_A		      ? "a typical call of "
			  : divergence->ranks_by_instructions ? "the largest call of "
							      : "the slowest call of ");
	text_name(text, divergence->function->name, 0);
	text_printf(text, ", in thread %d", call->thread->tid);
	add_time(text, recording, call->start.time);
	text_string(text, ": ");
	text_grouped(text, call->spent.instructions, 0);
	text_string(text, " instructions");
	if (!recording->trace.timeless) {
		text_string(text, ", ");
		text_duration(text, latency_of(&call->spent), 0);
	}
	if (call->spent.paused.off_cpu) {
		text_string(text, ", of which ");
		text_duration(text, call->spent.paused.off_cpu, 0);
		text_string(text, " off the processor");
	}
}

static void add_sides(struct text *text, const struct divergence *divergence)
{
	for (int side = 0; side < SIDES; side++) {
		text_string(text, side == SIDE_A ? "A: " : "B: ");
		if (divergence->function)
			add_call(text, divergence, side);
		else
			text_name(text, divergence->traces[side].recording->name, 0);
		text_char(text, '\n');
	}
	text_char(text, '\n');
}

static const char *verb_of(const struct flow_step *step)
{
	if (step->kind != STEP_BRANCH) {
		static const char *const verbs[] = {
			[STEP_END] = "ends after ",
			[STEP_ENTRY] = "goes on in ",
			[STEP_SIGNAL] = "does not come back from a signal, which goes to ",
			[STEP_GAP] = "lacks some trace after ",
		};
		return verbs[step->kind];
	}
	if (step->class == INSN_CONDITIONAL)
		return step->is_taken ? "takes the branch, to "
				      : "does not take the branch, and goes on to ";
	if (step->class == INSN_CALL || step->class == INSN_INDIRECT_CALL)
		return "calls ";
	return step->class == INSN_RETURN ? "returns to " : "jumps to ";
}

static void add_step(struct text *text, const struct divergence *divergence,
		     const struct thread_divergence *thread, int side)
{
	const struct flow_step *step = &thread->steps[side];
	const struct recording *recording = divergence_recording(divergence, side);

	text_string(text, side == SIDE_A ? "  A " : "  B ");
	if (!thread->pair.threads[side]) {
		text_string(text, "has no such thread\n");
		return;
	}
	if (step->kind == STEP_BRANCH && !parts_at_branch(thread)) {
		text_string(text, "goes on to ");
		add_point(text, divergence, step->from);
	} else {
		text_string(text, verb_of(step));
		if (point_of_step(step).ip)
			add_point(text, divergence, point_of_step(step));
		else
			text_string(text, step->kind == STEP_BRANCH ? "code that is not traced"
								    : "its start");
	}
	text_printf(text, ", in thread %d", thread->pair.threads[side]->tid);
	add_time(text, recording, trace_time(&recording->trace, step->ticks));
	text_char(text, '\n');
}

static void add_verdict(struct text *text, const struct divergence *divergence,
			const struct thread_divergence *thread)
{
	text_string(text, thread->outcome == OUTCOME_PARTED ? "They part after "
							    : "They are the same for ");
	text_count(text, thread->branches, "branch", "branches");
	if (thread->last.from.ip) {
		text_string(text, parts_at_branch(thread) ? ", in " : ", the last of which is in ");
		add_point(text, divergence, thread->last.from);
	}
	text_char(text, '\n');
}

static void add_stack(struct text *text, const struct divergence *divergence)
{
	size_t count = divergence->stack.entries.count;

	if (count)
		text_printf(text, "\nThe stack there, in %c\n",
			    divergence->threads.items->shown_side == SIDE_A ? 'A' : 'B');
	for (size_t depth = 0; depth < min_u64(count, MOST_FRAMES); depth++) {
		const struct stack_entry *entry = &divergence->stack.entries.items[depth];
		struct named_place named;
		size_t frames = name_stack_entry(divergence, entry, &named);
		for (size_t i = 0; i < frames; i++) {
			text_string(text, "  ");
			add_frame(text, &named, i);
			text_string(text, i + 1 < frames ? " (inlined)\n" : "\n");
		}
	}
	if (count > MOST_FRAMES)
		text_printf(text, "  and %zu more, which --json has\n", count - MOST_FRAMES);
}

static void add_other_threads(struct text *text, const struct divergence *divergence)
{
	size_t count = 0;

	vec_for_each(thread, &divergence->threads) {
		if (thread->outcome == OUTCOME_SAME || !count++ || count > 1 + MOST_OTHER_THREADS)
			continue;
		text_string(text, count == 2 ? "\nOther threads\n" : "");
		const struct thread *a = thread->pair.threads[SIDE_A],
				    *b = thread->pair.threads[SIDE_B];
		if (!a || !b) {
			text_printf(text, "  %d: Only %s has it\n", (a ? a : b)->tid,
				    a ? "A" : "B");
			continue;
		}
		text_printf(text, "  %d and %d: ", a->tid, b->tid);
		text_string(text,
			    thread->outcome == OUTCOME_UNKNOWN ? "Some trace is missing. " : "");
		add_verdict(text, divergence, thread);
	}
	if (count > 1 + MOST_OTHER_THREADS)
		text_printf(text, "  and %zu more, which --json has\n",
			    count - 1 - MOST_OTHER_THREADS);
}

static void add_notes(struct text *text, const struct divergence *divergence)
{
	const struct compared_code *choice = &divergence->places.choice;
	bool is_same = divergence->threads.items->outcome == OUTCOME_SAME;
	size_t start = text->size;

	text_char(text, '\n');
	if (is_same && !choice->libraries && !choice->dsos)
		text_string(text,
			    "What libraries did inside a call is left out; --libraries compares "
			    "that too.\n");
	if (divergence->places.skips_static_libc)
		text_string(text,
			    "The program is static, so its code without source lines is taken "
			    "for libraries.\n");
	if (divergence->first_changed.ip) {
		struct named_place named;
		name_place(divergence->functions, divergence->first_changed, &named);
		text_string(
			text,
			"Only calls and returns are compared in functions that differ between the builds, such as ");
		text_name(text, named.function->name, 0);
		text_string(text, ".\n");
	}
	if (divergence->skipped_signals)
		text_printf(text,
			    "Signals came at different points, so %" PRIu64
			    " run%s of handlers %s left out.\n",
			    divergence->skipped_signals, plural(divergence->skipped_signals),
			    divergence->skipped_signals == 1 ? "is" : "are");
	text->size -= text->size == start + 1;
}

int report_divergence(const struct divergence *divergence, struct output *output,
		      struct hind_error *err)
{
	const struct thread_divergence *first = divergence->threads.items;
	AUTO_TEXT struct text text = { 0 };

	add_sides(&text, divergence);
	if (first->outcome == OUTCOME_SAME) {
		text_string(&text, "They go the same way throughout, for ");
		text_count(&text, divergence->branches, "branch", "branches");
		if (divergence->threads.count > 1)
			text_printf(&text, " in %zu threads", divergence->threads.count);
		text_string(&text, ".\n");
	} else {
		add_verdict(&text, divergence, first);
		for (int side = 0; side < SIDES; side++)
			add_step(&text, divergence, first, side);
		add_stack(&text, divergence);
		add_other_threads(&text, divergence);
	}
	add_notes(&text, divergence);
	return output_flush(output, &text, err);
}
