#include "archive/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "archive/inflater.h"
#include "archive/limits.h"
#include "base/options.h"
#include "base/prefix.h"

enum { LONGEST_KEY = 64 }; /* of a cached file */

struct unpacker {
	struct open_archive *archive;
	const char *name;
	/* How many more bytes may be inflated, and how many the members may have. These differ, as
	 * a member may have holes. */
	uint64_t inflation_left, members_left;
	int most_growth;
	size_t member_count;
	uint64_t members_size; /* of the archive's members_fd */
	uint64_t parts_size;
	const char *recording; /* the name of its member, without a part's suffix */
	char problem[128];     /* why the members ended too soon, or "" */
	struct hind_error *err;
};

/* The file that was given, or the one in it in which perf archive --all keeps the cache. */
struct layer {
	struct unpacker *unpacker;
	bool is_inner;
	struct inflater *inflater;
	const struct libarchive *library;
	struct archive *tar; /* NULL for a bare recording */
	int status;	     /* of inflating for `tar` */
	size_t inflated_size, data_size;
	uint8_t inflated[INFLATER_BLOCK]; /* what `tar` has not been given yet */
	uint8_t data[INFLATER_BLOCK];	  /* of the current member; empty at its end */
};

static bool is_tar(const uint8_t header[TAR_BLOCK])
{
	return memcmp(header + 257, "ustar", strlen("ustar")) == 0;
}

bool archive_has_magic(const uint8_t bytes[ARCHIVE_MAGIC_SIZE])
{
	return !recording_has_magic(bytes) && (inflater_knows(bytes) || is_tar(bytes));
}

bool recording_has_magic(const uint8_t *bytes)
{
	return !memcmp(bytes, "PERFILE2", 8) || !memcmp(bytes, "2ELIFREP", 8);
}

static int claim(const struct unpacker *unpacker, uint64_t *left, uint64_t size)
{
	if (size > *left)
		return fail(
			unpacker->err, HIND_ERR_LIMIT,
			"%s unpacks to more than the limit of %d MiB plus %d times its size. If you "
			"trust it, unpack it yourself, and name the recording",
			unpacker->name, ARCHIVE_ALLOWANCE >> 20, unpacker->most_growth);
	*left -= size;
	return 0;
}

static int too_many(const struct unpacker *unpacker, const char *what, int limit)
{
	return fail(unpacker->err, HIND_ERR_LIMIT,
		    "%s has more than the limit of %d %s. Make it again with hindtrace archive",
		    unpacker->name, limit, what);
}

/* Keeps the first. */
static void note_problem(struct unpacker *unpacker, const char *problem)
{
	if (!*unpacker->problem)
		snprintf(unpacker->problem, sizeof(unpacker->problem), "%s", problem);
}

static int inflate_block(struct layer *layer, uint8_t *block, size_t *size)
{
	struct unpacker *unpacker = layer->unpacker;

	TRY(inflater_read(layer->inflater, block, INFLATER_BLOCK, unpacker->err, size));
	return claim(unpacker, &unpacker->inflation_left, *size);
}

static la_ssize_t feed_tar(struct archive *tar, void *context, const void **out)
{
	(void)tar;
	struct layer *layer = context;
	size_t size = layer->inflated_size;

	layer->inflated_size = 0;
	if (!size && (layer->status = inflate_block(layer, layer->inflated, &size)) < 0)
		return ARCHIVE_FATAL;
	*out = layer->inflated;
	return (la_ssize_t)size;
}

/* After libarchive has failed. */
static int note_tar_problem(struct layer *layer)
{
	const char *cause = layer->library->archive_error_string(layer->tar);

	TRY(layer->status);
	if (layer->library->archive_errno(layer->tar) == ENOMEM)
		return fail_memory(layer->unpacker->err);
	note_problem(layer->unpacker, layer->inflater->problem);
	note_problem(layer->unpacker, cause ? cause : "it ends early");
	return 0;
}

/* Fills `data`. */
static int read_data(struct layer *layer)
{
	/* A read that meets damage gives nothing, so each asks for little. */
	enum { STEP = 16 << 10 };

	if (!layer->tar)
		return inflate_block(layer, layer->data, &layer->data_size);
	for (layer->data_size = 0;
	     layer->data_size + STEP <= INFLATER_BLOCK && !*layer->unpacker->problem;) {
		la_ssize_t count = layer->library->archive_read_data(
			layer->tar, layer->data + layer->data_size, STEP);
		if (count <= 0)
			return count ? note_tar_problem(layer) : 0;
		layer->data_size += count;
	}
	return 0;
}

/* Appends the current member to the unnamed file *@fd or to @text, and adds to *@size. */
static int copy(struct layer *layer, int *fd, struct text *text, uint64_t *size)
{
	const struct unpacker *unpacker = layer->unpacker;

	do {
		if (fd)
			TRY(spool_append(fd, unpacker->name, layer->data, layer->data_size,
					 unpacker->err));
		else
			text_bytes(text, layer->data, layer->data_size);
		*size += layer->data_size;
		TRY(read_data(layer));
	} while (layer->data_size);
	return 0;
}

static int unpack_manifest(struct layer *layer, uint64_t size)
{
	struct unpacker *unpacker = layer->unpacker;
	struct open_archive *archive = unpacker->archive;

	if (size > LARGEST_MANIFEST)
		return too_many(unpacker, "MiB in " MANIFEST_NAME, LARGEST_MANIFEST >> 20);
	TRY(copy(layer, NULL, &archive->manifest, &size));
	archive->is_ours = !*unpacker->problem;
	if (!archive->is_ours)
		return 0;
	return manifest_parse(&archive->manifest, unpacker->name, unpacker->err, &archive->entries);
}

bool names_thread_file(const char *name)
{
	return take_prefix(&name, "data.") && *name && !name[strspn(name, "0123456789")];
}

/* The "/data" or "/data.N" that ends @name, or else the end of it. */
static const char *part_suffix(const char *name)
{
	const char *slash = strrchr(name, '/');
	bool has_one = slash && (!strcmp(slash + 1, "data") || names_thread_file(slash + 1));
	return has_one ? slash : name + strlen(name);
}

static bool is_part(const struct layer *layer, const char *name)
{
	const char *suffix = part_suffix(name);
	bool has_our_name =
		name + strlen(ARCHIVED_RECORDING) == suffix && has_prefix(name, ARCHIVED_RECORDING);

	return has_our_name || strchr(suffix, '.') ||
	       (layer->data_size >= sizeof(uint64_t) && recording_has_magic(layer->data));
}

static int unpack_part(struct layer *layer, const char *name)
{
	struct unpacker *unpacker = layer->unpacker;
	struct open_archive *archive = unpacker->archive;
	const char *suffix = part_suffix(name), *earlier = unpacker->recording;
	struct archive_part part = { .suffix = arena_string(&archive->arena, suffix), .fd = -1 };

	if (archive->parts.count == ARCHIVE_MOST_PARTS)
		return too_many(unpacker, "files in its recording", ARCHIVE_MOST_PARTS);
	unpacker->recording = arena_copy(&archive->arena, name, suffix - name);
	if (!part.suffix || !unpacker->recording || !vec_push(&archive->parts, part))
		return fail_memory(unpacker->err);
	if (earlier && strcmp(earlier, unpacker->recording) != 0)
		return fail(
			unpacker->err, HIND_ERR_UNSUPPORTED,
			"%s holds several recordings, such as %.200s and %.200s. Unpack it, and name one",
			unpacker->name, earlier, unpacker->recording);
	return copy(layer, &vec_last(&archive->parts)->fd, NULL, &unpacker->parts_size);
}

static int add_member(struct unpacker *unpacker, const char *name, struct archive_member member)
{
	member.name = arena_string(&unpacker->archive->arena, name);
	return member.name && vec_push(&unpacker->archive->members, member)
		       ? 0
		       : fail_memory(unpacker->err);
}

static int unpack_file(struct layer *layer, const char *name)
{
	static const uint8_t zeros[TAR_BLOCK];
	struct unpacker *unpacker = layer->unpacker;
	int *fd = &unpacker->archive->members_fd;
	struct archive_member member = { .position = unpacker->members_size };

	TRY(copy(layer, fd, NULL, &member.size));
	/* The padding keeps the structures in each file aligned. */
	size_t padding = -member.size % TAR_BLOCK;
	TRY(spool_append(fd, unpacker->name, zeros, padding, unpacker->err));
	unpacker->members_size += member.size + padding;
	member.fd = *fd;
	return *unpacker->problem ? 0 : add_member(unpacker, name, member);
}

/* perf's cache has a file at PATH/BUILD-ID/KIND. Gives those last two parts, or NULL. */
static const char *cache_key(const char *name)
{
	const char *kind = strrchr(name, '/');
	if (!kind || !is_listed("elf,debug,vdso,kallsyms", kind + 1))
		return NULL;

	const char *slash = memrchr(name, '/', kind - name), *key = slash ? slash + 1 : name;
	bool is_build_id = key + strspn(key, "0123456789abcdef") == kind && key < kind;
	return is_build_id && strlen(key) < LONGEST_KEY ? key : NULL;
}

/* Where a binary is its own debug file, the two are one file in one folder, and so
 * close together. */
static int link_cached_file(struct unpacker *unpacker, const char *key, const char *target)
{
	enum { REACH = 8 };
	const struct open_archive *archive = unpacker->archive;

	for (size_t back = 1; key && target && back <= min_u64(archive->members.count, REACH);
	     back++) {
		struct archive_member member =
			archive->members.items[archive->members.count - back];
		if (!strcmp(member.name, target))
			return add_member(unpacker, key, member);
	}
	return 0;
}

static int unpack_layer(struct unpacker *unpacker, const struct input *input, bool is_inner,
			uint64_t *position);

static int unpack_inner_layer(struct layer *layer)
{
	struct unpacker *unpacker = layer->unpacker;
	AUTO_CLOSE int fd = -1;
	uint64_t size = 0, position;

	TRY(copy(layer, &fd, NULL, &size));
	if (*unpacker->problem)
		return 0;
	return unpack_layer(unpacker,
			    &(struct input){ .fd = fd, .name = unpacker->name, .size = size }, true,
			    &position);
}

static int unpack_member(struct layer *layer, struct archive_entry *entry)
{
	struct unpacker *unpacker = layer->unpacker;
	const char *name = layer->library->archive_entry_pathname(entry),
		   *link = layer->library->archive_entry_hardlink(entry);
	uint64_t size = layer->library->archive_entry_size(entry);

	if (unpacker->member_count++ == ARCHIVE_MOST_MEMBERS)
		return too_many(unpacker, "members", ARCHIVE_MOST_MEMBERS);
	TRY(claim(unpacker, &unpacker->members_left, size));
	if (name && link)
		return link_cached_file(unpacker, cache_key(name), cache_key(link));
	if (!name || layer->library->archive_entry_filetype(entry) != AE_IFREG)
		return 0;

	take_prefix(&name, "./");
	TRY(read_data(layer));
	if (cache_key(name) || has_prefix(name, ARCHIVED_FILES))
		return unpack_file(layer, cache_key(name) ? cache_key(name) : name);
	if (layer->is_inner)
		return 0;
	if (is_part(layer, name))
		return unpack_part(layer, name);
	if (!unpacker->archive->is_ours && !strcmp(name, MANIFEST_NAME))
		return unpack_manifest(layer, size);
	return archive_stem_length(name) ? unpack_inner_layer(layer) : 0;
}

static int unpack_members(struct layer *layer)
{
	struct unpacker *unpacker = layer->unpacker;
	struct archive_entry *entry;

	if (!(layer->tar = layer->library->archive_read_new()) ||
	    layer->library->archive_read_support_format_tar(layer->tar))
		return fail_memory(unpacker->err);
	if (layer->library->archive_read_open(layer->tar, layer, NULL, feed_tar, NULL) < 0)
		return note_tar_problem(layer);
	while (!*unpacker->problem) {
		int status = layer->library->archive_read_next_header(layer->tar, &entry);
		if (status == ARCHIVE_EOF)
			break;
		/* It warns of a name that is not in this locale's characters. */
		TRY(status == ARCHIVE_OK || status == ARCHIVE_WARN ? unpack_member(layer, entry)
								   : note_tar_problem(layer));
	}
	return 0;
}

/* The last checksum comes after the end of the members. */
static int read_to_end(struct layer *layer)
{
	struct unpacker *unpacker = layer->unpacker;

	while (!layer->inflater->has_ended)
		TRY(inflate_block(layer, layer->data, &layer->data_size));
	TRY(inflater_verify(layer->inflater, unpacker->err));
	note_problem(unpacker, layer->inflater->problem);
	/* libarchive does not miss the zeros that end a tar file. */
	if (layer->tar &&
	    layer->inflater->size <
		    (uint64_t)layer->library->archive_read_header_position(layer->tar) + TAR_BLOCK)
		note_problem(unpacker, "it ends early");
	return 0;
}

static int unpack_contents(struct layer *layer)
{
	TRY(inflate_block(layer, layer->inflated, &layer->inflated_size));
	if (recording_has_magic(layer->inflated) && !layer->is_inner) {
		layer->unpacker->most_growth = RECORDING_MOST_GROWTH;
		layer->unpacker->inflation_left +=
			layer->inflater->input.size * (RECORDING_MOST_GROWTH - ARCHIVE_MOST_GROWTH);
		layer->data_size = layer->inflated_size;
		memcpy(layer->data, layer->inflated, layer->data_size);
		TRY(unpack_part(layer, ""));
	} else if (is_tar(layer->inflated)) {
		TRY(unpack_members(layer));
	} else {
		note_problem(layer->unpacker, layer->inflater->problem);
		return 0;
	}
	return *layer->unpacker->problem ? 0 : read_to_end(layer);
}

/* *@position is how far @input has been read. */
static int unpack_layer(struct unpacker *unpacker, const struct input *input, bool is_inner,
			uint64_t *position)
{
	AUTO(inflater_destroy) struct inflater *inflater = NULL;
	TRY(inflater_open(input, unpacker->err, &inflater));
	AUTO_FREE struct layer *layer = calloc(1, sizeof(*layer));
	if (!layer)
		return fail_memory(unpacker->err);

	layer->unpacker = unpacker;
	layer->is_inner = is_inner;
	layer->inflater = inflater;
	layer->library = &inflater->library;
	int status = unpack_contents(layer);
	layer->library->archive_read_free(layer->tar);
	*position = inflater->position;
	return status;
}

size_t archive_stem_length(const char *name)
{
	return has_suffix(name, ".tar.bz2") ? strlen(name) - strlen(".tar.bz2") : 0;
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

static const struct archive_member *find_member(const struct open_archive *archive,
						const char *name)
{
	struct archive_member key = { .name = name };

	if (!archive->members.count)
		return NULL;
	return bsearch(&key, archive->members.items, archive->members.count, sizeof(key),
		       compare_members);
}

const struct archive_member *archive_member_of(const struct open_archive *archive,
					       const struct manifest_entry *entry)
{
	return entry && !strcmp(entry->state, ARCHIVE_FOUND) ? find_member(archive, entry->value)
							     : NULL;
}

const struct archive_member *archive_cached_member(const struct open_archive *archive,
						   const char *id, const char *kind)
{
	char key[LONGEST_KEY];

	snprintf(key, sizeof(key), "%s/%s", id, kind);
	return find_member(archive, key);
}

static void note_damage(const struct unpacker *unpacker, uint64_t offset)
{
	struct open_archive *archive = unpacker->archive;

	if (*unpacker->problem) {
		error_set(&archive->damage, HIND_ERR_FORMAT, offset,
			  "%s is cut short or damaged before byte %" PRIu64 ": %s. Copy it again",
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

static const char *property(const struct open_archive *archive, const char *name,
			    const char *otherwise)
{
	const struct manifest_entry *entry =
		manifest_find(&archive->entries, "recording", name, "");

	return entry ? entry->value : otherwise;
}

static int unpack(struct unpacker *unpacker, const struct input *input)
{
	struct open_archive *archive = unpacker->archive;
	uint64_t position;

	TRY(unpack_layer(unpacker, input, false, &position));
	vec_sort(&archive->parts, compare_parts);
	vec_sort(&archive->members, compare_members);
	note_damage(unpacker, position);
	if (*unpacker->problem && !archive->parts.count)
		return fail_at(unpacker->err, HIND_ERR_FORMAT, archive->damage.offset, "%s",
			       archive->damage.message);
	if (!archive->parts.count && archive->is_ours)
		return fail(unpacker->err, HIND_ERR_FORMAT,
			    "%s is damaged: it lacks its member " ARCHIVED_RECORDING
			    ". Copy it again",
			    unpacker->name);
	if (!archive->parts.count && !archive->members.count)
		return fail(unpacker->err, HIND_ERR_FORMAT,
			    "%s holds neither a recording nor the files of perf archive. Name a "
			    "perf.data file; for a bare trace, unpack it and use --raw",
			    unpacker->name);
	archive->growth = max_u64(unpacker->parts_size / input->size, 1);
	archive->recording_name = property(archive, "name", ARCHIVED_RECORDING);
	archive->recording_time = strtoull(property(archive, "time", "0"), NULL, 10);
	return 0;
}

int archive_open(const struct input *input, struct hind_error *err, struct open_archive **out)
{
	struct open_archive *archive = calloc(1, sizeof(*archive));
	if (!archive)
		return fail_memory(err);
	archive->members_fd = -1;

	uint64_t limit = ARCHIVE_ALLOWANCE + input->size * ARCHIVE_MOST_GROWTH;
	struct unpacker unpacker = { .archive = archive,
				     .name = input->name,
				     .inflation_left = limit,
				     .members_left = limit,
				     .most_growth = ARCHIVE_MOST_GROWTH,
				     .err = err };
	int status = unpack(&unpacker, input);
	if (status < 0)
		archive_close(archive);
	else
		*out = archive;
	return status;
}

void archive_close(struct open_archive *archive)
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
