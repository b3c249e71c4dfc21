#include "export/compilers/target_binary.h"

#include <errno.h>

#include "base/prefix.h"
#include "image/companions.h"
#include "profile/sum/results.h"
#include "system/jit.h"

static bool is_library(const char *name)
{
	const char *suffix = strstr(name, ".so");
	return suffix && (!suffix[3] || suffix[3] == '.');
}

/* A JIT compiler's code may lie in a file: one of raw bytes, a memfd, or one from perf inject. */
static bool is_generated(struct image *image)
{
	const struct image_description *file = image_describe(image);
	size_t segments;

	if (names_code_file(file->path) || jit_is_function(image))
		return true;
	if (file->build_id.size || is_library(basename(file->path)))
		return false;
	image_segments(image, &segments);
	if (segments)
		return false;
	return image_state(image) == IMAGE_FOUND || has_prefix(file->path, "/memfd:") ||
	       has_prefix(file->path, "anon_inode:") || has_prefix(file->path, "/dev/");
}

/* A deleted file with no build id may be the program, or may have held generated code. */
static unsigned default_fitness(struct image *image)
{
	const struct image_description *file = image_describe(image);

	if (is_generated(image))
		return 0;
	if (is_library(basename(file->path)))
		return 1;
	return !file->build_id.size && strstr(file->path, " (deleted)") && !image_file_path(image)
		       ? 2
		       : 3;
}

/* How well @candidate fits what was asked for; 0 if it does not. */
static unsigned fitness(struct image *candidate, const char *name, const struct build_id *id)
{
	const struct image_description *image = image_describe(candidate);
	const char *own_name = basename(image->path);
	if (image->kind != IMAGE_FILE)
		return 0;
	if (!name)
		return default_fitness(candidate);
	if (id->size && build_id_equal(id, &image->build_id))
		return 3;
	if (strcmp(name, image->path) == 0)
		return 2;
	return strcmp(basename(name), own_name) == 0;
}

static int choose_image(const struct recording *recording, const char *name, struct hind_error *err,
			struct target_binary *target)
{
	size_t image_count = image_set_count(recording->images);
	AUTO_FREE uint64_t *branches = calloc(image_count + 1, sizeof(*branches));
	if (!branches)
		return fail_memory(err);
	vec_for_each(edge, &target->counts.edges.list)
		if (edge->from.image)
			branches[image_describe(edge->from.image)->index] += edge->count;

	unsigned best_fit = 0;
	uint64_t most = 0;
	for (size_t at = 0; at < image_count; at++) {
		struct image *image = image_set_at(recording->images, at);
		unsigned fit = branches[at] ? fitness(image, name, &target->file.build_id) : 0;
		if (fit && (fit > best_fit || (fit == best_fit && branches[at] > most))) {
			target->image = image;
			best_fit = fit;
			most = branches[at];
		}
	}
	if (target->image)
		return 0;
	if (!name)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no branches in a program or a library; "
			    "hindtrace report --branches shows what it has",
			    recording->name);
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has no branches in %s; hindtrace report --branches shows where they are",
		    recording->name, name);
}

static int find_file(const struct recording *recording, const char *name, struct hind_error *err,
		     struct target_binary *out)
{
	const struct image_description *image = image_describe(out->image);
	if (out->file.segments.count && image->build_id.size &&
	    !build_id_equal(&image->build_id, &out->file.build_id))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s is another build than the one in %s, which has build id %s; "
			    "name that build, or record again",
			    name, recording->name, build_id_text(&image->build_id).digits);

	if (!out->file.segments.count) {
		binary_close(&out->file);
		if (binary_open_image(out->image, &out->file) == ENOMEM)
			return fail_memory(err);
	}
	if (out->file.segments.count)
		return 0;
	const char *problem = image_problem(out->image);
	if (problem)
		return fail(err, HIND_ERR_UNSUPPORTED, "%s, or name a copy with --binary", problem);
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s is not an ELF file, so no compiler made its code; "
		    "choose a program or a library with --binary",
		    image->path);
}

/* A fleet is often between two releases. */
static void note_other_builds(struct export_job *job, struct image *chosen)
{
	const struct image_set *images = job->recording->images;
	const char *name = image_describe(chosen)->short_name;
	const struct build_id *id = image_build_id(chosen);

	for (size_t at = 0; at < image_set_count(images); at++) {
		struct image *other = image_set_at(images, at);
		if (strcmp(image_describe(other)->short_name, name) != 0 ||
		    build_id_equal(image_build_id(other), id))
			continue;
		text_printf(&job->notes,
			    "only build %s of %s is counted; for another, give --binary a copy of "
			    "it\n",
			    id->size ? build_id_text(id).digits : "without an id", name);
		return;
	}
}

int target_binary_choose(struct export_job *job, struct hind_error *err, struct target_binary *out)
{
	const struct profile_options *options = &job->options.profile;
	const char *name = job->options.binary;

	if (name && binary_open(name, &out->file) == ENOMEM)
		return fail_memory(err);
	TRY(branch_counts_take_any(job->recording, options, err, &out->counts,
				   &job->profile.tally));
	TRY(choose_image(job->recording, name, err, out));
	TRY(find_file(job->recording, name, err, out));
	if (!name)
		text_printf(&job->notes, "this is for %s; --binary chooses another file\n",
			    image_describe(out->image)->path);
	if (job->recording->sum)
		note_other_builds(job, out->image);
	return 0;
}

void target_binary_close(struct target_binary *target)
{
	edge_counts_free(&target->counts);
	binary_close(&target->file);
}

bool target_binary_address(const struct target_binary *target, struct image_offset site,
			   uint64_t *out)
{
	return site.image == target->image && binary_address_of(&target->file, site.offset, out);
}
