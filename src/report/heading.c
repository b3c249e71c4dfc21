#include "report/heading.h"

#include "base/escape.h"
#include "profile/sum/sum.h"
#include "profile/totals.h"
#include "report/units.h"

static void add_pause_totals(const struct profile *profile, struct pause_times paused,
			     struct text *text)
{
	if (!profile->times_pauses) {
		text_string(text, "\nBy perf's rules, the times include the recorder's own.");
		return;
	}
	text_string(text, "\nOf that, ");
	text_duration(text, paused.off_cpu, 0);
	text_string(text, " was off the processor. The recorder took another ");
	text_duration(text, paused.recorder, 0);
	text_char(text, '.');
}

int report_heading(const struct recording *recording, const struct profile *profile,
		   struct output *output, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct tree_totals totals = tree_totals_of(&profile->tree);

	text_name(&text, recording->name, 0);
	text_string(&text, ": ");
	text_grouped(&text, totals.weight.count, 0);
	if (profile->event) {
		text_string(&text, totals.weight.count == 1 ? " sample of " : " samples of ");
		text_name(&text, profile->event, 0);
		text_string(&text, "\n\n");
		return output_flush(output, &text, err);
	}
	text_string(&text, " instructions, ");
	text_grouped(&text, totals.calls, 0);
	text_string(&text, " calls");
	if (recording->trace.timeless) {
		text_string(&text, "\nThe trace has no times.");
	} else {
		text_string(&text, ", ");
		text_duration(&text, totals.weight.amount, 0);
		text_string(&text, " in all threads, waits included");
	}
	if (trace_times_pauses(&recording->trace))
		add_pause_totals(profile, totals.paused, &text);
	if (recording_is_emulated(recording))
		text_string(&text, "\nThe clock is " VIRTUAL_CLOCK_NOTE ".");
	if (recording->sum ? recording->sum->health.is_partly_untraced
			   : recording_is_partly_untraced(recording))
		text_string(&text, "\nIt is partly untraced: some of what ran is not counted.");
	text_string(&text, "\n\n");
	return output_flush(output, &text, err);
}

void text_cost(struct text *text, const struct code_cost *cost, unsigned measures,
	       const char *event)
{
	text_grouped(text, cost->self.count, 0);
	text_printf(text, " %s%s", event ? "sample" : "instruction", plural(cost->self.count));
	if (event) {
		text_string(text, " of ");
		text_name(text, event, 0);
	}
	if (measures & MEASURES_TIME) {
		text_string(text, " in ");
		text_duration(text, cost->self.amount, 0);
	}
	if (cost->paused.off_cpu) {
		text_string(text, ", and ");
		text_duration(text, cost->paused.off_cpu, 0);
		text_string(text, " off the processor");
	}
}

int report_cost_heading(const struct recording *recording, const struct code_cost *cost,
			unsigned measures, const char *event, struct output *output,
			struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	text_name(&text, recording->name, 0);
	text_string(&text, ": ");
	text_cost(&text, cost, measures, event);
	if (!event && recording_is_emulated(recording))
		text_string(&text, "\nThe clock is " VIRTUAL_CLOCK_NOTE ".");
	text_string(&text, "\n\n");
	return output_flush(output, &text, err);
}
