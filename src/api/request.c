#include "api/reader.h"
#include "api/sized.h"
#include "profile/profile.h"

/* As a filter's option is typed. NULL if there are none. */
static int format_ids(const int32_t *ids, size_t count, const char *name, struct text *text,
		      struct hind_error *err, const char **out)
{
	for (size_t i = 0; i < count; i++) {
		if (!ids || ids[i] < 0)
			return fail(err, HIND_ERR_ARGUMENT,
				    "the option %s needs %zu numbers, none of them negative", name,
				    count);
		text_printf(text, "%s%d", i ? "," : "", ids[i]);
	}
	*out = count ? text_terminated(text) : NULL;
	return text->failed ? fail_memory(err) : 0;
}

/* A filter passes all that lacks what it asks about, so it would silently do nothing. */
static bool records(const struct recording *recording, uint64_t sample_field)
{
	const struct perf_header *header = recording_header(recording);

	if (header)
		vec_for_each(event, &header->events)
			if ((*event)->attr.sample_type & sample_field)
				return true;
	return false;
}

static bool knows_cpus(const struct recording *recording)
{
	if (!recording->has_flow)
		return records(recording, SAMPLE_CPU);
	vec_for_each(chunk, &recording->chunks)
		if (chunk->part.cpu != -1)
			return true;
	return !recording->chunks.count;
}

static bool knows_times(const struct recording *recording)
{
	if (recording->has_flow)
		return !recording->trace.timeless;
	return recording->has_spe ? !recording->spe.timeless : records(recording, SAMPLE_TIME);
}

static int read_filter(struct request *request, const struct hind_cursor_options *options,
		       struct hind_error *err)
{
	AUTO_TEXT struct text tids = { 0 }, cpus = { 0 };
	struct filter_spec spec = { 0 };

	if (options->cpu_count && !knows_cpus(request->recording))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s does not say what ran on which CPU; leave out the option cpus",
			    request->recording->name);
	if (options->end_time && options->end_time < options->start_time)
		return fail(err, HIND_ERR_ARGUMENT, "the option end_time is before start_time");
	TRY(format_ids(options->tids, options->tid_count, "tids", &tids, err, &spec.tids));
	TRY(format_ids(options->cpus, options->cpu_count, "cpus", &cpus, err, &spec.cpus));
	TRY(filter_init(&spec, NULL, err, &request->filter));
	request->end = options->end_time ? options->end_time : END_OF_TIME;
	return request_start_at(request, options->start_time, err);
}

int request_init(struct request *request, struct hind_recording *handle, enum hind_kind kind,
		 const struct hind_cursor_options *given, struct hind_error *err)
{
	struct hind_cursor_options options = { 0 };

	request->handle = handle;
	request->recording = handle->recording;
	TRY(sized_options_read(given, "hind_cursor_options", err, &options, sizeof(options)));
	if (options.itrace && kind != HIND_SAMPLES)
		return fail(err, HIND_ERR_ARGUMENT, "the option itrace is only for samples");
	if (options.function && kind != HIND_CALLS)
		return fail(err, HIND_ERR_ARGUMENT, "the option function is only for calls");
	if (options.max_paths && kind != HIND_PATHS)
		return fail(err, HIND_ERR_ARGUMENT, "the option max_paths is only for paths");
	if (kind == HIND_THREADS && (options.cpu_count || options.start_time || options.end_time))
		return fail(err, HIND_ERR_ARGUMENT, "of the filters, only tids is for threads");
	if (options.resolution && kind != HIND_TIMELINE)
		return fail(err, HIND_ERR_ARGUMENT, "the option resolution is only for a timeline");
	if (kind == HIND_TIMELINE && options.cpu_count)
		return fail(err, HIND_ERR_ARGUMENT, "the option cpus is not for a timeline");
	if (kind == HIND_TIMELINE && !(handle->options.flags & HIND_OPEN_TIMELINE))
		return fail(err, HIND_ERR_ARGUMENT,
			    "for a timeline, open the recording with HIND_OPEN_TIMELINE");

	request->resolution = options.resolution;
	request->takes_any_clock = kind == HIND_TIMELINE;
	request->max_paths = options.max_paths ? options.max_paths : USUAL_MAX_PATHS;
	if (options.function && !(request->function = handle_name(handle, options.function)))
		return fail_memory(err);
	if (options.itrace || request->recording->has_spe)
		TRY(itrace_parse(options.itrace ? options.itrace : "i1i", err, &request->itrace));
	if (request->itrace.timeless)
		return fail(err, HIND_ERR_ARGUMENT,
			    "itrace %s: a cursor cannot ignore times; leave out Z", options.itrace);
	return read_filter(request, &options, err);
}

int request_start_at(struct request *request, uint64_t time, struct hind_error *err)
{
	const struct recording *recording = request->recording;
	struct range_set *times = &request->filter.times;
	bool is_limited = time || request->end != END_OF_TIME;

	if (is_limited && !request->takes_any_clock && !knows_times(recording))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no times to seek by; read it from the start, or record with "
			    "timestamps",
			    recording->name);
	if (!vec_extend_to(&times->ranges, 1))
		return fail_memory(err);
	times->ranges.items[0] =
		(struct range){ .first = request->start = time, .last = request->end };
	times->ranges.count = is_limited;
	return 0;
}
