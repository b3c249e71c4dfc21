#include "recording/recording.h"

#include "base/prefix.h"
#include "base/thread_pool.h"
#include "image/archived.h"
#include "perfdata/cursor.h"
#include "pt/pause.h"
#include "pt/setup.h"
#include "recording/raw.h"

static int open_perf_data(struct recording *recording, const char *path, struct hind_error *err)
{
	struct perf_open_options opening = { .workers = recording->jobs,
					     .changes = recording->changes };
	TRY(perf_file_open_with(path, opening, err, &recording->file));
	recording->name = perf_file_name(recording->file);
	image_set_use_archive(recording->images, perf_file_archive(recording->file));
	image_set_use_packed_cache(recording->images, perf_file_packed_cache(recording->file));
	TRY(system_build(recording->file, recording->images, err, &recording->system));

	recording->has_spe = perf_file_aux(recording->file)->type == AUXTRACE_ARM_SPE;
	if (recording->has_spe) {
		TRY(spe_setup_read(recording->file, err, &recording->spe));
		return streams_from_file(recording->file, false, err, &recording->streams);
	}
	recording->has_flow = perf_file_aux(recording->file)->type == AUXTRACE_INTEL_PT;
	if (!recording->has_flow)
		return 0;
	TRY(pt_setup_read(recording->file, recording->system, err, recording->pt));
	return streams_from_file(recording->file, recording->pt->traits.is_snapshot, err,
				 &recording->streams);
}

static int adjust_setup(struct pt_setup *setup, const struct recording_options *options,
			struct hind_error *err)
{
	if (options->cpu_model && !pt_errata_of(options->cpu_model, &setup->errata))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--cpu-model %s: give FAMILY/MODEL in decimal, as in 6/85",
			    options->cpu_model);
	if (options->address_filter &&
	    !address_filter_parse(options->address_filter, &setup->filter))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--address-filter %s: give up to %d ranges, as in 'filter 0x401000/0x80'",
			options->address_filter, MOST_FILTER_RANGES);
	return 0;
}

static int open_parts(struct recording *recording, const struct recording_options *options,
		      struct hind_error *err)
{
	if (!(recording->pt = calloc(1, sizeof(*recording->pt))))
		return fail_memory(err);
	TRY(image_set_create(&options->search, err, &recording->images));
	TRY(options->raw ? raw_open(recording, options, err)
			 : open_perf_data(recording, options->path, err));
	if (recording->has_spe)
		return 0;
	if (options->raw)
		*recording->pt = pt_setup_raw();
	recording->pt->traits.timeless |= options->timeless;
	TRY(adjust_setup(recording->pt, options, err));
	recording->trace = recording->pt->traits;
	TRY(chunks_cut(&recording->streams, recording->pt, err, &recording->chunks));
	if (options->raw && !recording->chunks.count)
		return fail(err, HIND_ERR_FORMAT,
			    "%s has no PSB packet, so it is no Intel PT stream or too short a one; "
			    "for Arm SPE add --raw-format spe, and for a perf.data file use -i",
			    recording->name);
	return 0;
}

int recording_open(const struct recording_options *options, struct hind_error *err,
		   struct recording **out)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return fail_memory(err);
	recording->raw.fd = -1;
	recording->changes = options->search.changes;
	recording->jobs = affordable_workers(
		options->jobs ? min_u64(options->jobs, POOL_MOST_WORKERS) : usable_processors());

	int status = open_parts(recording, options, err);
	if (status < 0)
		recording_close(recording);
	else
		*out = recording;
	return status;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	vec_free(&recording->chunks);
	free(recording->pt);
	spe_setup_free(&recording->spe);
	streams_free(&recording->streams);
	system_destroy(recording->system);
	image_set_destroy(recording->images);
	perf_file_close(recording->file);
	if (recording->raw.fd >= 0)
		close(recording->raw.fd);
	free(recording);
}

int recording_refuse_several(const struct recording *recording, struct hind_error *err)
{
	if (!recording->sum)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT,
		    "these options cannot merge recordings; give -i only one");
}

const struct perf_header *recording_header(const struct recording *recording)
{
	return recording->file ? perf_file_header(recording->file) : NULL;
}

/* The end is when the last buffer was saved, since only decoding tells of the last packet. */
static void widen_to_trace(const struct recording *recording, struct perf_header *header)
{
	uint64_t first = UINT64_MAX, last = 0;

	vec_for_each(chunk, &recording->chunks) {
		first = min_u64(first, chunk->time);
		last = max_u64(last, chunk->time);
	}
	vec_for_each(extent, &recording->streams.extents)
		last = max_u64(last, extent->buffer->reference);
	header->first_sample_time = trace_time(&recording->trace, first);
	header->last_sample_time = trace_time(&recording->trace, last);
}

/* For a recording with no trace. Pipes, and the files of hindtrace record, do not have the span. */
static int widen_to_samples(const struct perf_file *file, struct perf_header *header,
			    struct hind_error *err)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	const struct perf_record *record;
	int status;

	TRY(perf_cursor_open(file, PERF_FILE_ORDER, err, &cursor));
	header->first_sample_time = END_OF_TIME;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		if (record->type != RECORD_SAMPLE ||
		    !(record->event->attr.sample_type & SAMPLE_TIME))
			continue;
		header->first_sample_time = min_u64(header->first_sample_time, record->id.time);
		header->last_sample_time = max_u64(header->last_sample_time, record->id.time);
	}
	return status;
}

int recording_filter(const struct recording *recording, const struct filter_spec *spec,
		     struct hind_error *err, struct filter *out)
{
	recording = recording_or_first(recording);
	const struct perf_header *header = recording_header(recording);
	if (!header || header->last_sample_time || !spec->time || !strchr(spec->time, '%'))
		return filter_init(spec, header, err, out);

	struct perf_header timed = *header;
	if (!recording->has_flow && !recording->has_spe)
		TRY(widen_to_samples(recording->file, &timed, err));
	else if (recording->chunks.count && !recording->trace.timeless)
		widen_to_trace(recording, &timed);
	return filter_init(spec, &timed, err, out);
}

const struct hind_error *recording_damage(const struct recording *recording)
{
	return recording->file ? perf_file_damage(recording->file) : recording->skipped;
}

bool recording_is_emulated(const struct recording *recording)
{
	const struct perf_header *header = recording_header(recording_or_first(recording));
	const char *cpu = header ? header->cpu_description : NULL;

	return cpu && has_prefix(cpu, EMULATOR_DESCRIPTION);
}

bool recording_is_partly_untraced(const struct recording *recording)
{
	const struct perf_header *header = recording_header(recording);

	return header && header->cpu_description &&
	       strstr(header->cpu_description, PARTLY_UNTRACED);
}

bool recording_has_unreal_order(const struct recording *recording)
{
	return recording_is_emulated(recording) && recording->streams.queue_count > 1;
}
