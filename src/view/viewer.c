#include "view/viewer.h"

#include "base/clock.h"
#include "profile/sampled.h"

enum {
	NS_PER_MS = 1000000,
	FIRST_PREVIEW_NS = 150 * NS_PER_MS,
	/* The pass goes on for so many times as long as its last preview took. */
	WORK_PER_PREVIEW = 16,
	LONGEST_WAIT_MS = 1000,
	THREAD_BYTES = 64 << 20,
};

/* The library has one progress function for a recording, and calls it on the thread of the work. */
static _Thread_local const struct query *current_query;

void viewer_work_for(const struct query *query)
{
	current_query = query;
}

void json_add_members(struct json *json, const struct text *members)
{
	json_key(json, NULL);
	text_bytes(json->text, members->bytes, members->size);
	json->text->failed |= members->failed;
}

/* A preview is what an exported page has. */
static int publish_preview(struct viewer *viewer, struct page_contents contents,
			   struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	contents.recording = viewer->recording;
	contents.filter = viewer->options.filter;
	TRY(page_add_contents(&contents, &(struct json){ .text = &text }, err));
	if (text.failed)
		return fail_memory(err);
	pthread_mutex_lock(&viewer->lock);
	struct text old = viewer->preview;
	viewer->preview = text;
	text = old;
	viewer->preview_number++;
	viewer->wants_preview = false;
	pthread_cond_broadcast(&viewer->changed);
	pthread_mutex_unlock(&viewer->lock);
	return 0;
}

/* Of as much as has been read. One that fails is only missed. */
static void make_preview(struct viewer *viewer, const struct trace_survey *survey)
{
	struct page_contents contents = { .profile = &survey->profile,
					  .overview = survey->overview,
					  .is_partial = true };
	uint64_t start = monotonic_ns();
	publish_preview(viewer, contents, NULL);
	uint64_t end = monotonic_ns();

	viewer->next_preview_ns = end + max_u64(WORK_PER_PREVIEW * (end - start), FIRST_PREVIEW_NS);
}

static int on_progress(void *context, uint64_t done, uint64_t total)
{
	struct viewer *viewer = context;

	pthread_mutex_lock(&viewer->lock);
	viewer->done = done;
	viewer->total = total;
	bool stops = viewer->stage == STAGE_STOPPING, wants_preview = viewer->wants_preview;
	pthread_mutex_unlock(&viewer->lock);
	if (current_query)
		return stops || query_is_abandoned(current_query);

	const struct trace_survey *survey = viewer->handle->growing_survey;
	if (wants_preview && survey && survey->overview &&
	    monotonic_ns() >= viewer->next_preview_ns)
		make_preview(viewer, survey);
	return progress_report(viewer->progress, done, total, NULL);
}

static void set_stage(struct viewer *viewer, enum viewer_stage stage)
{
	pthread_mutex_lock(&viewer->lock);
	viewer->stage = stage;
	viewer->done = viewer->total = 0;
	pthread_cond_broadcast(&viewer->changed);
	pthread_mutex_unlock(&viewer->lock);
}

int viewer_start(struct recording *recording, struct viewer_options options, struct hind_error *err,
		 struct viewer **out)
{
	struct viewer *viewer = calloc(1, sizeof(*viewer));
	if (!viewer || !(viewer->handle = handle_create(recording->name))) {
		free(viewer);
		return fail_memory(err);
	}
	viewer->recording = viewer->handle->recording = recording;
	viewer->handle->options = (struct hind_options){ .flags = HIND_OPEN_TIMELINE,
							 .progress = on_progress,
							 .context = viewer };
	viewer->handle->filter = options.filter;
	viewer->options = options;
	pthread_mutex_init(&viewer->lock, NULL);
	pthread_mutex_init(&viewer->scope_lock, NULL);
	pthread_cond_init(&viewer->changed, NULL);

	int status = http_start(viewer, err);
	if (status < 0)
		viewer_stop(viewer);
	else
		*out = viewer;
	return status;
}

const char *viewer_address(const struct viewer *viewer)
{
	return viewer->address;
}

/* Several recordings have no timeline in common, and are not kept open. */
static int read_sum(struct viewer *viewer, struct hind_error *err, const struct tally **tally)
{
	TRY(profiles_prepare(viewer, err));
	*tally = &viewer->whole.profile->tally;
	TRY(publish_preview(viewer, (struct page_contents){ .profile = viewer->whole.profile },
			    err));
	set_stage(viewer, STAGE_COMPLETE);
	return 0;
}

int viewer_read(struct viewer *viewer, struct progress progress, struct hind_error *err,
		const struct tally **tally)
{
	viewer->progress = progress;
	viewer->next_preview_ns = monotonic_ns() + FIRST_PREVIEW_NS;
	if (viewer->recording->sum)
		return read_sum(viewer, err, tally);
	TRY(survey_of(viewer->handle, err, &viewer->survey));
	TRY(profiles_prepare(viewer, err));
	*tally = &viewer->whole.profile->tally;
	viewer->has_calls = viewer->counts_calls && overview_track_count(viewer->survey->overview);
	/* What takes another pass over a trace need not hold up its calls. */
	if (viewer->has_calls) {
		viewer->origin = page_origin(viewer->survey->overview);
		set_stage(viewer, STAGE_READY);
	}
	TRY(marks_read(viewer, err));
	TRY(waits_read(viewer, err));
	if (!viewer->counts_calls && !viewer->whole.functions.count && !viewer->waits.list.count &&
	    filter_is_empty(viewer->options.filter))
		return profile_refuse_no_samples(viewer->recording, err);
	if (!viewer->has_calls) {
		viewer->origin = viewer->marks.first_time;
		/* A trace of which nothing passes the filter is still a trace. */
		viewer->has_calls = viewer->counts_calls && !viewer->marks.seen;
	}
	set_stage(viewer, STAGE_COMPLETE);
	return 0;
}

void viewer_stop(struct viewer *viewer)
{
	if (!viewer)
		return;
	set_stage(viewer, STAGE_STOPPING);
	http_stop(viewer);
	scoped_profile_free(&viewer->last_scope);
	scoped_profile_free(&viewer->whole);
	marks_free(&viewer->marks);
	vec_free(&viewer->waits.list);
	vec_for_each(event, &viewer->events)
		free(*event);
	vec_free(&viewer->events);
	text_free(&viewer->preview);
	viewer->handle->recording = NULL;
	hind_close(viewer->handle);
	pthread_cond_destroy(&viewer->changed);
	pthread_mutex_destroy(&viewer->scope_lock);
	pthread_mutex_destroy(&viewer->lock);
	free(viewer);
}

/* Under the lock. */
static void wait_for_change(struct viewer *viewer, uint64_t milliseconds)
{
	uint64_t end = monotonic_ns() + milliseconds * NS_PER_MS;
	struct timespec deadline = { .tv_sec = (time_t)(end / NS_PER_SECOND),
				     .tv_nsec = (long)(end % NS_PER_SECOND) };

	pthread_cond_clockwait(&viewer->changed, &viewer->lock, CLOCK_MONOTONIC, &deadline);
}

int viewer_wait(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;

	pthread_mutex_lock(&viewer->lock);
	while (viewer->stage == STAGE_READING && !query_is_abandoned(query))
		wait_for_change(viewer, LONGEST_WAIT_MS);
	bool is_ready = viewer->stage == STAGE_READY || viewer->stage == STAGE_COMPLETE;
	pthread_mutex_unlock(&viewer->lock);
	return is_ready ? 0 : fail(err, HIND_ERR_CANCELLED, "cancelled");
}

bool viewer_is_complete(struct viewer *viewer)
{
	pthread_mutex_lock(&viewer->lock);
	bool is_complete = viewer->stage == STAGE_COMPLETE;
	pthread_mutex_unlock(&viewer->lock);
	return is_complete;
}

int viewer_need_trace(const struct viewer *viewer, struct hind_error *err)
{
	if (viewer->survey->overview)
		return 0;
	return fail(err, HIND_ERR_UNSUPPORTED, "%s has no Intel PT trace, and so no calls",
		    viewer->recording->name);
}

int answer_status(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	struct json *json = query->json;
	uint64_t wait = 0, wants_preview = 0;

	TRY(query_number(query, "wait", err, &wait));
	TRY(query_number(query, "preview", err, &wants_preview));
	pthread_mutex_lock(&viewer->lock);
	viewer->wants_preview |= wants_preview > 0;
	if (wait && viewer->stage < STAGE_COMPLETE)
		wait_for_change(viewer, min_u64(wait, LONGEST_WAIT_MS));
	page_add_name(json, "name", viewer->recording->name);
	json_flag(json, "ready", viewer->stage != STAGE_READING);
	json_flag(json, "complete", viewer->stage == STAGE_COMPLETE);
	json_flag(json, "sum", viewer->recording->sum);
	json_number(json, "done", viewer->done);
	json_number(json, "total", viewer->total);
	json_number(json, "preview", viewer->preview_number);
	json_number(json, "cancelled", viewer->cancelled);
	pthread_mutex_unlock(&viewer->lock);
	return 0;
}

int answer_preview(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;

	pthread_mutex_lock(&viewer->lock);
	bool has_one = viewer->preview_number;
	if (has_one)
		json_add_members(query->json, &viewer->preview);
	pthread_mutex_unlock(&viewer->lock);
	return has_one ? 0 : fail(err, HIND_ERR_ARGUMENT, "there is no preview; see api/status");
}

int answer_summary(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	struct json *json = query->json;
	bool is_complete = viewer_is_complete(viewer);
	struct page_contents contents = { .recording = viewer->recording,
					  .profile = viewer->whole.profile,
					  .filter = viewer->options.filter,
					  .overview = viewer->has_calls ? viewer->survey->overview
									: NULL };

	TRY(page_add_summary(&contents, THREAD_BYTES, json, err));
	if (is_complete)
		marks_add_threads(viewer, json);
	json_open(json, "events", '[');
	vec_for_each(event, &viewer->events)
		page_add_name(json, NULL, *event);
	json_close(json, ']');
	profiles_add_table_names(viewer, is_complete, json);
	json_flag(json, "complete", is_complete);
	json_flag(json, "marks", is_complete && viewer->marks.list.count);
	json_flag(json, "waits", is_complete && viewer->waits.list.count);
	return 0;
}
