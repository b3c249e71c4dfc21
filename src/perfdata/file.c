#include "perfdata/internal.h"

#include <inttypes.h>

static int require_events(const struct perf_file *file, struct hind_error *err)
{
	if (file->header.events.count)
		return 0;
	if (file->damage.status)
		return fail_at(err, HIND_ERR_FORMAT, file->damage.offset, "%s",
			       file->damage.message);
	uint64_t end = file->parts.items[0].size;
	return fail_at(err, HIND_ERR_FORMAT, end,
		       "%s describes no events before it ends at byte %" PRIu64 ", so the recorder "
		       "failed or the file is cut short. Record it again",
		       file->name, end);
}

/* If an archive is damaged, that is why its recording makes no sense. */
static int read_header(struct perf_file *file, struct hind_error *err)
{
	int status = perf_header_read(file, err);
	const struct hind_error *damage = file->archive ? &file->archive->damage : NULL;

	if (status < 0 && damage && damage->status)
		return fail_at(err, HIND_ERR_FORMAT, damage->offset, "%s", damage->message);
	return status;
}

static int load(struct perf_file *file, const char *path, unsigned workers, struct hind_error *err)
{
	TRY(perf_source_open(file, path, err));
	TRY(read_header(file, err));
	TRY(require_events(file, err));
	if (file->header.directory || file->has_thread_files)
		TRY(perf_source_open_thread_files(file, err));
	TRY(perf_features_parse(file, err));
	TRY(perf_scan(file, workers, err));
	return perf_event_derive_names(file, err);
}

int perf_file_open(const char *path, struct hind_error *err, struct perf_file **out)
{
	return perf_file_open_with(path, (struct perf_open_options){ .workers = 1 }, err, out);
}

int perf_file_open_with(const char *path, struct perf_open_options options, struct hind_error *err,
			struct perf_file **out)
{
	struct perf_file *file = calloc(1, sizeof(*file));
	if (!file)
		return fail_memory(err);
	file->inflated_aux_fd = -1;
	file->changes = options.changes;

	int status = load(file, path, options.workers, err);
	if (status < 0) {
		perf_file_close(file);
		return status;
	}
	*out = file;
	return 0;
}

void perf_file_close(struct perf_file *file)
{
	if (!file)
		return;
	vec_for_each(part, &file->parts) {
		close_at_scope_end(&part->fd);
		vec_free(&part->heads);
	}
	close_at_scope_end(&file->inflated_aux_fd);
	vec_free(&file->parts);
	vec_free(&file->plain_samples);
	vec_free(&file->deaths);
	vec_free(&file->header.events);
	vec_free(&file->header.command_line);
	vec_free(&file->header.pmus);
	vec_free(&file->header.groups);
	vec_free(&file->header.build_ids);
	vec_free(&file->header.id_index);
	vec_free(&file->aux.words);
	vec_free(&file->aux.buffers);
	vec_free(&file->aux.losses);
	table_free(&file->events_by_id);
	table_free(&file->tracepoint_names);
	archive_close(file->archive);
	archive_close(file->cache);
	arena_free(&file->arena);
	free(file);
}

perf_changes perf_file_changes(const struct perf_file *file)
{
	return file->changes;
}

const char *perf_file_name(const struct perf_file *file)
{
	return file->name;
}

const char *perf_file_kcore_directory(const struct perf_file *file)
{
	return file->kcore_directory;
}

uint64_t perf_file_time(const struct perf_file *file)
{
	return file->time;
}

const struct open_archive *perf_file_archive(const struct perf_file *file)
{
	return file->archive && file->archive->is_ours ? file->archive : NULL;
}

const struct open_archive *perf_file_packed_cache(const struct perf_file *file)
{
	const struct open_archive *archive = file->cache ? file->cache : file->archive;
	return archive && !archive->is_ours && archive->members.count ? archive : NULL;
}

size_t perf_file_part_count(const struct perf_file *file)
{
	return file->parts.count;
}

struct input perf_file_part(const struct perf_file *file, size_t index)
{
	const struct perf_part *part = &file->parts.items[index];
	return (struct input){ .fd = part->fd, .name = part->name, .size = part->size };
}

const struct perf_header *perf_file_header(const struct perf_file *file)
{
	return &file->header;
}

uint64_t perf_file_lost_samples(const struct perf_file *file)
{
	return file->lost_samples;
}

uint64_t perf_file_record_count(const struct perf_file *file, enum record_type type)
{
	return file->record_counts[type];
}

uint64_t perf_file_record_total(const struct perf_file *file)
{
	uint64_t total = 0;
	for (int type = 0; type < RECORD_TYPE_COUNT; type++)
		total += file->record_counts[type];
	return total;
}

const struct hind_error *perf_file_damage(const struct perf_file *file)
{
	return file->damage.status ? &file->damage : NULL;
}

const struct aux_index *perf_file_aux(const struct perf_file *file)
{
	return &file->aux;
}

int perf_aux_read(const struct perf_file *file, const struct aux_buffer *buffer, uint64_t start,
		  void *bytes, size_t size, struct hind_error *err)
{
	const char *name = file->parts.items[buffer->part].name;
	if (start > buffer->size || size > buffer->size - start)
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s: cannot read %zu bytes at %" PRIu64
			    " of a trace buffer of %" PRIu64,
			    name, size, start, buffer->size);
	return read_exactly(buffer->fd, name, buffer->position + start, bytes, size, err);
}
