#include "script/script.h"

#include "samples/synth/synth.h"
#include "script/calls/call_trace.h"
#include "script/header.h"
#include "script/printer.h"
#include "script/python/python.h"
#include "script/records.h"
#include "script/spe.h"
#include "script/trace.h"

static struct source_options sampling_for(const struct recording *recording,
					  const struct script_options *options,
					  const struct filter *filter)
{
	const struct script_fields *fields = &options->style.fields;

	struct source_options sampling = {
		.itrace = options->itrace,
		.wants_code = script_fields_include(fields, FIELDS_OF_INSTRUCTION) ||
			      options->dlfilter.path,
		.wants_ipc = script_fields_include(fields, FIELD_IPC),
		.wants_depth =
			script_fields_include(fields, FIELD_CALLINDENT) || options->graph_functions,
		.in_file_order = script_in_file_order(recording, options),
		.filter = filter,
		.progress = options->progress,
		.chains = options->chains,
	};
	sampling.chains.keeps_copied_stacks =
		options->style.hide_call_chains && !options->dlfilter.path;
	return sampling;
}

/* Whether a trace's lines can be put together from ready-made text, without the printer. */
static bool suits_ready_made_text(const struct recording *recording,
				  const struct script_options *options)
{
	bool picks_samples = options->symbols || options->images || options->graph_functions ||
			     options->dlfilter.path;
	uint64_t by_sample = FIELD_SRCCODE;

	/* With these, each of an SPE record's lines has more of its own than its event. */
	if (recording->has_spe && (recording->changes & CHANGE_SPE_EVENTS)) {
		if (options->style.fields.flags)
			return false;
		by_sample |= FIELDS_OF_BRANCH_STACK | FIELDS_OF_LISTING;
	}
	return options->itrace.decodes && !options->style.json && !picks_samples &&
	       !script_fields_include(&options->style.fields, by_sample) &&
	       options->clock == CLOCK_AS_RECORDED && !chains_may_change(recording);
}

static bool suits_record_batches(const struct recording *recording,
				 const struct script_options *options)
{
	bool remembers = options->symbols || options->graph_functions || options->dlfilter.path ||
			 options->clock != CLOCK_AS_RECORDED;

	return recording->file && !script_decodes(recording, options) && !remembers &&
	       !chains_need_source(recording, &options->chains);
}

static int write_items(const struct recording *recording, const struct script_options *options,
		       const struct source_options *sampling, struct output *output,
		       struct hind_error *err, struct tally *tally)
{
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	TRY(sample_source_open(recording, sampling, err, &source));
	AUTO(script_printer_free) struct script_printer printer = { 0 };
	TRY(script_printer_init(&printer, recording, options, &source->events, sampling->filter,
				err));

	AUTO_TEXT struct text text = { 0 };
	const struct item *item;
	int status;
	while ((status = source->next(source, err, &item)) > 0) {
		TRY(script_print_item(&printer, item, &text, err));
		TRY(output_drain(output, &text, err));
	}
	TRY(status);
	TRY(output_flush(output, &text, err));
	return sample_source_finish(source, recording, err, tally);
}

static int write_header(const struct recording *recording, struct output *output,
			struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	if (recording->file)
		script_header(recording->file, &text);
	return output_flush(output, &text, err);
}

int script_write(const struct recording *recording, const struct script_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally)
{
	AUTO(filter_free) struct filter filter = { 0 };
	if (options->call_trace)
		TRY(call_trace_check(recording, options, err));
	TRY(recording_filter(recording, &options->filter, err, &filter));
	if ((options->header || options->only_header) && !options->python)
		TRY(write_header(recording, output, err));
	if (options->only_header)
		return 0;
	if (options->call_trace)
		return call_trace_write(recording, options, &filter, output, err, tally);

	struct source_options sampling = sampling_for(recording, options, &filter);
	if (options->python)
		return python_script_run(options->python, recording, options, &sampling, err,
					 tally);
	bool is_ready_made = suits_ready_made_text(recording, options);
	if (is_ready_made && recording->has_spe)
		return script_write_spe(recording, options, &filter, output, err, tally);
	if (is_ready_made && recording->has_flow && synth_can_delegate(recording, &sampling))
		return script_write_trace(recording, options, &sampling, output, err, tally);
	if (suits_record_batches(recording, options))
		return script_write_records(recording, options, &filter, output, err);
	return write_items(recording, options, &sampling, output, err, tally);
}
