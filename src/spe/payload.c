#include "spe/payload.h"

/* A later version may lengthen the header, and keeps these fields where they are. */
struct payload_header {
	char magic[4];
	uint16_t version, header_size;
	uint32_t record_size, midr;
	uint64_t number;
};

_Static_assert(sizeof(struct payload_header) == SPE_PAYLOAD_HEADER, "the layout is documented");

static const struct payload_header version_1 = { .magic = { 'A', 'S', 'P', 'E' },
						 .version = 1,
						 .header_size = sizeof(struct payload_header) };

size_t spe_payload_encode(const struct spe_payload *payload, uint8_t raw[SPE_LONGEST_PAYLOAD])
{
	struct payload_header header = version_1;
	header.record_size = payload->record.size;
	header.midr = payload->midr;
	header.number = payload->number;

	size_t size = sizeof(header) + header.record_size;
	memcpy(raw, &header, sizeof(header));
	memcpy(raw + sizeof(header), payload->record.bytes, header.record_size);
	memset(raw + size, 0, 8);
	return align_up(size + 4, 8) - 4;
}

bool spe_payload_parse(const struct perf_sample *sample, struct spe_payload *out)
{
	struct payload_header header;
	if (sample->raw_size < sizeof(header))
		return false;
	memcpy(&header, sample->raw, sizeof(header));
	if (memcmp(header.magic, version_1.magic, sizeof(header.magic)) != 0 || !header.version ||
	    header.header_size < sizeof(header) ||
	    (uint64_t)header.header_size + header.record_size > sample->raw_size)
		return false;

	out->midr = header.midr;
	out->number = header.number;
	return spe_record_parse(sample->raw + header.header_size, header.record_size,
				&out->record) == SPE_WHOLE;
}
