#include "api/job.h"
#include "export/exporter.h"
#include "export/option_tables.h"
#include "report/health.h"

struct settings {
	struct export_options options;
	struct filter_spec filter;
	struct arena words; /* that those two point into */
};

static const struct option_group groups[] = {
	{ NULL, format_options, offsetof(struct settings, options) },
	{ NULL, stack_options, offsetof(struct settings, options.profile.chains) },
	{ NULL, filter_options, offsetof(struct settings, filter) },
	{ 0 },
};

static void settings_free(struct settings *settings)
{
	options_release(groups, settings);
	arena_free(&settings->words);
}

int hind_export(struct hind_recording *recording, const char *format, const char *path,
		const char *const *options, struct hind_error *err)
{
	if (!recording || !path)
		return fail(err, HIND_ERR_ARGUMENT, "hind_export() needs a recording and a path");
	const struct exporter *exporter;
	TRY(exporter_find(format, path, err, &exporter));

	AUTO(settings_free) struct settings settings = { .options = EXPORT_DEFAULTS };
	TRY(job_options_read(groups, options, &settings.words, &settings, err));
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording->recording, &settings.filter, err, &filter));
	settings.options.profile.filter = &filter;
	settings.options.profile.progress = handle_progress(recording);

	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO(export_job_free)
	struct export_job job = { .recording = recording->recording,
				  .options = settings.options,
				  .output = &output };
	TRY(export_create_output(recording->path, path, err, &output));
	TRY(export_run(exporter, &job, err));
	health_file_warnings(job.recording->file, &job.notes);
	health_warnings(job.recording, &job.profile.tally, &job.notes);
	if (job.notes.failed)
		return fail_memory(err);
	TRY(output_commit(&output, err));

	job_warn(recording, &job.notes);
	return 0;
}
