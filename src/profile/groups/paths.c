#include "profile/groups/paths.h"

#include "base/options.h"
#include "profile/code/cost.h"
#include "profile/groups/traced_paths.h"
#include "profile/sum/results.h"

/* Stands in a tree for the part of a function that is in one file or on one line. */
struct site {
	struct function frame; /* a copy, with the same index */
	const struct function *function;
	const char *file;
	uint32_t line;
};

static const char *dso_of(const struct grouping *grouping, const struct function *function)
{
	return grouping->dso_of ? grouping->dso_of(function) : function->dso;
}

bool grouping_chooses(const struct grouping *grouping, const struct function *function)
{
	return function_choice_has(grouping->functions, function) &&
	       (!grouping->dsos || is_listed(grouping->dsos, dso_of(grouping, function)));
}

bool group_of_function(const struct grouping *grouping, const struct owner *owner,
		       const struct function *function, struct name_pool *dsos, struct group *out)
{
	*out = owner ? owner->group : (struct group){ 0 };
	out->function = function;
	out->dso = name_pool_intern(dsos, dso_of(grouping, function));
	return out->dso;
}

static const struct function *find_owner(void *context, const struct item *item)
{
	struct path_source *source = context;
	const struct owner *owner = owners_find(source->owners, item->context.thread,
						item->context.comm, item->sample.cpu);
	return owner ? &owner->mark : NULL;
}

static struct source_frame line_of(const struct path_source *source, struct code_place place,
				   size_t level)
{
	struct source_frame frames[MOST_INLINED + 1];
	if (!place.mapping)
		return (struct source_frame){ 0 };

	struct image *image = place.mapping->image;
	uint64_t offset = mapping_offset(place.mapping, place.ip);
	size_t count = source->options.inlined ? image_source_at(image, offset, frames, level + 1)
					       : image_line_at(image, offset, frames);
	return level < count && frames[level].file ? frames[level] : (struct source_frame){ 0 };
}

static const struct function *find_site(void *context, const struct function *function,
					const struct mapping *mapping, uint64_t address,
					size_t level)
{
	struct path_source *source = context;
	struct source_frame at =
		line_of(source, (struct code_place){ .mapping = mapping, .ip = address }, level);
	struct site site = { .frame = *function,
			     .function = function,
			     .line = source->frame_keys & GROUP_BY_LINE ? at.line : 0 };
	if (at.file && !(site.file = source_path_of(&source->files, at.file)))
		return NULL;

	struct table_entry *entry = table_insert(&source->sites, (uintptr_t)site.file,
						 (uint64_t)function->index << 32 | site.line);
	if (entry && !entry->pointer)
		entry->pointer = arena_copy(&source->site_arena, &site, sizeof(site));
	return entry ? entry->pointer : NULL;
}

static int give_events(const struct path_source *source, const struct path_reader *reader,
		       struct hind_error *err)
{
	vec_for_each(event, &source->sampled.events) {
		AUTO(call_outline_free) struct call_outline outline = { 0 };
		TRY(call_outline_make_unsorted(&event->tree, err, &outline));
		TRY(reader->take(reader->context, &outline, event->name ? event : NULL, err));
	}
	return 0;
}

static int read_samples(struct path_source *source, const struct path_reader *reader,
			struct hind_error *err)
{
	source->sampled.namer = (struct frame_namer){ .root = find_owner,
						      .site = source->frame_keys ? find_site : NULL,
						      .context = source };
	TRY(sampled_profile_build(source->recording, &source->options, err, &source->sampled));
	return give_events(source, reader, err);
}

int path_source_read(struct path_source *source, const struct path_reader *reader,
		     struct hind_error *err)
{
	if (!source->owners &&
	    !(source->owners = owners_create(source->recording->system, source->grouping.keys)))
		return fail_memory(err);
	if (source->recording->sum) {
		TRY(sum_owned_paths(source->recording->sum, source, err));
		return give_events(source, reader, err);
	}
	if (profile_takes_samples(source->recording, &source->options))
		return read_samples(source, reader, err);

	if (source->frame_keys)
		return fail(err, HIND_ERR_ARGUMENT,
			    "the stacks of a trace have functions, and no source lines; for totals "
			    "or trees by line, make samples of it with --itrace=i1000ig");
	/* A function may be chosen by a name that it gets only at the end of a pass. */
	if (source->grouping.functions && !source->traced.session)
		TRY(profile_settle(source->recording, &source->options, err, &source->traced));
	return traced_paths_read(source, reader, err);
}

void path_source_free(struct path_source *source)
{
	owners_destroy(source->owners);
	sampled_profile_free(&source->sampled);
	profile_free(&source->traced);
	table_free(&source->sites);
	arena_free(&source->site_arena);
	source_paths_free(&source->files);
	name_pool_free(&source->dsos);
}

const struct tally *path_source_tally(const struct path_source *source)
{
	return source->traced.session ? &source->traced.tally : &source->sampled.tally;
}

unsigned path_source_measures(const struct path_source *source)
{
	return profile_takes_samples(source->recording, &source->options)
		       ? MEASURES_SAMPLES | MEASURES_PERIODS
		       : measures_of_trace(&source->recording->trace);
}

bool path_source_group(struct path_source *source, const struct owner *owner,
		       const struct function *frame, struct group *out)
{
	if (!source->frame_keys)
		return group_of_function(&source->grouping, owner, frame, &source->dsos, out);

	const struct site *site = (const struct site *)frame;
	if (!group_of_function(&source->grouping, owner, site->function, &source->dsos, out))
		return false;
	out->file = site->file;
	out->line = site->line;
	return true;
}

/* Workers may be adding functions meanwhile. */
static bool is_chosen(struct path_source *source, const struct function *function)
{
	struct function_set *set =
		source->traced.session ? source->traced.functions : source->sampled.functions;

	function_set_lock(set);
	bool chosen = grouping_chooses(&source->grouping, function);
	function_set_unlock(set);
	return chosen;
}

static bool find_row(struct row_finder *finder, const struct owner *owner,
		     const struct function *frame, uint32_t *row)
{
	uint64_t known = table_number(&finder->known, (uintptr_t)owner, (uintptr_t)frame);
	*row = known ? known - 1 : 0;
	if (known)
		return true;

	struct group group;
	if (!path_source_group(finder->source, owner, frame, &group))
		return false;
	if (is_chosen(finder->source, group.function)) {
		group = group_reduce(&group, finder->source->grouping.keys);
		if (!(*row = group_set_number(finder->groups, &group)))
			return false;
	}
	struct table_entry *entry =
		table_insert(&finder->known, (uintptr_t)owner, (uintptr_t)frame);
	if (entry)
		entry->number = *row + 1;
	return entry;
}

static void close_nodes(struct row_finder *finder, size_t left)
{
	while (finder->open.count > left) {
		struct node_row closed =
			finder->nodes.items[finder->open.items[--finder->open.count]];
		finder->innermost.items[closed.row] = closed.outer;
	}
}

bool row_finder_run(struct row_finder *finder, const struct call_outline *outline)
{
	const struct owner *owner = NULL;

	finder->nodes.count = 0;
	if (!vec_extend_to(&finder->nodes, outline->count))
		return false;
	for (uint32_t node = CALL_TREE_ROOT; (node = call_outline_next(outline, node, false));) {
		const struct function *frame = outline->tree->nodes.items[node].function;
		struct node_row *found = &finder->nodes.items[node];
		if (outline->nodes[node].depth == 1) {
			owner = owner_of_mark(frame);
			continue;
		}
		close_nodes(finder, outline->nodes[node].depth - 2);
		if (!find_row(finder, owner, frame, &found->row) ||
		    !vec_extend_to(&finder->innermost, found->row + 1ULL) ||
		    !vec_push(&finder->open, node))
			return false;
		found->outer = finder->innermost.items[found->row];
		finder->innermost.items[found->row] = node;
	}
	close_nodes(finder, 0);
	return true;
}

void row_finder_free(struct row_finder *finder)
{
	vec_free(&finder->nodes);
	table_free(&finder->known);
	vec_free(&finder->open);
	vec_free(&finder->innermost);
}
