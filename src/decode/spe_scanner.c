#include "decode/spe_scanner.h"

void spe_scanner_free(struct spe_scanner *scanner)
{
	free(scanner->window);
	scanner->window = NULL;
}

static NEVER_INLINE int slide_window(struct spe_scanner *scanner, struct hind_error *err)
{
	if (!scanner->window && !(scanner->window = malloc(scanner->window_size)))
		return fail_memory(err);

	size_t kept = scanner->filled - scanner->at;
	size_t size = min_u64(scanner->window_size - kept, scanner->stream->size - scanner->offset);
	memmove(scanner->window, scanner->window + scanner->at, kept);
	scanner->at = 0;
	scanner->filled = kept;
	TRY(stream_read(scanner->streams, scanner->stream, scanner->offset, scanner->window + kept,
			size, err));
	scanner->filled += size;
	scanner->offset += size;
	scanner->bytes_read += size;
	return 0;
}

/* Brings all of any record that starts at `at` into the window. 0 at the end of the stream. */
static ALWAYS_INLINE int look_ahead(struct spe_scanner *scanner, struct hind_error *err)
{
	if (UNLIKELY(scanner->filled - scanner->at < SPE_LONGEST_RECORD) &&
	    scanner->offset < scanner->stream->size)
		TRY(slide_window(scanner, err));
	return scanner->at < scanner->filled;
}

static enum spe_verdict parse_at(const struct spe_scanner *scanner, size_t at,
				 struct spe_record *out)
{
	return spe_record_parse(scanner->window + at, scanner->filled - at, out);
}

/* SPE has no packet to synchronize on, but processors start each record with its PC. Adds what it
 * passes over to `skipped`, and gives how much of that was not zero, up to a record's length. */
static int find_record(struct spe_scanner *scanner, struct hind_error *err)
{
	for (int used = 0;; scanner->skipped++, scanner->at++) {
		int more = look_ahead(scanner, err);
		TRY(more);
		struct spe_record record;
		if (!more || (scanner->window[scanner->at] == SPE_PC_HEADER &&
			      parse_at(scanner, scanner->at, &record) == SPE_WHOLE &&
			      spe_record_is_credible(&record)))
			return used;
		used += scanner->window[scanner->at] && used < SPE_LONGEST_RECORD;
	}
}

static NEVER_INLINE int skip_damage(struct spe_scanner *scanner, struct hind_error *err)
{
	scanner->skipped = 1;
	scanner->at++;
	TRY(find_record(scanner, err));
	return SPE_SCAN_DAMAGE;
}

/* A stream that lacks the start of its ring, as a snapshot does, may start inside a record, whose
 * rest would pass for a whole one. Gives 1 if more than such a rest had to be passed over. */
static NEVER_INLINE int enter_stream(struct spe_scanner *scanner, struct hind_error *err)
{
	if (!scanner->stream->size ||
	    !stream_first_buffer(scanner->streams, scanner->stream)->offset)
		return 0;
	scanner->skipped = 0;
	int used = find_record(scanner, err);
	TRY(used);
	return used == SPE_LONGEST_RECORD;
}

/* An enum spe_scan, or a failure. */
static int scan(struct spe_scanner *scanner, struct hind_error *err, struct spe_record *out)
{
	while (scanner->stream < scanner->end) {
		int damaged = UNLIKELY(!scanner->offset) ? enter_stream(scanner, err) : 0;
		TRY(damaged);
		if (damaged) {
			*out = (struct spe_record){ 0 };
			return SPE_SCAN_DAMAGE;
		}
		int more = look_ahead(scanner, err);
		TRY(more);
		if (!more) {
			scanner->stream++;
			scanner->offset = 0;
			continue;
		}

		const uint8_t *bytes = scanner->window + scanner->at;
		struct spe_packet first = { .type = SPE_ADDRESS };
		if (UNLIKELY(*bytes != SPE_PC_HEADER))
			first = spe_packet_parse(bytes, scanner->filled - scanner->at);
		/* An END that ends no record is padding too. */
		if (first.type == SPE_PAD || first.type == SPE_END) {
			scanner->at += first.size;
		} else if (parse_at(scanner, scanner->at, out) == SPE_WHOLE) {
			scanner->at += out->size;
			return SPE_SCAN_RECORD;
		} else {
			out->bytes = NULL;
			out->size = 0;
			return skip_damage(scanner, err);
		}
	}
	return SPE_SCAN_END;
}

/* Whether a record in the window, after the last one given, has one. */
static NEVER_INLINE bool sees_timestamp(const struct spe_scanner *scanner)
{
	struct spe_record record;

	for (size_t at = scanner->at;
	     at < scanner->filled && parse_at(scanner, at, &record) == SPE_WHOLE; at += record.size)
		if (record.has & SPE_HAS_TIMESTAMP)
			return true;
	return false;
}

int spe_scanner_next(struct spe_scanner *scanner, struct hind_error *err, struct spe_place *place,
		     struct spe_record *out)
{
	int found = scan(scanner, err, out);

	TRY(found);
	if (found == SPE_SCAN_END) {
		spe_scanner_free(scanner);
	} else if (found == SPE_SCAN_RECORD && (out->has & SPE_HAS_TIMESTAMP)) {
		uint64_t ticks = min_u64(out->timestamp, SPE_AFTER_ALL_RECORDS);
		scanner->ticks = scanner->is_timed ? max_u64(scanner->ticks, ticks) : ticks;
		scanner->is_timed = true;
	} else if (found == SPE_SCAN_RECORD && !scanner->is_timed && !scanner->ticks) {
		scanner->is_timed = sees_timestamp(scanner);
		scanner->ticks = scanner->is_timed ? 0 : SPE_AFTER_ALL_RECORDS;
	}
	*place = (struct spe_place){ .found = found,
				     .is_timed = scanner->is_timed,
				     .ticks = scanner->ticks,
				     .stream = scanner->stream,
				     .skipped = scanner->skipped };
	return 0;
}
