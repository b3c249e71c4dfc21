#include "cli/report_waits.h"

#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "report/waits/report.h"

/* Each may take a window of the trace to be decoded again. */
enum { USUALLY_EXPLAINED = 10 };

int waits_check_options(const struct profile_options *options, const struct report_style *style,
			struct hind_error *err)
{
	if (style->grid == GRID_CSV)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--waits prints stacks; give --json instead of --csv");
	if (options->inlined || options->event || options->itrace.decodes ||
	    options->itrace.timeless || options->rules != STACKS_EXACT ||
	    options->chains.ignores_trace)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--inline, --event, --itrace, --stacks and --no-trace-stacks do not apply to --waits");
	return report_waits_check(style, err);
}

int waits_run_report(const struct recording *recording, struct profile_options options,
		     struct report_style style, const char *symbols, struct hind_error *err)
{
	AUTO(wait_profile_free) struct wait_profile profile = { 0 };
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	AUTO_TEXT struct text warnings = { 0 };
	struct output output = standard_output();

	TRY(function_choice_create(symbols, CHOICE_IS_LIST, err, &choice));
	style.functions = choice;
	options.progress =
		progress_begin(recording->has_flow ? "Decoding" : "Reading", OUTPUT_AFTERWARDS);
	TRY(wait_profile_build(recording, &options, err, &profile));
	TRY(report_waits_choose(&profile, &style, err));
	TRY(wait_profile_explain(recording, &options, style.limit ? style.limit : USUALLY_EXPLAINED,
				 &profile, err));
	progress_end();

	TRY(report_waits(recording, &profile, &style, &output, err));
	report_waits_warnings(&profile, &warnings);
	print_messages(&warnings);
	TRY(input_warn_that_no_function(choice, "--symbols", "is in the stack of a wait", err));
	return input_finish(recording, &profile.profile.tally);
}
