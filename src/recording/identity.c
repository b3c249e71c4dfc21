#include "recording/identity.h"

#include <inttypes.h>
#include <stdio.h>

#include "perfdata/cursor.h"

enum { HASHED_RECORDS = 100000, HASHED_END = 4096 };

static void mix(uint64_t *hash, const void *bytes, size_t size)
{
	*hash = hash_pair(hash_bytes(bytes, size), *hash);
}

static int mix_file(const struct perf_file *file, struct hind_error *err, uint64_t *hash)
{
	const struct perf_header *header = perf_file_header(file);

	mix(hash, &header->data_size, sizeof(header->data_size));
	for (size_t i = 0; i < FEATURE_BITS; i++)
		mix(hash, header->features[i].at, header->features[i].left);

	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(file, PERF_FILE_ORDER, err, &cursor));
	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0 &&
	       record->sequence < HASHED_RECORDS)
		mix(hash, record->bytes, record->size);
	return status;
}

int recording_identify(const struct recording *recording, struct hind_error *err,
		       struct recording_id *out)
{
	uint64_t hash = 0;

	if (recording->file)
		TRY(mix_file(recording->file, err, &hash));
	vec_for_each(stream, &recording->streams.list) {
		uint8_t ends[2 * HASHED_END];
		size_t size = min_u64(stream->size, HASHED_END);
		if (!size)
			continue;
		TRY(stream_read(&recording->streams, stream, 0, ends, size, err));
		TRY(stream_read(&recording->streams, stream, stream->size - size, ends + size, size,
				err));
		mix(&hash, &stream->size, sizeof(stream->size));
		mix(&hash, ends, 2 * size);
	}
	(void)snprintf(out->digits, sizeof(out->digits), "%016" PRIx64, hash);
	return 0;
}
