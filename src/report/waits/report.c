#include "report/waits/report.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/options.h"
#include "report/units.h"
#include "report/waits/chain.h"

enum { JSON_VERSION = 1, MOST_ENDINGS_SHOWN = 4, INDENT = 4 };

/* Only for sorting. */
static const struct column place_columns[] = {
	{ .name = "total_ns", .type = DATUM_DURATION },
	{ .name = "max_ns", .type = DATUM_DURATION },
	{ .name = "waits", .type = DATUM_UNSIGNED },
	{ .name = "reason", .type = DATUM_TEXT },
	{ .name = "place", .type = DATUM_UNSIGNED, .is_optional = true },
	{ 0 },
};

enum { PLACE_NUMBER_COLUMN = 4 };

static const struct column thread_columns[] = {
	{ .name = "pid", .type = DATUM_SIGNED },
	{ .name = "blocked_ns", .title = "blocked", .type = DATUM_DURATION },
	{ .name = "blocked_waits", .title = "times", .type = DATUM_UNSIGNED },
	{ .name = "tid", .title = "--tid", .type = DATUM_SIGNED },
	{ .name = "comm", .title = "thread", .type = DATUM_TEXT },
	{ .name = "preempted_ns",
	  .title = "pre-empted",
	  .type = DATUM_DURATION,
	  .is_optional = true },
	{ .name = "preemptions", .title = "times", .type = DATUM_UNSIGNED, .is_optional = true },
	{ 0 },
};

int report_waits_check(const struct report_style *style, struct hind_error *err)
{
	return grid_check_keys(place_columns, style->sort, err);
}

static bool is_wanted(const struct wait_profile *profile, const struct wait_place *place,
		      const struct report_style *style)
{
	const struct call_node *nodes = profile->stacks.nodes.items;
	bool has_frame = !style->functions && !style->dsos;

	for (uint32_t stack = place->longest.stack; stack != NO_STACK; stack = nodes[stack].parent)
		has_frame |= function_choice_has(style->functions, nodes[stack].function) &&
			     (!style->dsos || is_listed(style->dsos, nodes[stack].function->dso));
	return has_frame &&
	       100 * (double)place->sum.time >= style->min_percent * (double)profile->blocked.time;
}

int report_waits_choose(struct wait_profile *profile, const struct report_style *style,
			struct hind_error *err)
{
	AUTO(grid_free)
	struct grid grid = { .columns = place_columns, .has_optional_columns = true };
	AUTO_FREE struct wait_place *chosen = calloc(profile->places.count + 1, sizeof(*chosen));
	if (!chosen)
		return fail_memory(err);

	vec_for_each(place, &profile->places) {
		const struct datum row[] = { datum_number(place->sum.time),
					     datum_number(place->longest_length),
					     datum_number(place->sum.count),
					     datum_string(wait_reason_name(place->longest.reason)),
					     datum_number(place - profile->places.items) };
		if (is_wanted(profile, place, style))
			TRY(grid_add_row(&grid, row, err));
		else
			wait_place_free(place);
	}
	TRY(report_sort(&grid, "total_ns", style, err));
	for (size_t i = 0; i < grid.rows.count; i++)
		chosen[i] = profile->places
				    .items[grid.rows.items[i].values[PLACE_NUMBER_COLUMN].number];
	profile->places.count = 0;
	for (size_t i = 0; i < grid.rows.count; i++)
		profile->places.items[profile->places.count++] = chosen[i];
	return 0;
}

void report_waits_warnings(const struct wait_profile *profile, struct text *lines)
{
	const struct wait_sources *sources = &profile->sources;

	if (profile->estimated.count && sources->has_system_calls && !sources->has_switches &&
	    !sources->has_own_clocks)
		text_string(
			lines,
			"without context switches, a wait is any long system call that can block, "
			"and pre-emptions do not show\n");
	else if (profile->estimated.count && sources->has_switches)
		text_printf(
			lines,
			"some switches back to a thread were not recorded, so %" PRIu64
			" of the waits may have been shorter than is shown; record with --switch-events\n",
			profile->estimated.count);
	if (sources->open_preemptions)
		text_printf(
			lines,
			"pre-emptions that are left out, since their ends were not recorded: %" PRIu64
			"\n",
			sources->open_preemptions);
	if (profile->stacks_left_out)
		text_string(
			lines,
			"there was no room for every stack, so some waits are listed by thread\n");
}

static void text_sum(struct text *text, struct wait_sum sum)
{
	text_grouped(text, sum.count, 0);
	text_string(text, sum.count == 1 ? " time for " : " times for ");
	text_duration(text, sum.time, 0);
}

static const char *words_on_wakers(const struct recording *recording,
				   const struct wait_sources *sources)
{
	if (sources->has_own_clocks)
		return "Wakers are inferred from the system calls. Each emulated thread has its own clock, on "
		       "which\ncode takes the time of its instructions, and is never pre-empted.";
	if (sources->has_system_calls)
		return "Wakers are inferred from the system calls.";
	if (sources->has_wakings)
		return "Wakers are as the kernel recorded them.";
	return recording->has_flow
		       ? "Wakers are guesses; to know them, record with -e sched:sched_waking too."
		       : "Wakers are not known; record with -e sched:sched_waking too.";
}

static void add_heading(const struct recording *recording, const struct wait_profile *profile,
			struct text *text)
{
	text_name(text, recording->name, 0);
	text_string(text, ": threads were blocked ");
	text_sum(text, profile->blocked);
	if (profile->sources.has_switches) {
		text_string(text, ", and pre-empted ");
		text_sum(text, profile->preempted);
	}
	text_printf(text, "\n%s\n\n", words_on_wakers(recording, &profile->sources));
}

static int print_threads(const struct recording *recording, const struct wait_profile *profile,
			 const struct report_style *style, struct output *output,
			 struct hind_error *err)
{
	AUTO(grid_free)
	struct grid grid = { .columns = thread_columns,
			     .has_optional_columns = profile->sources.has_switches };

	vec_for_each(each, &profile->threads) {
		uint64_t until;
		const struct datum row[] = {
			datum_id(each->thread->pid),
			datum_number(each->blocked.time),
			datum_number(each->blocked.count),
			datum_id(each->thread->tid),
			datum_string(
				system_comm(recording->system, each->thread, END_OF_TIME, &until)),
			datum_number(each->preempted.time),
			datum_number(each->preempted.count),
		};
		TRY(grid_add_row(&grid, row, err));
	}
	TRY(grid_sort(&grid, "blocked_ns", err));
	if (style->grid == GRID_JSON)
		return grid_write(&grid, GRID_JSON, 0, output, err);
	return grid.rows.count ? grid_write(&grid, GRID_TABLE, style->limit, output, err) : 0;
}

static void text_rest(struct text *text, size_t count, uint64_t limit, const char *what)
{
	if (limit && count > limit)
		text_printf(text, "and %" PRIu64 " more %s%s; see --limit\n", count - limit, what,
			    plural(count - limit));
}

static void text_endings(struct text *text, const struct wait_names *names,
			 const struct wait_place *place)
{
	struct wait_sum rest = { 0 };

	vec_for_each(ending, &place->endings) {
		if (ending - place->endings.items >= MOST_ENDINGS_SHOWN) {
			rest.count += ending->sum.count;
			rest.time += ending->sum.time;
			continue;
		}
		text_repeat(text, ' ', INDENT);
		text_sum(text, ending->sum);
		text_string(text, ": ");
		text_wait_ending(text, names, &ending->waker, ending->flags,
				 ending->has_other_threads);
		text_char(text, '\n');
		text_stack(text, names, ending->waker.stack, 2 * INDENT);
	}
	if (rest.count) {
		text_repeat(text, ' ', INDENT);
		text_sum(text, rest);
		text_string(text, ": ended in other ways, which --json lists\n");
	}
}

static void text_place(struct text *text, const struct wait_names *names,
		       const struct wait_profile *profile, const struct wait_place *place)
{
	const struct wait *longest = &place->longest;

	text_char(text, '\n');
	text_wait_reason(text, longest);
	text_string(text, ": ");
	text_thread(text, names, longest->thread, longest->start);
	text_string(text, place->has_other_threads ? " and others were blocked " : " was blocked ");
	text_sum(text, place->sum);
	text_string(text, " (");
	text_percent(text, place->sum.time, profile->blocked.time, 0);
	text_string(text, ")\n");
	text_stack(text, names, longest->stack, 2 * INDENT);
	/* The chain of a single wait names its waker. */
	if (place->sum.count > 1 || !longest->waker.thread)
		text_endings(text, names, place);
	if (place->sum.count > 1)
		text_string(text, "  The longest:\n");
	text_wait_chain(text, names, &place->chain, INDENT);
}

static void json_place(struct json *json, const struct wait_names *names,
		       const struct wait_place *place)
{
	json_open_block(json, NULL, '{');
	json_string(json, "reason", wait_reason_name(place->longest.reason));
	json_string(json, "system_call", place->longest.system_call);
	json_number(json, "waits", place->sum.count);
	json_number(json, "total_ns", place->sum.time);
	json_number(json, "max_ns", place->longest_length);
	json_stack(json, names, place->longest.stack);
	json_open_block(json, "endings", '[');
	vec_for_each(ending, &place->endings) {
		json_open(json, NULL, '{');
		json_number(json, "waits", ending->sum.count);
		json_number(json, "total_ns", ending->sum.time);
		json_flag(json, "other_wakers", ending->has_other_threads);
		json_wait_ending(json, names, &ending->waker, ending->flags);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_wait_chain(json, "longest", names, &place->chain);
	json_close(json, '}');
}

static void json_totals(struct json *json, const struct wait_profile *profile)
{
	json_open_block(json, NULL, '{');
	json_number(json, "version", JSON_VERSION);
	json_number(json, "blocked_ns", profile->blocked.time);
	json_number(json, "blocked_waits", profile->blocked.count);
	json_number(json, "estimated_ns", profile->estimated.time);
	if (profile->sources.has_switches) {
		json_number(json, "preempted_ns", profile->preempted.time);
		json_number(json, "preemptions", profile->preempted.count);
	}
	json_key(json, "threads");
}

int report_waits(const struct recording *recording, const struct wait_profile *profile,
		 const struct report_style *style, struct output *output, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text, .spaced = true };
	const struct wait_names names = { .recording = recording, .stacks = &profile->stacks };
	size_t shown = min_u64(profile->places.count, style->limit ? style->limit : SIZE_MAX);
	bool is_json = style->grid == GRID_JSON;

	if (is_json)
		json_totals(&json, profile);
	else
		add_heading(recording, profile, &text);
	TRY(output_flush(output, &text, err));
	TRY(print_threads(recording, profile, style, output, err));
	if (is_json)
		json_open_block(&json, "places", '[');
	else
		text_rest(&text, profile->threads.count, style->limit, "thread");

	for (size_t i = 0; i < shown; i++) {
		if (is_json)
			json_place(&json, &names, &profile->places.items[i]);
		else
			text_place(&text, &names, profile, &profile->places.items[i]);
		TRY(output_drain(output, &text, err));
	}
	if (is_json) {
		json_close(&json, ']');
		json_close(&json, '}');
	}
	if (is_json || shown < profile->places.count)
		text_char(&text, '\n');
	if (!is_json)
		text_rest(&text, profile->places.count, style->limit, "place");
	return output_flush(output, &text, err);
}
