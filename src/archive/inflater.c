#include "archive/inflater.h"

#include <errno.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

bool inflater_knows(const uint8_t *bytes)
{
	uint32_t magic = load_u32(bytes);

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START ||
	       !memcmp(bytes, "\x1f\x8b\x08", 3) || !memcmp(bytes, "\3757zX", 4) ||
	       !memcmp(bytes, "BZh", 3);
}

static la_ssize_t read_block(struct archive *stream, void *context, const void **out)
{
	(void)stream;
	struct inflater *inflater = context;
	const struct input *input = &inflater->input;
	size_t size = min_u64(input->size - inflater->position, sizeof(inflater->block));

	if (read_exactly(input->fd, input->name, inflater->position, inflater->block, size,
			 &inflater->failure) < 0)
		return ARCHIVE_FATAL;
	inflater->position += size;
	*out = inflater->block;
	return (la_ssize_t)size;
}

/* After libarchive has failed. */
static int note_problem(struct inflater *inflater, struct hind_error *err)
{
	const char *cause = inflater->library.archive_error_string(inflater->stream);

	inflater->has_ended = true;
	if (inflater->failure.status)
		return fail(err, inflater->failure.status, "%s", inflater->failure.message);
	if (inflater->library.archive_errno(inflater->stream) == ENOMEM)
		return fail_memory(err);
	snprintf(inflater->problem, sizeof(inflater->problem), "%s",
		 cause ? cause : "it ends early");
	return 0;
}

int inflater_open(const struct input *input, struct hind_error *err, struct inflater **out)
{
	struct inflater *inflater = *out = calloc(1, sizeof(*inflater));
	if (!inflater)
		return fail_memory(err);
	TRY(libarchive_load(err, &inflater->library));

	struct archive *stream = inflater->stream = inflater->library.archive_read_new();
	if (!stream || inflater->library.archive_read_support_format_raw(stream) ||
	    inflater->library.archive_read_support_format_empty(stream))
		return fail_memory(err);
	inflater->library.archive_read_support_filter_gzip(stream);
	inflater->library.archive_read_support_filter_xz(stream);
	inflater->library.archive_read_support_filter_zstd(stream);
	inflater->library.archive_read_support_filter_bzip2(stream);

	struct archive_entry *whole;
	inflater->input = *input;
	int status = inflater->library.archive_read_open(stream, inflater, NULL, read_block, NULL);
	if (status == ARCHIVE_OK)
		status = inflater->library.archive_read_next_header(stream, &whole);
	inflater->has_ended = status == ARCHIVE_EOF;
	if (status < 0)
		return note_problem(inflater, err);
	/* What lies between two layers would escape the limit on size. */
	if (inflater->library.archive_filter_count(stream) > 2)
		return fail(err, HIND_ERR_UNSUPPORTED, "%s was compressed twice. Unpack it once",
			    input->name);
	return 0;
}

void inflater_destroy(struct inflater **inflater)
{
	if (*inflater && (*inflater)->stream)
		(*inflater)->library.archive_read_free((*inflater)->stream);
	free(*inflater);
	*inflater = NULL;
}

static bool is_gzip(const struct inflater *inflater)
{
	return inflater->library.archive_filter_code(inflater->stream, 0) == ARCHIVE_FILTER_GZIP;
}

int inflater_read(struct inflater *inflater, void *bytes, size_t size, struct hind_error *err,
		  size_t *got)
{
	/* A read that meets damage gives nothing, so each asks for little. */
	enum { STEP = 16 << 10 };

	for (*got = 0; *got < size && !inflater->has_ended;) {
		uint8_t *piece = (uint8_t *)bytes + *got;
		la_ssize_t count = inflater->library.archive_read_data(inflater->stream, piece,
								       min_u64(size - *got, STEP));
		if (count < 0)
			return note_problem(inflater, err);
		if (is_gzip(inflater))
			inflater->checksum = crc32(inflater->checksum, piece, count);
		inflater->has_ended = !count;
		inflater->size += count;
		*got += count;
	}
	return 0;
}

/* Of what @input unpacks to from @start on. */
static int checksum_from(const struct input *input, uint64_t start, struct hind_error *err,
			 uint32_t *out)
{
	AUTO(inflater_destroy) struct inflater *again = NULL;
	uint8_t bytes[16 << 10];

	TRY(inflater_open(input, err, &again));
	for (size_t got; !again->has_ended;) {
		bool is_before = again->size < start;
		TRY(inflater_read(again, bytes,
				  is_before ? min_u64(start - again->size, sizeof(bytes))
					    : sizeof(bytes),
				  err, &got));
		if (is_before)
			again->checksum = 0;
	}
	*out = again->checksum;
	return 0;
}

/* libarchive checks every kind but gzip, which ends with a CRC and the low half of a size. If
 * several such files were joined, those are of the last. */
int inflater_verify(struct inflater *inflater, struct hind_error *err)
{
	const struct input *input = &inflater->input;
	uint32_t trailer[2], checksum = inflater->checksum;
	if (*inflater->problem || !is_gzip(inflater))
		return 0;

	TRY(read_exactly(input->fd, input->name, input->size - sizeof(trailer), trailer,
			 sizeof(trailer), err));
	bool fits = trailer[1] <= inflater->size;
	if (fits && trailer[1] != (uint32_t)inflater->size)
		TRY(checksum_from(input, inflater->size - trailer[1], err, &checksum));
	if (!fits || checksum != trailer[0])
		snprintf(inflater->problem, sizeof(inflater->problem), "its checksum is wrong");
	return 0;
}
