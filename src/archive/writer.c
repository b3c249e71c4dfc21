#include "archive/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>

#include "archive/libarchive.h"
#include "archive/limits.h"

enum { BLOCK_SIZE = 256 << 10, LONGEST_LABEL = 64 };

static const uint8_t zeros[8 * TAR_BLOCK];

void archive_plan_free(struct archive_plan *plan)
{
	text_free(&plan->entries);
	vec_free(&plan->files);
	vec_free(&plan->parts);
	table_free(&plan->files_by_contents);
	arena_free(&plan->arena);
}

void archive_plan_recording(struct archive_plan *plan, const char *name, uint64_t time)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%" PRIu64, time);
	manifest_add(&plan->entries, &(struct manifest_entry){ .role = "recording",
							       .path = "name",
							       .build_id = "",
							       .state = "",
							       .value = name });
	manifest_add(&plan->entries, &(struct manifest_entry){ .role = "recording",
							       .path = "time",
							       .build_id = "",
							       .state = "",
							       .value = digits });
	plan->time = time;
}

void archive_plan_part(struct archive_plan *plan, const char *suffix, const struct input *source)
{
	char name[TAR_LONGEST_NAME + 1];

	snprintf(name, sizeof(name), ARCHIVED_RECORDING "%s", suffix);
	struct planned_member part = { .name = arena_string(&plan->arena, name),
				       .source = *source };
	plan->failed |= !part.name || !vec_push(&plan->parts, part);
}

/* The end of the path is only for people, so it is made safe for any tar to list and extract. */
static const char *member_name(struct archive_plan *plan, const struct manifest_entry *key)
{
	static const char safe[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.";
	const char *slash = strrchr(key->path, '/');
	char name[TAR_LONGEST_NAME + 1];

	snprintf(name, sizeof(name), ARCHIVED_FILES "%zu-%s-%.*s", plan->files.count, key->role,
		 LONGEST_LABEL, slash ? slash + 1 : key->path);
	for (char *at = name + strlen(ARCHIVED_FILES); *(at += strspn(at, safe));)
		*at++ = '_';
	return arena_string(&plan->arena, name);
}

/* NULL when out of memory. */
static const char *member_with(struct archive_plan *plan, const struct manifest_entry *key,
			       const void *bytes, size_t size)
{
	uint64_t hash = hash_bytes(bytes, size);
	uint64_t number = table_number(&plan->files_by_contents, hash, size);
	if (number && memcmp(plan->files.items[number - 1].bytes, bytes, size) == 0)
		return plan->files.items[number - 1].name;

	struct planned_member file = { .name = member_name(plan, key),
				       .bytes = bytes,
				       .source = { .size = size } };
	if (!file.name || !vec_push(&plan->files, file))
		return NULL;
	struct table_entry *entry = table_insert(&plan->files_by_contents, hash, size);
	if (!entry)
		return NULL;
	entry->number = plan->files.count;
	return file.name;
}

void archive_plan_file(struct archive_plan *plan, struct manifest_entry key, const void *bytes,
		       size_t size)
{
	key.state = ARCHIVE_FOUND;
	key.value = member_with(plan, &key, bytes, size);
	if (key.value)
		manifest_add(&plan->entries, &key);
	else
		plan->failed = true;
}

struct packer {
	struct libarchive library;
	/* libarchive writes the tar file, but cannot give each member a frame and a checksum. */
	struct archive *tar;
	struct archive_entry *entry;
	ZSTD_CCtx *zstd;
	int status; /* of compressing for `tar` */
	struct output *output;
	struct progress progress;
	uint64_t done, total; /* bytes of the tar file */
	uint64_t written;
	struct hind_error *err;
	uint8_t plain[BLOCK_SIZE], compressed[BLOCK_SIZE];
};

static int compress(struct packer *packer, const void *bytes, size_t size, ZSTD_EndDirective mode)
{
	ZSTD_inBuffer in = { .src = bytes, .size = size };
	size_t left;

	do {
		ZSTD_outBuffer out = { .dst = packer->compressed, .size = BLOCK_SIZE };
		left = ZSTD_compressStream2(packer->zstd, &out, &in, mode);
		if (ZSTD_isError(left))
			return fail(packer->err, HIND_ERR_MEMORY, "cannot compress %s: %s",
				    packer->output->name, ZSTD_getErrorName(left));
		TRY(output_write(packer->output, out.dst, out.pos, packer->err));
		packer->written += out.pos;
	} while (in.pos < size || (mode == ZSTD_e_end && left));
	packer->done += size;
	return progress_report(packer->progress, packer->done, packer->total, packer->err);
}

static la_ssize_t take_tar(struct archive *tar, void *context, const void *bytes, size_t size)
{
	(void)tar;
	struct packer *packer = context;

	if (!packer->status)
		packer->status = compress(packer, bytes, size, ZSTD_e_continue);
	return packer->status ? ARCHIVE_FATAL : (la_ssize_t)size;
}

/* Only compressing and allocating can fail. */
static int check_tar(const struct packer *packer, la_ssize_t result)
{
	return result >= 0 ? 0 : packer->status ? packer->status : fail_memory(packer->err);
}

static uint64_t size_in_tar(const struct planned_member *member)
{
	return TAR_BLOCK + align_up(member->source.size, TAR_BLOCK);
}

/* Each member is a frame with a checksum, so a damaged file is noticed before what follows it. */
static int write_member(struct packer *packer, const struct planned_member *member)
{
	const struct input *source = &member->source;

	ZSTD_CCtx_setPledgedSrcSize(packer->zstd, size_in_tar(member));
	packer->library.archive_entry_set_pathname(packer->entry, member->name);
	packer->library.archive_entry_set_size(packer->entry, (la_int64_t)source->size);
	TRY(check_tar(packer, packer->library.archive_write_header(packer->tar, packer->entry)));
	for (uint64_t at = 0; at < source->size; at += BLOCK_SIZE) {
		size_t size = min_u64(source->size - at, BLOCK_SIZE);
		if (!member->bytes)
			TRY(read_exactly(source->fd, source->name, at, packer->plain, size,
					 packer->err));
		TRY(check_tar(packer,
			      packer->library.archive_write_data(
				      packer->tar,
				      member->bytes ? member->bytes + at : packer->plain, size)));
	}
	TRY(check_tar(packer, packer->library.archive_write_finish_entry(packer->tar)));
	return compress(packer, zeros, 0, ZSTD_e_end);
}

/* The trace of a tight loop can shrink by more than the reader allows. Frames that every
 * decompressor skips make up for that. */
static int write_ballast(struct packer *packer)
{
	const uint32_t header[] = { ZSTD_MAGIC_SKIPPABLE_START, sizeof(zeros) };

	while (ARCHIVE_ALLOWANCE + packer->written * ARCHIVE_MOST_GROWTH < packer->done) {
		TRY(output_write(packer->output, header, sizeof(header), packer->err));
		TRY(output_write(packer->output, zeros, sizeof(zeros), packer->err));
		packer->written += sizeof(header) + sizeof(zeros);
	}
	return 0;
}

/* The recording comes last, so that an archive which is cut short within it is still of use. */
static int write_members(struct packer *packer, const struct archive_plan *plan,
			 const struct planned_member *manifest)
{
	const size_t end_size = 2 * (size_t)TAR_BLOCK;

	packer->total = size_in_tar(manifest) + end_size;
	vec_for_each(file, &plan->files)
		packer->total += size_in_tar(file);
	vec_for_each(part, &plan->parts)
		packer->total += size_in_tar(part);

	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	packer->library.archive_entry_set_mode(packer->entry, AE_IFREG | 0600);
	packer->library.archive_entry_set_mtime(packer->entry, (time_t)(uint32_t)plan->time, 0);
	/* GNU's form has room for sizes from 8 GiB up. */
	TRY(check_tar(packer, packer->library.archive_write_set_format_gnutar(packer->tar)));
	packer->library.archive_write_set_bytes_per_block(packer->tar, 0);
	TRY(check_tar(packer, packer->library.archive_write_open(packer->tar, packer, NULL,
								 take_tar, NULL)));

	TRY(write_member(packer, manifest));
	vec_for_each(file, &plan->files)
		TRY(write_member(packer, file));
	vec_for_each(part, &plan->parts)
		TRY(write_member(packer, part));
	TRY(check_tar(packer, packer->library.archive_write_close(packer->tar)));
	TRY(compress(packer, zeros, 0, ZSTD_e_end));
	return write_ballast(packer);
}

int archive_write(const struct archive_plan *plan, struct output *output, struct progress progress,
		  struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	manifest_begin(&text);
	text_bytes(&text, plan->entries.bytes, plan->entries.size);
	if (text.size > LARGEST_MANIFEST || plan->parts.count > ARCHIVE_MOST_PARTS ||
	    plan->files.count + plan->parts.count >= ARCHIVE_MOST_MEMBERS)
		return fail(err, HIND_ERR_LIMIT,
			    "cannot write %s: the recording has or names more files than an "
			    "archive may list. Record fewer processes",
			    output->name);

	AUTO_FREE struct packer *packer = calloc(1, sizeof(*packer));
	if (!packer || plan->failed || plan->entries.failed || text.failed)
		return fail_memory(err);
	TRY(libarchive_load(err, &packer->library));
	packer->tar = packer->library.archive_write_new();
	packer->entry = packer->library.archive_entry_new();
	packer->zstd = ZSTD_createCCtx();
	packer->output = output;
	packer->progress = progress;
	packer->err = err;

	struct planned_member manifest = { .name = MANIFEST_NAME,
					   .bytes = (const uint8_t *)text.bytes,
					   .source = { .size = text.size } };
	int status = packer->tar && packer->entry && packer->zstd
			     ? write_members(packer, plan, &manifest)
			     : fail_memory(err);
	/* Freeing it would write the rest of a member that has failed. */
	packer->status = HIND_ERR_SYSTEM;
	packer->library.archive_write_free(packer->tar);
	packer->library.archive_entry_free(packer->entry);
	ZSTD_freeCCtx(packer->zstd);
	return status;
}
