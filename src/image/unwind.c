#include "image/unwind.h"

#include "base/search.h"
#include "image/internal.h"

/* How a pointer is stored, from the Linux Standard Base's chapter on exception frames. */
enum {
	FORMAT_MASK = 0x0f,
	FORMAT_NATIVE = 0x00,
	FORMAT_ULEB = 0x01,
	FORMAT_U16 = 0x02,
	FORMAT_U32 = 0x03,
	FORMAT_U64 = 0x04,
	FORMAT_S16 = 0x0a,
	FORMAT_S32 = 0x0b,
	FORMAT_S64 = 0x0c,
	BASE_MASK = 0x70,
	BASE_HERE = 0x10,
	BASE_TABLE = 0x30,
	OMITTED = 0xff,
};

enum { CFA_DEFINE = 0x0c, CFA_DEFINE_OFFSET = 0x0e, CFA_DEFINE_EXPRESSION = 0x0f };

/* Reads a file by linked address. */
struct reader {
	const struct binary *binary;
	struct span in;
	uint64_t end_address;
};

static struct reader reader_at(const struct binary *binary, uint64_t address)
{
	uint64_t offset;
	if (!binary_offset_of(binary, address, &offset) || offset >= binary->size)
		return (struct reader){ .binary = binary, .in = { .overrun = true } };
	size_t size = binary->size - offset;
	return (struct reader){ .binary = binary,
				.in = span_of(binary->bytes + offset, size, binary->swapped),
				.end_address = address + size };
}

static uint64_t here(const struct reader *reader)
{
	return reader->end_address - reader->in.left;
}

static uint64_t read_uleb(struct reader *reader)
{
	uint64_t value = 0;
	for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
		byte = span_u8(&reader->in);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

static uint64_t read_pointer(struct reader *reader, uint8_t encoding)
{
	uint64_t base = (encoding & BASE_MASK) == BASE_HERE ? here(reader) : 0, value = 0;
	struct span *in = &reader->in;

	switch (encoding & FORMAT_MASK) {
	case FORMAT_NATIVE:
		value = reader->binary->bytes[EI_CLASS] == ELFCLASS64 ? span_u64(in) : span_u32(in);
		break;
	case FORMAT_ULEB:
		value = read_uleb(reader);
		break;
	case FORMAT_U16:
		value = span_u16(in);
		break;
	case FORMAT_S16:
		value = (int16_t)span_u16(in);
		break;
	case FORMAT_U32:
		value = span_u32(in);
		break;
	case FORMAT_S32:
		value = (int32_t)span_u32(in);
		break;
	case FORMAT_U64:
	case FORMAT_S64:
		value = span_u64(in);
		break;
	default:
		in->overrun = true;
	}
	return value ? base + value : 0;
}

/* The address of the last FDE that starts at or before @address, or 0. */
static uint64_t search_index(const struct binary *binary, uint64_t address)
{
	enum { ROW_SIZE = 8 };
	struct reader index = reader_at(binary, binary->unwind_index);
	uint8_t version = span_u8(&index.in), frame_encoding = span_u8(&index.in);
	uint8_t count_encoding = span_u8(&index.in), row_encoding = span_u8(&index.in);
	if (version != 1 || row_encoding != (BASE_TABLE | FORMAT_S32))
		return 0;

	read_pointer(&index, frame_encoding);
	uint64_t count = read_pointer(&index, count_encoding), found = 0;
	const uint8_t *rows = span_array(&index.in, count, ROW_SIZE);
	for (uint64_t low = 0, high = index.in.overrun ? 0 : count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		struct span row = span_of(rows + middle * ROW_SIZE, ROW_SIZE, binary->swapped);
		if (binary->unwind_index + (int32_t)span_u32(&row) <= address) {
			found = binary->unwind_index + (int32_t)span_u32(&row);
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

struct cie {
	uint8_t address_encoding, handlers_encoding;
	bool augmented, is_signal_frame;
};

static struct cie read_cie(struct reader reader)
{
	struct cie cie = { .address_encoding = FORMAT_NATIVE, .handlers_encoding = OMITTED };

	span_bytes(&reader.in, 2 * sizeof(uint32_t) + 1); /* length, id and version */
	const char *letters = span_string(&reader.in);
	cie.augmented = *letters == 'z';
	for (int i = 0; i < 4; i++) /* two alignments, a register and the augmentation's size */
		read_uleb(&reader);
	for (letters += cie.augmented; cie.augmented && *letters; letters++) {
		if (*letters == 'R')
			cie.address_encoding = span_u8(&reader.in);
		else if (*letters == 'L')
			cie.handlers_encoding = span_u8(&reader.in);
		else if (*letters == 'P')
			read_pointer(&reader, span_u8(&reader.in));
		cie.is_signal_frame |= *letters == 'S';
	}
	return cie;
}

/* An FDE, read up to its augmentation. A CIE gives one with no code. */
struct fde {
	struct reader rest;
	struct cie cie;
	uint64_t start, size; /* of its code */
	uint64_t end;	      /* its own */
};

static struct fde read_fde(const struct binary *binary, uint64_t address)
{
	struct fde fde = { .rest = reader_at(binary, address) };

	fde.end = address + sizeof(uint32_t) + span_u32(&fde.rest.in);
	uint32_t cie_distance = span_u32(&fde.rest.in);
	if (!cie_distance)
		return fde;
	fde.cie = read_cie(reader_at(binary, address + sizeof(uint32_t) - cie_distance));
	fde.start = read_pointer(&fde.rest, fde.cie.address_encoding);
	fde.size = read_pointer(&fde.rest, fde.cie.address_encoding & FORMAT_MASK);
	return fde;
}

static int by_start(const void *left, const void *right)
{
	return compare_u64(((const struct unwind_row *)left)->start,
			   ((const struct unwind_row *)right)->start);
}

static void make_rows(struct image *image)
{
	struct section frames = binary_section_named(&image->code, ".eh_frame");
	uint64_t first = frames.header.sh_addr;

	for (uint64_t address = first; frames.handle && address - first < frames.header.sh_size;) {
		struct fde fde = read_fde(&image->code, address);
		if (fde.rest.in.overrun)
			break;
		if (fde.size &&
		    !vec_push(&image->unwind_rows,
			      (struct unwind_row){ .start = fde.start, .entry = address }))
			image->set->out_of_memory = true;
		address = fde.end;
	}
	vec_sort(&image->unwind_rows, by_start);
}

/* As search_index(), for a static program that was linked without one. */
static uint64_t search_rows(struct image *image, uint64_t address)
{
	if (!image->sought_unwind_rows)
		image_load_once(image, &image->sought_unwind_rows, make_rows);

	size_t next = PARTITION_POINT(at, image->unwind_rows.count,
				      image->unwind_rows.items[at].start <= address);
	return next ? image->unwind_rows.items[next - 1].entry : 0;
}

bool unwind_entry_at(struct image *image, uint64_t offset, struct unwind_entry *out)
{
	const struct binary *binary = image_binary(image);
	uint64_t address;
	if (!binary_address_of(binary, offset, &address))
		return false;
	uint64_t found =
		binary->unwind_index ? search_index(binary, address) : search_rows(image, address);
	if (!found)
		return false;

	struct fde fde = read_fde(binary, found);
	uint64_t extra_size = fde.cie.augmented ? read_uleb(&fde.rest) : 0,
		 within = address - fde.start;
	struct reader extra = fde.rest;
	span_bytes(&fde.rest.in, extra_size);
	uint8_t first_rule = here(&fde.rest) < fde.end ? span_u8(&fde.rest.in) : 0;
	if (fde.rest.in.overrun || within >= fde.size || within > offset ||
	    fde.size > UINT64_MAX - offset)
		return false;

	*out = (struct unwind_entry){
		.start = offset - within,
		.end = offset - within + fde.size,
		.address = fde.start,
		.continues_a_frame = !fde.cie.is_signal_frame &&
				     (first_rule == CFA_DEFINE || first_rule == CFA_DEFINE_OFFSET ||
				      first_rule == CFA_DEFINE_EXPRESSION),
		.handlers = extra_size && fde.cie.handlers_encoding != OMITTED
				    ? read_pointer(&extra, fde.cie.handlers_encoding)
				    : 0,
		.place = found,
	};
	return true;
}

/* Entries link only forwards. So look for a length that reaches here, and let the index
 * confirm it. */
bool unwind_entry_before(struct image *image, uint64_t place, struct unwind_entry *out)
{
	enum { LONGEST_ENTRY = 16 << 10 };
	const struct binary *binary = image_binary(image);
	uint64_t end, offset;
	if (!binary_offset_of(binary, place, &end) || end > binary->size)
		return false;

	for (size_t size = 8; size <= min_u64(end, LONGEST_ENTRY); size += 4) {
		struct span in = span_of(binary->bytes + end - size, size, binary->swapped);
		if (span_u32(&in) != size - sizeof(uint32_t))
			continue;
		struct fde fde = read_fde(binary, place - size);
		if (!fde.size)
			return false;
		if (binary_offset_of(binary, fde.start, &offset) &&
		    unwind_entry_at(image, offset, out) && out->place == place - size)
			return true;
	}
	return false;
}

uint64_t unwind_landing_pad(struct image *image, uint64_t offset)
{
	struct unwind_entry entry;
	if (!offset || !unwind_entry_at(image, offset - 1, &entry) || !entry.handlers)
		return 0;

	struct reader table = reader_at(image_binary(image), entry.handlers);
	uint8_t encoding = span_u8(&table.in);
	uint64_t pad_base = encoding == OMITTED ? entry.address : read_pointer(&table, encoding);
	if (span_u8(&table.in) != OMITTED)
		read_uleb(&table); /* where the types are */
	encoding = span_u8(&table.in);
	uint64_t size = read_uleb(&table), call = offset - 1 - entry.start;

	for (uint64_t first = here(&table); here(&table) - first < size && !table.in.overrun;) {
		uint64_t start = read_pointer(&table, encoding),
			 length = read_pointer(&table, encoding);
		uint64_t pad = read_pointer(&table, encoding);
		read_uleb(&table); /* the action */
		if (call - start < length)
			return pad ? entry.start + (pad_base - entry.address) + pad : 0;
	}
	return 0;
}

bool image_is_entry_point(struct image *image, uint64_t offset)
{
	const struct binary *binary = image_binary(image);
	uint64_t address;
	return binary->entry && binary_address_of(binary, offset, &address) &&
	       address == binary->entry;
}
