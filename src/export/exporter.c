#include "export/exporter.h"

#include <sys/stat.h>

#include "archive/reader.h"
#include "base/prefix.h"
#include "base/suggest.h"
#include "image/files.h"
#include "profile/sampled.h"
#include "profile/sum/sum.h"
#include "samples/hybrid.h"

/* X(NAME) registers NAME_exporter. */
/* clang-format off */
#define EXPORTERS(X) \
	X(html) \
	X(perfetto) \
	X(pprof) \
	X(folded) \
	X(bolt) \
	X(llvm) \
	X(lcov) \
	X(sqlite) \
	X(csv) \
	X(parquet) \
	/* end */
/* clang-format on */

#define DECLARE(name) extern const struct exporter name##_exporter;
#define ADDRESS(name) &name##_exporter,
EXPORTERS(DECLARE)
static const struct exporter *const exporters[] = { EXPORTERS(ADDRESS) };

static bool has_extension(const char *path, const char *extensions)
{
	for (size_t length; (length = strcspn(extensions, " "));
	     extensions += length + (extensions[length] == ' '))
		if (strlen(path) > length &&
		    strncmp(path + strlen(path) - length, extensions, length) == 0)
			return true;
	return false;
}

int exporter_find(const char *name, const char *path, struct hind_error *err,
		  const struct exporter **out)
{
	struct suggestion suggestion = suggestion_for(name ? name : "", name ? strlen(name) : 0);
	AUTO_TEXT struct text known = { 0 };

	for (size_t i = 0; i < COUNT_OF(exporters); i++) {
		if (name ? strcmp(name, exporters[i]->name) == 0
			 : path && has_extension(path, exporters[i]->extensions)) {
			*out = exporters[i];
			return 0;
		}
		suggestion_consider(&suggestion, exporters[i]->name);
		text_printf(&known, "%s%s", i ? ", " : "", exporters[i]->name);
	}
	if (!name)
		return fail(err, HIND_ERR_ARGUMENT, "give --format, one of %s",
			    text_terminated(&known));
	if (suggestion.best)
		return fail(err, HIND_ERR_ARGUMENT, "unknown format '%s'; did you mean '%s'?", name,
			    suggestion.best);
	return fail(err, HIND_ERR_ARGUMENT, "unknown format '%s'; there are %s", name,
		    text_terminated(&known));
}

void export_note_unused_options(struct export_job *job, unsigned takes, const char *option,
				const char *user)
{
	const struct export_options *options = &job->options;
	const struct profile_options *profile = &options->profile;
	const struct {
		unsigned kind;
		bool is_given;
		const char *name, *users;
	} all[] = {
		{ TAKES_TABLE, options->table, "--table", "csv and parquet" },
		{ TAKES_ITRACE, options->itrace, "--itrace",
		  "html, pprof, folded, sqlite, and the tables samples and branches" },
		{ TAKES_WEIGHT, options->weight != WEIGHT_USUAL, "--weight", "pprof and folded" },
		{ TAKES_STACK_RULES, profile->rules == STACKS_PERF, "--stacks perf",
		  "html, perfetto, pprof, folded, sqlite and the table calls" },
		{ TAKES_MIN_DURATION, options->min_duration, "--min-duration", "perfetto" },
		{ TAKES_MAX_SIZE, options->max_size != NO_SIZE_GIVEN, "--max-size",
		  "perfetto and folded" },
		{ TAKES_PATHS, profile->max_paths != USUAL_MAX_PATHS, "--max-paths",
		  "html, pprof and folded" },
		{ TAKES_PATHS, profile->inlined, "--inline", "html, pprof and folded" },
		{ TAKES_EVENT, profile->event, "--event", "html, pprof and folded" },
		{ TAKES_BINARY, options->binary, "--binary", "bolt, llvm and lcov" },
		{ TAKES_CHAINS, profile->chains.stitches_lbr, "--stitch-lbr",
		  "html, pprof, folded and the table samples" },
		{ TAKES_CHAINS, profile->chains.estimate_age, "--estimate-stacks",
		  "html, pprof, folded and the table samples" },
	};

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].is_given && !(takes & all[i].kind))
			text_printf(&job->notes, "%s does not apply to %s %s; it is for %s\n",
				    all[i].name, option, user, all[i].users);
}

int export_run(const struct exporter *exporter, struct export_job *job, struct hind_error *err)
{
	export_note_unused_options(job, exporter->takes, "--format", exporter->name);
	return exporter->write(job, err);
}

/* A directory's files data and data.N are the input too. */
static bool is_input(const char *input_path, const char *path)
{
	struct stat input, output;

	if (strcmp(input_path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(input_path, &input))
		return false;
	const char *slash = strrchr(path, '/');
	struct path folder = path_of("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
	bool is_part = S_ISDIR(input.st_mode) && access(path, F_OK) == 0 &&
		       has_prefix(slash ? slash + 1 : path, "data");
	return !S_ISCHR(input.st_mode) && stat(is_part ? folder.text : path, &output) == 0 &&
	       input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

int export_check_output(const char *input_path, const char *path, struct hind_error *err)
{
	struct path beside = path_of("%.*s", (int)archive_stem_length(input_path), input_path);

	if (is_input(input_path, path) || is_input(beside.text, path))
		return fail(err, HIND_ERR_ARGUMENT, "%s is the input; give the output another name",
			    path);
	return 0;
}

int export_create_output(const char *input_path, const char *path, struct hind_error *err,
			 struct output *out)
{
	TRY(export_check_output(input_path, path, err));
	return output_create(path, err, out);
}

struct part_export {
	const struct export_job *whole;
	part_writer *write;
	void *context;
};

static int export_part(void *context, struct sum_part *part, struct hind_error *err)
{
	const struct part_export *export = context;
	AUTO(export_job_free)
	struct export_job job = { .recording = part->recording,
				  .options = export->whole->options,
				  .output = export->whole->output };

	job.options.profile = part->options;
	TRY(export->write(export->context, &job, err));
	sum_take_tally(part, &job.profile.tally);
	return sum_warn(part->sum, part->recording->name, &job.notes, err);
}

int export_each_part(const struct export_job *job, part_writer *write, void *context,
		     struct hind_error *err)
{
	struct part_export export = { .whole = job, .write = write, .context = context };

	return sum_visit(job->recording->sum, &job->options.profile,
			 (struct part_adder){ .add = export_part, .context = &export }, err);
}

int export_build_profile(struct export_job *job, unsigned skips, const struct call_sink *sink,
			 struct hind_error *err)
{
	job->options.profile.skips = skips;
	if (job->options.itrace)
		TRY(itrace_parse(export_letters(job, ITRACE_FOR_SAMPLING), err,
				 &job->options.profile.itrace));
	TRY(profile_build_any(job->recording, &job->options.profile, sink, err, &job->profile));

	const struct perf_header *header = recording_header(recording_or_first(job->recording));
	if (job->profile.event && !job->options.profile.event && header &&
	    has_several_events(header))
		text_printf(&job->notes, "these are the samples of %s; -e chooses another event\n",
			    job->profile.event);
	return 0;
}

int export_outline_paths(struct export_job *job, struct hind_error *err, struct call_outline *out)
{
	profile_note_folding(&job->profile, &job->notes);
	call_tree_make_pause_nodes(&job->profile.tree);
	return call_outline_make(&job->profile.tree, err, out);
}

bool export_weighs_amounts(const struct export_job *job)
{
	return job->options.weight == WEIGHT_USUAL ? job->profile.tree.periods_vary
						   : job->options.weight == WEIGHT_AMOUNT;
}

void export_job_free(struct export_job *job)
{
	profile_free(&job->profile);
	text_free(&job->notes);
}
