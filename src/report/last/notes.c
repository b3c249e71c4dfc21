#include "report/last/report.h"

#include "base/escape.h"
#include "report/death_report.h"

enum { MOST_OTHER_DEATHS = 3 };

static void add_choice(const struct last_report *report, struct text *lines)
{
	const struct recording *recording = report->recording;
	const struct last_moment *moment = report->moment;
	const struct filter *filter = report->options->history.filter;
	bool is_software = recording->trace.is_translated || recording_is_emulated(recording);

	if (moment->has_panicked)
		text_string(lines, "The kernel panicked in this thread.\n");
	else if (!moment->death && report->options->time == END_OF_TIME)
		text_string(lines,
			    is_software ? "The recording notes no signal that ended this process.\n"
					: "A recording from hardware does not say whether a signal "
					  "ended a process, or which thread crashed.\n");
	if (moment->signal && moment->signal->tid == -1)
		text_string(lines,
			    "Only the exit status tells of the signal, so its code, its sender "
			    "and its thread are unknown.\n");
	if (moment->ends_before_death)
		text_string(lines, "The trace of this thread ends before the signal came.\n");
	if (!moment->has_crashed && !filter->tids.ranges.count &&
	    (recording->streams.queue_count > 1 || recording->trace.per_cpu))
		text_string(lines,
			    "This is the thread that ran last. --tid takes another; hindtrace "
			    "info lists them.\n");
	if (moment->signal && moment->signal != &moment->death->fatal)
		text_string(lines, "--at end shows what the handler did.\n");
}

static void add_other_deaths(const struct last_report *report, struct text *lines)
{
	size_t count, others = 0;
	const struct death *deaths = perf_file_deaths(report->recording->file, &count);

	for (size_t i = 0; i < count; i++) {
		if (deaths[i].pid == report->moment->thread->pid ||
		    !signal_dumps_core(deaths[i].fatal.number) || ++others > MOST_OTHER_DEATHS)
			continue;
		text_string(lines, "Also, ");
		death_text(&deaths[i], lines);
		text_printf(lines, ". --pid %d shows that.\n", deaths[i].pid);
	}
	if (others > MOST_OTHER_DEATHS)
		text_printf(lines, "hindtrace info --json lists %zu more crashes.\n",
			    others - MOST_OTHER_DEATHS);
}

static void add_stray_return(const struct past_step *stray, struct text *lines)
{
	text_name(lines, stray->place->function->name, 0);
	text_string(lines, " returned into ");
	text_name(lines, stray->callee->name, 0);
	text_string(lines, " at an address that follows no call, ");
	text_grouped(lines, stray->instructions_ago, 0);
	text_string(lines, " instructions ago. Its return address may have been overwritten.\n");
}

void last_notes(const struct last_report *report, struct text *lines)
{
	const struct last_moment *moment = report->moment;
	const struct history *history = &moment->history;

	if (history->stray_return.place)
		add_stray_return(&history->stray_return, lines);
	add_choice(report, lines);
	add_other_deaths(report, lines);
	if (moment->stop.kind == STOP_AT_GAP && !moment->is_nowhere)
		text_string(lines,
			    "The trace could not be followed from here on, so the thread may "
			    "have gone further.\n");
	if (!moment->stop.is_complete && !moment->is_cut)
		text_string(
			lines,
			"The stack may lack outer frames: the trace does not have their calls.\n");
	if (vec_last(&moment->frames)->at.is_inferred)
		text_string(lines,
			    "Inferred frames were worked out across a gap or a switch of stacks, "
			    "or from later returns, and may be wrong.\n");
	if (!history->lines.count && report->options->history.line_count)
		text_string(
			lines,
			history->has_chosen_code
				? "The code that is listed has no source lines. Build it with -g, or "
				  "install its debug package.\n"
				: "None of the code that is listed ran in this thread and time; --all, --dsos and --symbols choose other code.\n");
	if (history->is_cut_short) {
		text_string(lines, "Calls and lines were looked for in only the last ");
		text_grouped(lines, history->instructions, 0);
		text_string(lines, " instructions; --dsos or --symbols looks further.\n");
	}
}
