/* pprof's profile.proto, compressed with gzip: a sample for each call path. */
#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>

#include "base/build_id.h"
#include "export/exporter.h"
#include "export/protobuf.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4, LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2 };

/* Deep recursion would make the file quadratic, so past this many frames in all, the deepest paths
 * are shortened. */
enum { FRAME_BUDGET = 64 << 20, HIGHEST_FRAME_LIMIT = 2048, LOWEST_FRAME_LIMIT = 256 };
enum { BUFFER_SIZE = 32 << 10, GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

struct pprof {
	struct output *output;
	z_stream gzip;
	struct text message;
	uint64_t strings;
	struct table functions, images; /* to their ids */
	VEC(uint64_t) path;		/* of function ids, by depth less one */
	size_t frame_limit;		/* a deeper path loses its middle */
	uint64_t shortened;
};

static void pprof_free(struct pprof *pprof)
{
	deflateEnd(&pprof->gzip);
	text_free(&pprof->message);
	table_free(&pprof->functions);
	table_free(&pprof->images);
	vec_free(&pprof->path);
}

static int compress_message(struct pprof *pprof, int flush, struct hind_error *err)
{
	uint8_t buffer[BUFFER_SIZE];

	if (pprof->message.failed)
		return fail_memory(err);
	pprof->gzip.next_in = (const uint8_t *)pprof->message.bytes;
	pprof->gzip.avail_in = pprof->message.size;
	pprof->message.size = 0;
	do {
		pprof->gzip.next_out = buffer;
		pprof->gzip.avail_out = sizeof(buffer);
		deflate(&pprof->gzip, flush);
		TRY(output_write(pprof->output, buffer, sizeof(buffer) - pprof->gzip.avail_out,
				 err));
	} while (!pprof->gzip.avail_out);
	return 0;
}

/* Gives its index. Not for use inside another field. */
static uint64_t add_string(struct pprof *pprof, const char *string)
{
	protobuf_name(&pprof->message, PROFILE_STRING, string);
	return pprof->strings++;
}

static void add_sample_type(struct pprof *pprof, const char *name, const char *unit,
			    bool is_default)
{
	struct text *out = &pprof->message;
	uint64_t name_index = add_string(pprof, name), unit_index = add_string(pprof, unit);

	size_t type = protobuf_begin(out, PROFILE_SAMPLE_TYPE);
	protobuf_number(out, TYPE_NAME, name_index);
	protobuf_number(out, TYPE_UNIT, unit_index);
	protobuf_end(out, type);
	if (is_default)
		protobuf_number(out, PROFILE_DEFAULT_TYPE, name_index);
}

/* These two give an id, and describe what is new. 0 when out of memory. */
static uint64_t mapping_id(struct pprof *pprof, const struct function *function)
{
	struct text *out = &pprof->message;
	size_t known = pprof->images.count;
	uint64_t id = table_intern(&pprof->images, (uintptr_t)function->image, 0);
	if (id <= known)
		return id;

	const struct image_description *image =
		function->image ? image_describe(function->image) : NULL;
	uint64_t file = add_string(pprof, image ? image->path : function->dso);
	uint64_t build_id = image ? add_string(pprof, build_id_text(&image->build_id).digits) : 0;
	size_t mapping = protobuf_begin(out, PROFILE_MAPPING);
	protobuf_number(out, MAPPING_ID, id);
	protobuf_number(out, MAPPING_FILE, file);
	protobuf_number(out, MAPPING_BUILD_ID, build_id);
	protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(out, mapping);
	return id;
}

/* A function has one location, with the same id. */
static uint64_t function_id(struct pprof *pprof, const struct function *function)
{
	struct text *out = &pprof->message;
	size_t known = pprof->functions.count;
	uint64_t id = table_intern(&pprof->functions, (uintptr_t)function, 0);
	if (id <= known)
		return id;

	uint64_t mapping = mapping_id(pprof, function);
	uint64_t name = add_string(pprof, function_label(function));
	size_t entry = protobuf_begin(out, PROFILE_FUNCTION);
	protobuf_number(out, FUNCTION_ID, id);
	protobuf_number(out, FUNCTION_NAME, name);
	protobuf_end(out, entry);

	size_t location = protobuf_begin(out, PROFILE_LOCATION);
	protobuf_number(out, LOCATION_ID, id);
	protobuf_number(out, LOCATION_MAPPING, mapping);
	size_t line = protobuf_begin(out, LOCATION_LINE);
	protobuf_number(out, LINE_FUNCTION, id);
	protobuf_end(out, line);
	protobuf_end(out, location);
	return mapping ? id : 0;
}

static uint64_t count_frames(const struct call_outline *outline, size_t limit)
{
	uint64_t frames = 0;
	for (size_t i = 0; i < outline->tree->nodes.count; i++)
		frames += min_u64(outline->nodes[i].depth, limit);
	return frames;
}

static size_t choose_frame_limit(const struct call_outline *outline)
{
	size_t limit = HIGHEST_FRAME_LIMIT;
	while (limit > LOWEST_FRAME_LIMIT && count_frames(outline, limit) > FRAME_BUDGET)
		limit /= 2;
	return limit;
}

static void add_sample(struct pprof *pprof, struct weight weight)
{
	struct text *out = &pprof->message;
	size_t depth = pprof->path.count, kept = min_u64(depth, pprof->frame_limit);
	size_t sample = protobuf_begin(out, PROFILE_SAMPLE);

	size_t locations = protobuf_begin(out, SAMPLE_LOCATIONS);
	for (size_t i = 0; i < kept; i++) {
		size_t innermost = (i < pprof->frame_limit / 2 ? depth : kept) - 1;
		text_varint(out, pprof->path.items[innermost - i]);
	}
	protobuf_end(out, locations);
	pprof->shortened += kept < depth;

	size_t values = protobuf_begin(out, SAMPLE_VALUES);
	text_varint(out, weight.count);
	text_varint(out, weight.amount);
	protobuf_end(out, values);
	protobuf_end(out, sample);
}

static int add_samples(struct pprof *pprof, const struct call_outline *outline,
		       struct hind_error *err)
{
	for (uint32_t index = CALL_TREE_ROOT; (index = call_outline_next(outline, index, false));) {
		const struct call_node *node = &outline->tree->nodes.items[index];
		uint64_t id = function_id(pprof, node->function);
		pprof->path.count = outline->nodes[index].depth - 1;
		if (!id || !vec_push(&pprof->path, id))
			return fail_memory(err);
		if (node->self.count || node->self.amount)
			add_sample(pprof, node->self);
		if (pprof->message.size >= BUFFER_SIZE)
			TRY(compress_message(pprof, Z_NO_FLUSH, err));
	}
	return 0;
}

static int write_pprof(struct export_job *job, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO(pprof_free) struct pprof pprof = { .output = job->output };

	TRY(export_build_profile(job, SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS, NULL, err));
	TRY(export_outline_paths(job, err, &outline));
	if (deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_memory(err);

	const char *event = job->profile.event;
	bool by_amount = export_weighs_amounts(job);
	add_string(&pprof, "");
	add_sample_type(&pprof, event ? "samples" : "instructions", "count", !by_amount);
	add_sample_type(&pprof, event ? event : "time", event ? "count" : "nanoseconds", by_amount);
	pprof.frame_limit = choose_frame_limit(&outline);
	TRY(add_samples(&pprof, &outline, err));
	if (pprof.shortened)
		text_printf(&job->notes,
			    "%" PRIu64 " call paths are over %zu deep, and lack their middle\n",
			    pprof.shortened, pprof.frame_limit);
	return compress_message(&pprof, Z_FINISH, err);
}

const struct exporter pprof_exporter = { .name = "pprof",
					 .extensions = ".pprof .pb.gz",
					 .binary = true,
					 .write = write_pprof,
					 .takes = TAKES_PROFILE | TAKES_WEIGHT };
