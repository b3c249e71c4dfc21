/* The yardstick beside perf: counts a recording's instructions with libipt's block decoder. It
 * suits only the benchmark's recordings, which have one process and whole buffers. */
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "perfdata/aux.h"
#include "perfdata/cursor.h"

struct job {
	struct perf_file *file;
	struct pt_image_section_cache *sections; /* libipt caches blocks only for these */
	struct pt_image *image;
	uint64_t instructions, errors;
};

static void job_release(struct job *job)
{
	pt_image_free(job->image);
	pt_iscache_free(job->sections);
	perf_file_close(job->file);
}

static int load_code(struct job *job, struct hind_error *err)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(job->file, PERF_FILE_ORDER, err, &cursor));

	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		if (record->type != RECORD_MMAP && record->type != RECORD_MMAP2)
			continue;
		struct perf_mmap map = perf_record_mmap(record);
		int section = map.executable
				      ? pt_iscache_add_file(job->sections, map.path, map.offset,
							    map.length, map.start)
				      : -1;
		if (section >= 0 &&
		    pt_image_add_cached(job->image, job->sections, section, NULL) < 0)
			return fail_memory(err);
	}
	return status;
}

/* Returns libipt's reason for stopping. */
static int count_until_error(struct job *job, struct pt_block_decoder *decoder, int status)
{
	while (status >= 0) {
		if (status & pts_event_pending) {
			struct pt_event event;
			status = pt_blk_event(decoder, &event, sizeof(event));
		} else {
			struct pt_block block = { 0 };
			status = pt_blk_next(decoder, &block, sizeof(block));
			job->instructions += block.ninsn;
		}
	}
	return status;
}

static int decode(struct job *job, struct text *trace, struct hind_error *err)
{
	struct pt_config config;
	pt_config_init(&config);
	config.begin = (uint8_t *)trace->bytes;
	config.end = config.begin + trace->size;

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	if (!decoder)
		return fail_memory(err);
	pt_blk_set_image(decoder, job->image);
	int status;
	while ((status = pt_blk_sync_forward(decoder)) >= 0)
		job->errors += count_until_error(job, decoder, status) != -pte_eos;
	job->errors += status != -pte_eos;
	pt_blk_free_decoder(decoder);
	return 0;
}

static int decode_ring(struct job *job, int32_t ring, struct hind_error *err)
{
	AUTO_TEXT struct text trace = { 0 };
	vec_for_each(buffer, &perf_file_aux(job->file)->buffers) {
		if (buffer->idx != ring)
			continue;
		/* The next buffer's offset says where this one's padding began. */
		trace.size = min_u64(trace.size, buffer->offset);
		char *end = text_reserve(&trace, buffer->size);
		if (!end)
			return fail_memory(err);
		TRY(perf_aux_read(job->file, buffer, 0, end, buffer->size, err));
		trace.size += buffer->size;
	}
	return trace.size ? decode(job, &trace, err) : 0;
}

static int count_instructions(const char *path, struct hind_error *err)
{
	AUTO(job_release)
	struct job job = { .sections = pt_iscache_alloc(NULL), .image = pt_image_alloc(NULL) };
	if (!job.sections || !job.image)
		return fail_memory(err);
	pt_iscache_set_limit(job.sections, UINT64_MAX);
	TRY(perf_file_open(path, err, &job.file));
	TRY(load_code(&job, err));

	int32_t last_ring = -1;
	vec_for_each(buffer, &perf_file_aux(job.file)->buffers)
		last_ring = buffer->idx > last_ring ? buffer->idx : last_ring;
	for (int32_t ring = 0; ring <= last_ring; ring++)
		TRY(decode_ring(&job, ring, err));

	/* A decoder that skips trace would look faster than it is. */
	if (job.errors)
		return fail(err, HIND_ERR_FORMAT, "%s: libipt met %" PRIu64 " errors", path,
			    job.errors);
	printf("%" PRIu64 " instructions\n", job.instructions);
	return 0;
}

int main(int count, char **arguments)
{
	if (count != 3 || strcmp(arguments[1], "-i") != 0) {
		fputs("Usage: libipt_blocks -i FILE\n", stderr);
		return 2;
	}
	struct hind_error err;
	if (count_instructions(arguments[2], &err) < 0) {
		fprintf(stderr, "libipt_blocks: %s\n", err.message);
		return 1;
	}
	return 0;
}
