#include <sys/mman.h>

#include "base/prefix.h"
#include "profile/sampled.h"
#include "report/branch_report.h"
#include "report/memory_report.h"
#include "samples/branch_counts.h"
#include "view/viewer.h"

enum {
	PROFILE_SCALE = 2, /* of an exported page's room */
	MOST_TABLE_ROWS = 2000,
};

void scoped_profile_free(struct scoped_profile *scoped)
{
	text_free(&scoped->key);
	text_free(&scoped->json);
	vec_free(&scoped->functions);
	profile_free(&scoped->own);
	scoped->profile = NULL;
}

static struct profile_options options_for(struct viewer *viewer, const struct filter *filter)
{
	return (struct profile_options){ .filter = filter,
					 .progress = handle_progress(viewer->handle),
					 .max_paths = USUAL_MAX_PATHS,
					 .folds_only_to_fit = true,
					 .chains = viewer->options.chains };
}

static int add_event(struct viewer *viewer, const char *name, struct hind_error *err)
{
	char *copy = vec_reserve(&viewer->events, 1) ? strdup(name) : NULL;
	if (!copy)
		return fail_memory(err);
	viewer->events.items[viewer->events.count++] = copy;
	return 0;
}

/* Without an @event it is the first, and the viewer learns the names of all. */
static int count_samples(struct viewer *viewer, const struct filter *filter, const char *event,
			 struct hind_error *err, struct profile *out)
{
	struct profile_options options = options_for(viewer, filter);
	AUTO(sampled_profile_free) struct sampled_profile sampled = { 0 };

	if (viewer->recording->has_spe)
		TRY(itrace_parse("i1i", err, &options.itrace));
	TRY(sampled_profile_build(viewer->recording, &options, err, &sampled));
	for (size_t i = 0; !event && i < sampled.events.count; i++)
		TRY(add_event(viewer, sampled.events.items[i].name, err));
	vec_for_each(own, &sampled.events) {
		struct event_profile chosen = *own;
		if (event && strcmp(chosen.name, event) != 0)
			continue;
		*own = sampled.events.items[0];
		sampled.events.items[0] = chosen;
		return sampled_profile_take_first(&sampled, &options, err, out);
	}
	if (!event) {
		/* There may still be waits to show, or a filter to name. */
		const struct perf_header *header = recording_header(viewer->recording);
		event = header && header->events.count ? header->events.items[0]->name : "samples";
		TRY(add_event(viewer, event, err));
	}
	out->event = strdup(event);
	return out->event && call_tree_add_root(&out->tree) ? 0 : fail_memory(err);
}

static int write_members(struct scoped_profile *scoped, struct hind_error *err)
{
	struct json json = { .text = &scoped->json };
	int status = scoped->json.size ? 0
				       : page_add_profile(scoped->profile, &scoped->functions,
							  PROFILE_SCALE, &json, err);

	if (status < 0)
		text_free(&scoped->json);
	return status;
}

int profiles_prepare(struct viewer *viewer, struct hind_error *err)
{
	const struct trace_survey *survey = viewer->survey;
	const struct perf_header *header = recording_header(viewer->recording);
	struct scoped_profile *whole = &viewer->whole;

	if (viewer->recording->sum) {
		struct profile_options options = options_for(viewer, viewer->options.filter);
		whole->profile = &whole->own;
		return profile_build_any(viewer->recording, &options, NULL, err, &whole->own);
	}
	/* A trace may have been recorded without branches, as an addition to samples. */
	viewer->counts_calls = survey->overview &&
			       (viewer->recording->trace.has_branches || !survey->samples.total);
	if (!viewer->counts_calls) {
		TRY(count_samples(viewer, viewer->options.filter, NULL, err, &whole->own));
		whole->profile = &whole->own;
		TRY(profile_list_functions(whole->profile, err, &whole->functions));
		return write_members(whole, err);
	}
	TRY(add_event(viewer, "intel_pt", err));
	for (size_t i = 0;
	     header && i < min_u64(survey->samples.by_event.count, header->events.count); i++)
		if (survey->samples.by_event.items[i])
			TRY(add_event(viewer, header->events.items[i]->name, err));
	whole->profile = &survey->profile;
	vec_for_each(total, &survey->functions)
		if (!vec_push(&whole->functions, *total))
			return fail_memory(err);
	return write_members(whole, err);
}

static int count_calls(struct viewer *viewer, const struct filter *filter, struct hind_error *err,
		       struct profile *out)
{
	struct profile_options options = options_for(viewer, filter);
	struct pass_options pass = pass_options_of(&options);

	pass.start = viewer_checkpoint_for(viewer, filter);
	pass.counts_anew = true;
	profile_init_from(out, &viewer->survey->profile);
	TRY(stack_pass_run(viewer->recording, &pass, NULL, err, out));
	return profile_finish_paths(viewer->recording, &options, pass, out, err);
}

static int count_scope(const struct query *query, const char *event, struct scoped_profile *scoped,
		       struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	AUTO(filter_free) struct filter filter = { 0 };

	TRY(query_filter(query, err, &filter));
	if (viewer->counts_calls && event == viewer->events.items[0])
		TRY(count_calls(viewer, &filter, err, &scoped->own));
	else
		TRY(count_samples(viewer, &filter, event, err, &scoped->own));
	TRY(profile_list_functions(&scoped->own, err, &scoped->functions));
	scoped->profile = &scoped->own;
	return 0;
}

/* A page asks about one part several times in a row, so the last is kept. */
static int use_scope(const struct query *query, const char *event, struct text *key,
		     profile_user *use, struct hind_error *err)
{
	struct scoped_profile *scoped = &query->viewer->last_scope;

	if (!scoped->profile || strcmp(text_terminated(&scoped->key), text_terminated(key)) != 0) {
		scoped_profile_free(scoped);
		scoped->key = *key;
		*key = (struct text){ 0 };
		TRY(scoped->key.failed ? fail_memory(err) : count_scope(query, event, scoped, err));
	}
	return use(query, scoped, err);
}

int query_with_profile(const struct query *query, profile_user *use, struct hind_error *err)
{
	static const char *const names[] = { "from", "to", "tid" };
	struct viewer *viewer = query->viewer;
	const char *asked = query_string(query, "event"),
		   *event = asked ? NULL : *viewer->events.items;
	AUTO_TEXT struct text key = { 0 };

	for (size_t i = 0; asked && i < viewer->events.count; i++)
		if (strcmp(viewer->events.items[i], asked) == 0)
			event = viewer->events.items[i];
	if (!event)
		return fail(err, HIND_ERR_ARGUMENT, "there are no samples of %.200s", asked);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (query_string(query, names[i]))
			text_printf(&key, "%s=%s&", names[i], query_string(query, names[i]));
	if (!key.size && !key.failed && event == viewer->events.items[0])
		return use(query, &viewer->whole, err);

	text_string(&key, event);
	pthread_mutex_lock(&viewer->scope_lock);
	int status = use_scope(query, event, &key, use, err);
	pthread_mutex_unlock(&viewer->scope_lock);
	return status;
}

static int add_profile(const struct query *query, struct scoped_profile *scoped,
		       struct hind_error *err)
{
	TRY(write_members(scoped, err));
	json_add_members(query->json, &scoped->json);
	return 0;
}

int answer_profile(const struct query *query, struct hind_error *err)
{
	return query_with_profile(query, add_profile, err);
}

void profiles_add_table_names(const struct viewer *viewer, bool is_complete, struct json *json)
{
	const struct recording *recording = viewer->recording;
	const struct perf_header *header = recording_header(recording);
	bool has_branches = recording->has_flow && recording->trace.has_branches;
	/* An event's attr does not tell, since perf asks for data sources with --call-graph dwarf.
	 */
	bool has_accesses = recording->has_spe || (is_complete && viewer->marks.has_accesses);

	for (size_t i = 0; header && i < header->events.count; i++)
		has_branches |= has_branch_history(&header->events.items[i]->attr);
	json_open(json, "tables", '[');
	if (has_branches)
		json_string(json, NULL, "branches");
	if (has_accesses)
		json_string(json, NULL, "memory");
	json_close(json, ']');
}

static int write_table(const struct query *query, const char *name, struct output *output,
		       struct hind_error *err)
{
	const struct recording *recording = query->viewer->recording;
	const struct report_style style = { .grid = GRID_JSON, .limit = MOST_TABLE_ROWS };
	struct progress progress = handle_progress(query->viewer->handle);
	AUTO(filter_free) struct filter filter = { 0 };

	TRY(query_filter(query, err, &filter));
	if (name && strcmp(name, "branches") == 0) {
		AUTO(edge_counts_free) struct edge_counts counts = { 0 };
		AUTO(tally_free) struct tally tally = { 0 };
		TRY(branch_counts_take(recording, &filter, progress, err, &counts, &tally));
		return report_branches(recording, &counts, &style, output, err);
	}
	if (!name || !take_prefix(&name, "memory") || (*name && *name++ != ':'))
		return fail(err, HIND_ERR_ARGUMENT, "table needs branches, memory or memory:GROUP");

	AUTO(memory_profile_free) struct memory_profile profile = { 0 };
	TRY(memory_key_parse(name, err, &profile.key));
	TRY(memory_profile_build(recording, &filter, progress, err, &profile));
	return report_memory(&profile, &style, output, err);
}

int answer_table(const struct query *query, struct hind_error *err)
{
	AUTO_CLOSE int fd = memfd_create("table", MFD_CLOEXEC);
	struct output output = output_to_descriptor(fd, "a table");
	struct text *text = query->json->text;

	if (fd < 0)
		return fail_errno(err, "cannot make room for a table");
	TRY(write_table(query, query_string(query, "table"), &output, err));
	size_t size = lseek(fd, 0, SEEK_CUR);
	json_number(query->json, "limit", MOST_TABLE_ROWS);
	json_key(query->json, "rows");
	char *room = text_reserve(text, size);
	if (!room)
		return fail_memory(err);
	text->size += size;
	return output_read_back(&output, 0, room, size, err);
}
