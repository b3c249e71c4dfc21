#include "export/script.h"

#include "export/script_batches.h"
#include "export/script_spe.h"

static uint64_t synthesized_sample_type(const struct recording *recording)
{
	const struct perf_event *event = recording->pt.event;
	uint64_t type = SAMPLE_IP | SAMPLE_TID | SAMPLE_PERIOD;

	if (!recording->pt.timeless)
		type |= SAMPLE_TIME;
	return event ? type | (event->attr.sample_type & SAMPLE_CPU) : type;
}

/* A synthesized event takes on the traced event's modifiers, as in "branches:u". */
static const char *synthesized_name(const struct recording *recording, uint64_t config,
				    struct text *name)
{
	struct perf_attr attr = { .type = EVENT_HARDWARE, .config = config };

	if (recording->pt.event) {
		const struct perf_attr *traced = &recording->pt.event->attr;
		attr.exclude_user = traced->exclude_user;
		attr.exclude_kernel = traced->exclude_kernel;
		attr.exclude_hv = traced->exclude_hv;
		attr.exclude_host = traced->exclude_host;
		attr.exclude_guest = traced->exclude_guest;
	}
	perf_attr_name(&attr, name);
	return text_terminated(name);
}

int script_write(const struct recording *recording, const struct script_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally)
{
	if (recording->has_spe && options->itrace.decodes)
		return script_write_spe(recording, options, output, err, tally);

	enum { HARDWARE_INSTRUCTIONS = 1, HARDWARE_BRANCHES = 4 };
	const struct perf_header *header =
		recording->file ? perf_file_header(recording->file) : NULL;
	struct itrace itrace = recording->has_pt ? options->itrace : (struct itrace){ 0 };

	AUTO(filter_free) struct filter filter = { 0 };
	TRY(filter_init(&options->filter, header, err, &filter));

	AUTO_TEXT struct text branch_name = { 0 }, instruction_name = { 0 };
	struct script_synthesized events[2];
	size_t count = 0;
	if (itrace.branches)
		events[count++] = (struct script_synthesized){
			synthesized_name(recording, HARDWARE_BRANCHES, &branch_name),
			EVENT_HARDWARE, synthesized_sample_type(recording) | SAMPLE_ADDR, true
		};
	if (itrace.instructions)
		events[count++] = (struct script_synthesized){
			synthesized_name(recording, HARDWARE_INSTRUCTIONS, &instruction_name),
			EVENT_HARDWARE, synthesized_sample_type(recording), false
		};
	if (branch_name.failed || instruction_name.failed)
		return fail_memory(err);

	AUTO_FREE struct script_format *format = NULL;
	TRY(script_format_create(&options->style, header, recording->system, events, count, err,
				 &format));
	AUTO(script_printer_free)
	struct script_printer printer = { recording->file, recording->system, format, &filter,
					  options->shown };

	if (itrace.decodes) {
		struct trace_script script = {
			.recording = recording,
			.itrace = itrace,
			.filter = &filter,
			.branches = itrace.branches ? &format->synthesized[0] : NULL,
			.instructions =
				itrace.instructions ? &format->synthesized[count - 1] : NULL,
		};
		return script_write_trace(&script, &printer, options->progress, output, err, tally);
	}
	if (recording->file)
		TRY(script_print_records(&printer, output, err));
	return image_set_check(recording->images, err);
}
