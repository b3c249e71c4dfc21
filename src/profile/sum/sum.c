#include "profile/sum/sum.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "recording/identity.h"

enum { MOST_KEPT_WARNINGS = 16 << 10, PROGRESS_STEPS = 1000 };

static void warn(struct recording_sum *sum, const char *line)
{
	sum->options.warn(sum->options.context, line);
	if (sum->health.warnings.size < MOST_KEPT_WARNINGS)
		text_printf(&sum->health.warnings, "%s\n", line);
}

/* A file that a fleet lacks is lacking in each recording, but once is enough to say so. */
int sum_warn(struct recording_sum *sum, const char *path, struct text *lines,
	     struct hind_error *err)
{
	AUTO_TEXT struct text named = { 0 };

	for (const char *line = text_terminated(lines); *line; line += strcspn(line, "\n") + 1) {
		size_t length = strcspn(line, "\n"), known = sum->warnings.count;
		uint64_t number = table_intern(&sum->warnings, hash_bytes(line, length), 0);
		named.size = 0;
		if (path && !memmem(line, length, path, strlen(path))) {
			text_name(&named, path, 0);
			text_string(&named, ": ");
		}
		text_bytes(&named, line, length);
		if (!number || named.failed)
			return fail_memory(err);
		if (number > known)
			warn(sum, text_terminated(&named));
	}
	return lines->failed ? fail_memory(err) : 0;
}

static void count_recordings(struct recording_sum *sum)
{
	size_t count = sum->list.recordings.count - sum->left_out;

	snprintf(sum->name, sizeof(sum->name), "%s%zu recording%s", count == 1 ? "" : "the sum of ",
		 count, count == 1 ? "" : "s");
	if (sum->damaged)
		error_set(&sum->damage, HIND_ERR_FORMAT, HIND_NO_OFFSET,
			  "%zu of %zu recordings could not be read whole, and %s skipped",
			  sum->damaged, count + sum->damaged, sum->damaged == 1 ? "was" : "were");
	sum->whole.skipped = sum->damaged ? &sum->damage : NULL;
}

static void leave_out(struct recording_sum *sum, size_t number, bool is_damaged, const char *cause)
{
	const char *path = sum->list.recordings.items[number].path;
	char line[2 * sizeof(sum->damage.message)];

	if (is_damaged)
		snprintf(line, sizeof(line), "skipped %s: %s", path, cause);
	else
		snprintf(line, sizeof(line), "left out %s, which seems to be no recording", path);
	warn(sum, line);
	sum->is_left_out[number] = true;
	sum->left_out++;
	sum->damaged += is_damaged;
	count_recordings(sum);
}

/* Leaves *@out NULL if it is to be skipped. */
static int open_part(struct recording_sum *sum, size_t number, struct hind_error *err,
		     struct recording **out)
{
	const struct listed_recording *listed = &sum->list.recordings.items[number];
	AUTO_RECORDING struct recording *recording = NULL;
	struct hind_error cause;

	int status = sum->options.open(sum->options.context, listed->path, &cause, &recording);
	const struct hind_error *problem = status < 0 ? &cause : recording_damage(recording);
	if (!problem) {
		/* All the archives of a fleet may call theirs perf.data. */
		if (strcmp(listed->path, "-") != 0)
			recording->name = listed->path;
		*out = recording;
		recording = NULL;
		return 0;
	}
	if (status == HIND_ERR_MEMORY || status == HIND_ERR_ARGUMENT || sum->has_been_read) {
		*err = *problem;
		return problem->status;
	}
	/* Damage has a place in the file. */
	bool is_stray =
		listed->is_doubtful && status == HIND_ERR_FORMAT && cause.offset == HIND_NO_OFFSET;
	leave_out(sum, number, !is_stray, problem->message);
	return 0;
}

static int open_first(struct recording_sum *sum, struct hind_error *err)
{
	size_t count = sum->list.recordings.count;

	if (!(sum->is_left_out = calloc(count + 1, sizeof(*sum->is_left_out))))
		return fail_memory(err);
	TRY(sum_warn(sum, NULL, &sum->list.notes, err));
	for (; sum->first_number < count; sum->first_number++) {
		TRY(open_part(sum, sum->first_number, err, &sum->first));
		if (sum->first)
			return 0;
	}
	return fail(err, HIND_ERR_FORMAT,
		    "no recording could be read whole; give one alone to get what is left of it");
}

static int make_whole(struct recording_sum *sum, struct hind_error *err)
{
	const struct recording *first = sum->first;

	TRY(image_set_create(NULL, err, &sum->builds.images));
	sum->whole = (struct recording){ .name = sum->name,
					 .images = sum->builds.images,
					 .jobs = first->jobs,
					 .has_flow = first->has_flow,
					 .has_spe = first->has_spe,
					 .trace = first->trace,
					 .sum = sum,
					 .first = first };
	count_recordings(sum);
	return 0;
}

int recording_sum_open(struct recording_list *list, const struct sum_options *options,
		       struct hind_error *err, struct recording_sum **out)
{
	struct recording_sum *sum = calloc(1, sizeof(*sum));
	if (!sum)
		return fail_memory(err);
	sum->list = *list;
	*list = (struct recording_list){ 0 };
	sum->options = *options;

	int status = open_first(sum, err);
	if (status == 0)
		status = make_whole(sum, err);
	if (status < 0)
		recording_sum_close(sum);
	else
		*out = sum;
	return status;
}

void recording_sum_close(struct recording_sum *sum)
{
	if (!sum)
		return;
	recording_close(sum->first);
	system_destroy(sum->whole.system);
	kept_builds_free(&sum->builds);
	recording_list_free(&sum->list);
	text_free(&sum->health.warnings);
	table_free(&sum->warnings);
	table_free(&sum->identities);
	free(sum->is_left_out);
	free(sum);
}

/* `archive` leaves its file beside the recording. */
static int note_twin(struct sum_part *part, struct text *lines, struct hind_error *err)
{
	struct recording_sum *sum = part->sum;
	bool is_archive = perf_file_archive(part->recording->file);
	struct recording_id id;

	TRY(recording_identify(part->recording, err, &id));
	uint64_t key = hash_bytes(id.digits, strlen(id.digits));
	uint64_t twin = table_number(&sum->identities, key, !is_archive);
	if (twin) {
		text_string(lines, "it has the same recording as ");
		text_name(lines, sum->list.recordings.items[twin - 1].path, 0);
		text_string(lines, ", and both are counted\n");
	}
	struct table_entry *entry = table_insert(&sum->identities, key, is_archive);
	if (!entry)
		return fail_memory(err);
	entry->number = part->number + 1;
	return 0;
}

static int add_health(struct sum_part *part, struct hind_error *err)
{
	struct recording_sum *sum = part->sum;
	const struct recording *recording = part->recording;
	AUTO_TEXT struct text lines = { 0 };

	sum->health.gaps += tally_gap_count(&part->tally);
	sum->health.lost_samples += perf_file_lost_samples(recording->file);
	sum->health.record_losses += perf_file_record_count(recording->file, RECORD_LOST);
	sum->health.is_partly_untraced |= recording_is_partly_untraced(recording);
	sum->whole.trace.is_translated |= recording->trace.is_translated;
	sum->options.describe(sum->options.context, recording, &part->tally, &lines);
	TRY(note_twin(part, &lines, err));
	return sum_warn(sum, recording->name, &lines, err);
}

struct part_progress {
	struct progress whole;
	size_t number, count;
};

static bool update_progress(void *context, uint64_t done, uint64_t total)
{
	const struct part_progress *part = context;
	double share = total ? (double)min_u64(done, total) / (double)total : 0;

	return !part->whole.update || part->whole.update(part->whole.context,
							 part->number * PROGRESS_STEPS +
								 (uint64_t)(share * PROGRESS_STEPS),
							 part->count * PROGRESS_STEPS);
}

/* A filter's errors speak only of "the recording". */
static int make_filter(const struct sum_part *part, struct hind_error *err, struct filter *out)
{
	struct hind_error cause;

	if (recording_filter(part->recording, &part->sum->options.filter, &cause, out) < 0)
		return fail(err, cause.status, "%s: %s", part->recording->name, cause.message);
	return 0;
}

static int add_part(struct sum_part part, const struct part_adder *adder, struct hind_error *err)
{
	struct recording_sum *sum = part.sum;
	AUTO(filter_free) struct filter filter = { 0 };
	struct part_progress progress = { .whole = part.options.progress,
					  .number = part.number,
					  .count = sum->list.recordings.count };

	TRY(make_filter(&part, err, &filter));
	part.options.filter = &filter;
	part.options.progress =
		(struct progress){ .update = update_progress, .context = &progress };
	part.options.is_one_of_many = true;
	TRY(progress_report(part.options.progress, 0, 1, err));
	TRY(sum_check_needs(&part, adder->needs, err));

	int status = adder->add(adder->context, &part, err);
	if (status == 0)
		status = image_set_check(part.recording->images, err);
	if (status == 0 && !sum->has_been_read)
		status = add_health(&part, err);
	tally_free(&part.tally);
	return status;
}

static int visit_part(struct recording_sum *sum, size_t number,
		      const struct profile_options *options, const struct part_adder *adder,
		      struct hind_error *err)
{
	AUTO_RECORDING struct recording *opened = NULL;
	bool is_open = number == sum->first_number && !sum->has_been_read;

	if (!is_open)
		TRY(open_part(sum, number, err, &opened));
	struct recording *recording = is_open ? sum->first : opened;
	if (!recording)
		return 0;

	int status = add_part(
		(struct sum_part){
			.sum = sum, .recording = recording, .number = number, .options = *options },
		adder, err);
	/* A result refers to the images even after a failure. */
	bool fits = kept_builds_end_part(&sum->builds, recording);
	return status < 0 || fits ? status : fail_memory(err);
}

int sum_visit(struct recording_sum *sum, const struct profile_options *options,
	      struct part_adder adder, struct hind_error *err)
{
	AUTO_TEXT struct text lines = { 0 };

	for (size_t i = 0; i < sum->list.recordings.count; i++)
		if (!sum->is_left_out[i] && (!adder.chosen || adder.chosen[i]))
			TRY(visit_part(sum, i, options, &adder, err));
	sum->has_been_read = true;
	kept_builds_describe(&sum->builds, &lines);
	TRY(sum_warn(sum, NULL, &lines, err));
	return kept_builds_check(&sum->builds, err);
}

int sum_check_rereading(const struct recording_sum *sum, const char *what, struct hind_error *err)
{
	vec_for_each(listed, &sum->list.recordings) {
		struct stat status;
		if (!strcmp(listed->path, "-") ||
		    (stat(listed->path, &status) == 0 && S_ISFIFO(status.st_mode)))
			return fail(err, HIND_ERR_ARGUMENT,
				    "%s reads each of several recordings more than once, so save "
				    "-i %s to a file first",
				    what, listed->path);
	}
	return 0;
}
