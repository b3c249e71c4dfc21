#include "export/perfetto/longest_slices.h"

#include "base/varint.h"
#include "profile/bins.h"

enum { NUMBERS_IN_SLICE = 6, FIRST_WEEDING = 1 << 16 };

static void log_slice(struct slice_log *log, uint64_t track, const struct slice *slice)
{
	char *start = text_reserve(&log->bytes, NUMBERS_IN_SLICE * LONGEST_VARINT), *at = start;
	if (!at)
		return;

	at = put_varint(at, slice->end - slice->start);
	at = put_varint(at, zigzag(slice->end - log->last.end));
	at = put_varint(at, zigzag(slice->id - log->last.id));
	at = put_varint(at, slice->id - slice->parent_id);
	at = put_varint(at, slice->name_id);
	log->bytes.size += put_varint(at, track) - start;
	log->count++;
	log->last = *slice;
}

bool longest_slices_next(const struct longest_slices *slices, struct slice_reader *reader)
{
	const struct text *bytes = &slices->log.bytes;
	struct slice *slice = &reader->slice;
	if (reader->offset == bytes->size)
		return false;

	const char *at = bytes->bytes + reader->offset;
	uint64_t length = take_varint(&at);
	slice->end += unzigzag(take_varint(&at));
	slice->start = slice->end - length;
	slice->id += unzigzag(take_varint(&at));
	slice->parent_id = slice->id - take_varint(&at);
	slice->name_id = take_varint(&at);
	reader->track = take_varint(&at);
	reader->offset = at - bytes->bytes;
	return true;
}

static void drop_short_slices(struct longest_slices *slices)
{
	struct slice_log kept = { 0 };
	uint64_t shortest = slices->shortest;

	for (struct slice_reader reader = { 0 }; longest_slices_next(slices, &reader);)
		if (reader.slice.end - reader.slice.start >= shortest)
			log_slice(&kept, reader.track, &reader.slice);
	kept.bytes.failed |= slices->log.bytes.failed;
	text_free(&slices->log.bytes);
	slices->log = kept;
}

bool longest_slices_offer(struct longest_slices *slices, uint64_t track, const struct slice *slice,
			  uint64_t bytes)
{
	if (!slices->costs && !(slices->costs = calloc(SLICE_BINS, sizeof(*slices->costs))))
		return false;
	uint64_t length = slice->end - slice->start;
	struct bin_cost *cost = &slices->costs[bin_of(length, SLICE_PRECISION)];

	/* Of a bin that alone is too large, only the first ones can be kept. */
	if (cost->bytes <= slices->room) {
		log_slice(&slices->log, track, slice);
		slices->calls++;
		cost->calls++;
	}
	cost->shortest = cost->bytes ? min_u64(cost->shortest, length) : length;
	cost->longest = max_u64(cost->longest, length);
	cost->bytes += bytes;
	slices->bytes += bytes;

	while (slices->bytes - slices->costs[slices->least_bin].bytes > slices->room) {
		slices->bytes -= slices->costs[slices->least_bin].bytes;
		slices->calls -= slices->costs[slices->least_bin++].calls;
		slices->shortest =
			max_u64(slices->shortest, bin_start(slices->least_bin, SLICE_PRECISION));
	}
	if (slices->log.count > 2 * slices->calls + FIRST_WEEDING)
		drop_short_slices(slices);
	return !slices->log.bytes.failed;
}

void longest_slices_free(struct longest_slices *slices)
{
	free(slices->costs);
	text_free(&slices->log.bytes);
}
