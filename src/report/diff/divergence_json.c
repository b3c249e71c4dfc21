#include "report/diff/divergence_points.h"
#include "report/diff/divergence_report.h"
#include "report/diff/report.h"
#include "report/stack_json.h"

static const char *const outcomes[] = {
	[OUTCOME_SAME] = "same", [OUTCOME_UNKNOWN] = "unknown", [OUTCOME_PARTED] = "parted"
};

static struct shown_frame frame_of(struct code_place at, const struct named_place *named,
				   size_t index)
{
	return (struct shown_frame){
		.function = place_function_name(named, index),
		.dso = named->function->dso,
		.source = place_line(named, index),
		.offset = datum_if(at.mapping, at.mapping ? mapping_offset(at.mapping, at.ip) : 0),
		.is_inlined = index + 1 < named->source_count
	};
}

static void add_point(struct json *json, const struct divergence *divergence,
		      struct code_place point)
{
	struct named_place named;

	if (!point.ip)
		return;
	name_place(divergence->functions, point, &named);
	struct shown_frame frame = frame_of(point, &named, 0);
	json_frame_place(json, &frame);
}

static void add_step(struct json *json, const struct divergence *divergence,
		     const struct thread_divergence *thread, int side)
{
	static const char *const kinds[] = { [STEP_END] = "end",
					     [STEP_BRANCH] = "branch",
					     [STEP_ENTRY] = "entry",
					     [STEP_SIGNAL] = "signal",
					     [STEP_GAP] = "gap" };
	const struct flow_step *step = &thread->steps[side];
	const struct trace_traits *trace = &divergence_recording(divergence, side)->trace;
	const char *key = side == SIDE_A ? "next_a" : "next_b";

	if (!thread->pair.threads[side]) {
		json_string(json, key, NULL);
		return;
	}
	json_open(json, key, '{');
	json_string(json, "kind", kinds[step->kind]);
	if (step->kind == STEP_BRANCH)
		json_flag(json, "taken", step->is_taken);
	add_point(json, divergence, point_of_step(step));
	json_id(json, "tid", thread->pair.threads[side]->tid);
	if (!trace->timeless)
		json_number(json, "time_ns", trace_time(trace, step->ticks));
	json_close(json, '}');
}

static void add_thread(struct json *json, const struct divergence *divergence,
		       const struct thread_divergence *thread)
{
	json_string(json, "outcome", outcomes[thread->outcome]);
	json_number(json, "branches",
		    thread->outcome == OUTCOME_SAME ? divergence->branches : thread->branches);
	if (thread->outcome == OUTCOME_SAME)
		return;
	add_point(json, divergence, thread->last.from);
	for (int side = 0; side < SIDES; side++)
		add_step(json, divergence, thread, side);
}

static void add_side(struct json *json, const struct divergence *divergence, int side)
{
	const struct recording *recording = divergence_recording(divergence, side);
	const struct call *call = &divergence->calls[side];

	json_open(json, side == SIDE_A ? "a" : "b", '{');
	json_string(json, "name", recording->name);
	if (divergence->function) {
		json_string(json, "function", divergence->function->name);
		json_id(json, "tid", call->thread->tid);
		json_number(json, "instructions", call->spent.instructions);
	}
	if (divergence->function && !recording->trace.timeless) {
		json_number(json, "start_ns", call->start.time);
		json_number(json, "ns", latency_of(&call->spent));
	}
	json_close(json, '}');
}

static void add_stack(struct json *json, const struct divergence *divergence)
{
	json_open_block(json, "stack", '[');
	vec_for_each(entry, &divergence->stack.entries) {
		struct named_place named;
		size_t frames = name_stack_entry(divergence, entry, &named);
		for (size_t i = 0; i < frames; i++) {
			struct shown_frame frame = frame_of(entry->at, &named, i);
			json_stack_frame(json, &frame);
		}
	}
	json_close(json, ']');
}

int report_divergence_as_json(const struct divergence *divergence, struct output *output,
			      struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text, .spaced = true };

	json_open_block(&json, NULL, '{');
	json_number(&json, "version", DIFF_SCHEMA_VERSION);
	add_side(&json, divergence, SIDE_A);
	add_side(&json, divergence, SIDE_B);
	add_thread(&json, divergence, divergence->threads.items);
	add_stack(&json, divergence);
	json_open_block(&json, "other_threads", '[');
	vec_for_each(thread, &divergence->threads) {
		if (thread == divergence->threads.items || thread->outcome == OUTCOME_SAME)
			continue;
		json_open(&json, NULL, '{');
		add_thread(&json, divergence, thread);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_number(&json, "skipped_signals", divergence->skipped_signals);
	json_flag(&json, "changed_code", divergence->first_changed.ip);
	json_close(&json, '}');
	text_char(&text, '\n');
	return output_flush(output, &text, err);
}
