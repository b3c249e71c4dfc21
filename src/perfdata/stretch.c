#include "perfdata/stretch.h"

#include "perfdata/reader.h"

struct stretch_reader {
	struct perf_reader reader;
};

int stretch_reader_create(const struct perf_file *file, struct hind_error *err,
			  struct stretch_reader **out)
{
	if (!(*out = calloc(1, sizeof(**out))))
		return fail_memory(err);
	(*out)->reader.file = file;
	return 0;
}

void stretch_reader_destroy(struct stretch_reader *reader)
{
	if (reader)
		perf_reader_deinit(&reader->reader);
	free(reader);
}

int stretch_take_record(struct stretch_reader *reader, struct perf_stretch *stretch,
			struct hind_error *err, const struct perf_record **out)
{
	struct perf_record *record = &reader->reader.record;

	reader->reader.wanted_end = stretch->offset + stretch->size;
	perf_reader_move(&reader->reader, stretch->part, stretch->offset);
	TRY(perf_reader_again(&reader->reader, stretch->offset, err));
	record->sequence = stretch->sequence++;
	stretch->offset += record->size;
	stretch->size -= record->size;
	stretch->records--;
	*out = record;
	return 0;
}
