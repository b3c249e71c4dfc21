#include "archive/reader.h"

#include <inttypes.h>

#include "archive/inflater.h"
#include "archive/limits.h"
#include "archive/tar.h"
#include "base/prefix.h"

struct unpacker {
	struct archive *archive;
	struct inflater *inflater;
	const char *name;
	uint64_t allowed;      /* how many more bytes may be inflated */
	uint64_t members_size; /* of the archive's members_fd */
	uint64_t parts_size;
	bool has_manifest;
	const char *problem; /* why the members ended too soon, or NULL */
	uint8_t *block;
	struct hind_error *err;
};

bool archive_has_magic(const uint8_t *bytes)
{
	uint32_t magic = load_u32(bytes);

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static int claim(struct unpacker *unpacker, uint64_t size)
{
	if (size > unpacker->allowed)
		return fail(
			unpacker->err, HIND_ERR_LIMIT,
			"%s unpacks to more than the limit of %d MiB plus %d times its size, so "
			"hindtrace did not write it. Make it again with hindtrace archive",
			unpacker->name, ARCHIVE_ALLOWANCE >> 20, ARCHIVE_MOST_GROWTH);
	unpacker->allowed -= size;
	return 0;
}

static int too_many(struct unpacker *unpacker, const char *what, int limit)
{
	return fail(unpacker->err, HIND_ERR_LIMIT,
		    "%s has more than the limit of %d %s, so hindtrace did not write it. Make it "
		    "again with hindtrace archive",
		    unpacker->name, limit, what);
}

/* Inflates @size bytes into the block, or notes why there were fewer. */
static int take(struct unpacker *unpacker, size_t size, size_t *got)
{
	const struct inflater *inflater = unpacker->inflater;

	TRY(inflater_read(unpacker->inflater, unpacker->block, size, unpacker->err, got));
	if (*got < size)
		unpacker->problem = inflater->problem ? inflater->problem : "it ends early";
	return 0;
}

/* Appends the next @size bytes to the unnamed file *@fd or to @text. Either may be NULL. */
static int copy(struct unpacker *unpacker, uint64_t size, int *fd, struct text *text)
{
	do {
		size_t got;
		TRY(take(unpacker, min_u64(size, INFLATER_BLOCK), &got));
		if (fd)
			TRY(spool_append(fd, unpacker->name, unpacker->block, got, unpacker->err));
		if (text)
			text_bytes(text, unpacker->block, got);
		size -= got;
	} while (size && !unpacker->problem);
	return 0;
}

static int unpack_manifest(struct unpacker *unpacker, const struct tar_member *member)
{
	struct archive *archive = unpacker->archive;

	if (member->size > LARGEST_MANIFEST)
		return too_many(unpacker, "MiB in " MANIFEST_NAME, LARGEST_MANIFEST >> 20);
	TRY(copy(unpacker, member->size, NULL, &archive->manifest));
	unpacker->has_manifest = !unpacker->problem;
	if (!unpacker->has_manifest)
		return 0;
	return manifest_parse(&archive->manifest, unpacker->name, unpacker->err, &archive->entries);
}

static int unpack_part(struct unpacker *unpacker, const struct tar_member *member)
{
	struct archive *archive = unpacker->archive;
	struct archive_part part = {
		.suffix = arena_string(&archive->arena, member->name + strlen(ARCHIVED_RECORDING)),
		.fd = -1
	};

	if (archive->parts.count == ARCHIVE_MOST_PARTS)
		return too_many(unpacker, "files in its recording", ARCHIVE_MOST_PARTS);
	if (!part.suffix || !vec_push(&archive->parts, part))
		return fail_memory(unpacker->err);
	unpacker->parts_size += member->size;
	return copy(unpacker, member->size, &vec_last(&archive->parts)->fd, NULL);
}

static int unpack_file(struct unpacker *unpacker, const struct tar_member *member)
{
	struct archive *archive = unpacker->archive;
	uint64_t padding = tar_padding(member->size);

	/* The padding keeps the structures in each file aligned. */
	TRY(copy(unpacker, member->size + padding, &archive->members_fd, NULL));
	struct archive_member kept = { .name = arena_string(&archive->arena, member->name),
				       .fd = archive->members_fd,
				       .position = unpacker->members_size,
				       .size = member->size };
	unpacker->members_size += member->size + padding;
	if (!kept.name || (!unpacker->problem && !vec_push(&archive->members, kept)))
		return fail_memory(unpacker->err);
	return 0;
}

bool names_thread_file(const char *name)
{
	return take_prefix(&name, "data.") && *name && !name[strspn(name, "0123456789")];
}

static bool names_part(const char *name)
{
	if (take_prefix(&name, ARCHIVED_RECORDING "/"))
		return !strcmp(name, "data") || names_thread_file(name);
	return !strcmp(name, ARCHIVED_RECORDING);
}

static int unpack_member(struct unpacker *unpacker, const struct tar_member *member)
{
	const char *name = member->is_file ? member->name : "";

	TRY(claim(unpacker, TAR_BLOCK + member->size + tar_padding(member->size)));
	if (has_prefix(name, ARCHIVED_FILES))
		return unpack_file(unpacker, member);
	if (names_part(name))
		TRY(unpack_part(unpacker, member));
	else if (!unpacker->has_manifest && strcmp(name, MANIFEST_NAME) == 0)
		TRY(unpack_manifest(unpacker, member));
	else
		TRY(copy(unpacker, member->size, NULL, NULL));
	return unpacker->problem ? 0 : copy(unpacker, tar_padding(member->size), NULL, NULL);
}

/* The last checksum comes after the end of the members. */
static int read_to_end(struct unpacker *unpacker)
{
	for (size_t got = INFLATER_BLOCK; got == INFLATER_BLOCK;) {
		TRY(inflater_read(unpacker->inflater, unpacker->block, got, unpacker->err, &got));
		TRY(claim(unpacker, got));
	}
	unpacker->problem = unpacker->inflater->problem;
	return 0;
}

static int unpack_members(struct unpacker *unpacker)
{
	for (size_t count = 0; !unpacker->problem; count++) {
		struct tar_member member;
		size_t got;
		TRY(take(unpacker, TAR_BLOCK, &got));
		if (unpacker->problem)
			break;
		enum tar_block kind = tar_read_header(unpacker->block, &member);
		if (kind == TAR_END)
			return read_to_end(unpacker);
		if (kind == TAR_NO_HEADER) {
			unpacker->problem = count ? "a member has no valid header" : NULL;
			break;
		}
		if (count == ARCHIVE_MOST_MEMBERS)
			return too_many(unpacker, "members", ARCHIVE_MOST_MEMBERS);
		TRY(unpack_member(unpacker, &member));
	}
	return 0;
}

static int compare_parts(const void *a, const void *b)
{
	return strverscmp(((const struct archive_part *)a)->suffix,
			  ((const struct archive_part *)b)->suffix);
}

static int compare_members(const void *a, const void *b)
{
	return strcmp(((const struct archive_member *)a)->name,
		      ((const struct archive_member *)b)->name);
}

const struct archive_member *archive_member_of(const struct archive *archive,
					       const struct manifest_entry *entry)
{
	if (!entry || strcmp(entry->state, ARCHIVE_FOUND) != 0 || !archive->members.count)
		return NULL;
	struct archive_member key = { .name = entry->value };
	return bsearch(&key, archive->members.items, archive->members.count, sizeof(key),
		       compare_members);
}

static void note_damage(const struct unpacker *unpacker)
{
	struct archive *archive = unpacker->archive;
	const struct inflater *inflater = unpacker->inflater;
	uint64_t offset = inflater->position - (inflater->stored.size - inflater->stored.pos);

	if (unpacker->problem) {
		error_set(&archive->damage, HIND_ERR_FORMAT, offset,
			  "%s is cut short or damaged near byte %" PRIu64 ": %s. Copy it again",
			  unpacker->name, offset, unpacker->problem);
		return;
	}
	vec_for_each(entry, &archive->entries) {
		if (!strcmp(entry->state, ARCHIVE_FOUND) && !archive_member_of(archive, entry)) {
			error_set(&archive->damage, HIND_ERR_FORMAT, HIND_NO_OFFSET,
				  "%s is damaged: it lacks its member %s. Copy it again",
				  unpacker->name, entry->value);
			return;
		}
	}
}

static const char *property(const struct archive *archive, const char *name, const char *otherwise)
{
	const struct manifest_entry *entry =
		manifest_find(&archive->entries, "recording", name, "");

	return entry ? entry->value : otherwise;
}

static int unpack(struct unpacker *unpacker)
{
	struct archive *archive = unpacker->archive;

	TRY(unpack_members(unpacker));
	vec_sort(&archive->parts, compare_parts);
	vec_sort(&archive->members, compare_members);
	note_damage(unpacker);
	if (unpacker->problem && !(unpacker->has_manifest && archive->parts.count))
		return fail_at(unpacker->err, HIND_ERR_FORMAT, archive->damage.offset, "%s",
			       archive->damage.message);
	if (!unpacker->has_manifest)
		return fail(unpacker->err, HIND_ERR_FORMAT,
			    "%s is compressed with zstd, but hindtrace archive did not make it. "
			    "Unpack it, and name the perf.data file",
			    unpacker->name);
	if (!archive->parts.count)
		return fail(unpacker->err, HIND_ERR_FORMAT,
			    "%s is damaged: it lacks its member " ARCHIVED_RECORDING
			    ". Copy it again",
			    unpacker->name);
	archive->growth = max_u64(unpacker->parts_size / unpacker->inflater->input.size, 1);
	archive->recording_name = property(archive, "name", ARCHIVED_RECORDING);
	archive->recording_time = strtoull(property(archive, "time", "0"), NULL, 10);
	return 0;
}

int archive_open(const struct input *input, struct hind_error *err, struct archive **out)
{
	AUTO(inflater_destroy) struct inflater *inflater = inflater_create(input);
	AUTO_FREE uint8_t *block = malloc(INFLATER_BLOCK);
	struct archive *archive = inflater && block ? calloc(1, sizeof(*archive)) : NULL;
	if (!archive)
		return fail_memory(err);
	archive->members_fd = -1;

	struct unpacker unpacker = {
		.archive = archive,
		.inflater = inflater,
		.name = input->name,
		.allowed = ARCHIVE_ALLOWANCE + input->size * ARCHIVE_MOST_GROWTH,
		.block = block,
		.err = err,
	};
	int status = unpack(&unpacker);
	if (status < 0)
		archive_close(archive);
	else
		*out = archive;
	return status;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	vec_for_each(part, &archive->parts)
		close_at_scope_end(&part->fd);
	close_at_scope_end(&archive->members_fd);
	vec_free(&archive->parts);
	vec_free(&archive->members);
	vec_free(&archive->entries);
	text_free(&archive->manifest);
	arena_free(&archive->arena);
	free(archive);
}
