/* One page that needs nothing else: the files in page/, around a recording as JSON. */
#include "export/html/html.h"

#include "export/exporter.h"

static const uint8_t page_head[] = {
#include "page_head.inc"
};
static const uint8_t page_tail[] = {
#include "page_tail.inc"
};

/* Somewhat more than fit in their bytes. */
enum { MOST_BOXES = 160000 };

void page_begin(struct text *text)
{
	text_bytes(text, page_head, sizeof(page_head));
}

void page_end(struct text *text)
{
	text_bytes(text, page_tail, sizeof(page_tail));
}

int page_add_contents(const struct page_contents *contents, struct json *json,
		      struct hind_error *err)
{
	TRY(page_add_summary(contents, HTML_THREAD_BYTES, json, err));
	json_new_line(json);
	json_open(json, "profile", '{');
	TRY(page_add_profile(contents->profile, NULL, 1, json, err));
	json_close(json, '}');
	if (!contents->overview)
		return 0;
	json_new_line(json);
	json_open(json, "timeline", '{');
	TRY(page_add_overview(contents->overview, json, err));
	json_close(json, '}');
	return 0;
}

static void overview_release(struct overview **overview)
{
	overview_destroy(*overview);
}

static int write_page(struct export_job *job, const struct overview *overview,
		      struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text };
	struct page_contents contents = { .recording = job->recording,
					  .profile = &job->profile,
					  .overview = overview,
					  .filter = job->options.profile.filter };

	page_begin(&text);
	json_open(&json, NULL, '{');
	json_number(&json, "version", PAGE_JSON_VERSION);
	TRY(page_add_contents(&contents, &json, err));
	json_close(&json, '}');
	page_end(&text);
	return output_flush(job->output, &text, err);
}

static int write_html(struct export_job *job, struct hind_error *err)
{
	struct profile_options *options = &job->options.profile;
	struct overview_options keeping = { .most_boxes = MOST_BOXES, .filter = options->filter };
	AUTO(overview_release) struct overview *overview = NULL;
	AUTO(profile_free) struct profile without_inlined = { 0 };

	/* The page has room for far fewer paths anyway. */
	options->folds_only_to_fit = options->max_paths >= USUAL_MAX_PATHS;
	/* Several recordings have no timeline in common. */
	if (job->recording->sum) {
		TRY(export_build_profile(job, 0, NULL, err));
		profile_note_folding(&job->profile, &job->notes);
		return write_page(job, NULL, err);
	}

	TRY(overview_create(job->recording, keeping, err, &overview));
	struct call_sink sink = overview_sink(overview, NULL);
	TRY(export_build_profile(job, 0, options->inlined ? NULL : &sink, err));
	profile_note_folding(&job->profile, &job->notes);
	/* An inlined function has no calls, and would leave a row of the timeline empty. */
	if (options->inlined && !job->profile.event) {
		struct profile_options plain = *options;
		plain.inlined = false;
		plain.skips = SKIPS_ALL;
		TRY(profile_build(job->recording, &plain, &sink, err, &without_inlined));
	}
	TRY(overview_finish(overview, err));
	return write_page(job, job->profile.event ? NULL : overview, err);
}

const struct exporter html_exporter = { .name = "html",
					.extensions = ".html .htm",
					.binary = false,
					.write = write_html,
					.takes = TAKES_PROFILE,
					.has_times = true };
