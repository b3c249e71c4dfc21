/* Reading and copying samples. sample_encode.c writes the same fields in the same order. */
#include "perfdata/sample.h"

/* Under `swap`, each field is turned to our byte order where it lies, just before it is read. */
struct sample_parser {
	struct span in;
	bool swap;
};

static NEVER_INLINE void swap_items(uint8_t *items, uint64_t count, size_t size)
{
	for (uint8_t *item = items; count; count--, item += size) {
		for (size_t i = 0; i < size / 2; i++) {
			uint8_t byte = item[i];
			item[i] = item[size - 1 - i];
			item[size - 1 - i] = byte;
		}
	}
}

/* NULL if there are none, or too few. */
static ALWAYS_INLINE const void *take(struct sample_parser *parser, uint64_t count, size_t size)
{
	const uint8_t *items = span_array(&parser->in, count, size);
	if (UNLIKELY(parser->swap) && items)
		swap_items((uint8_t *)items, count, size);
	return count ? items : NULL;
}

static ALWAYS_INLINE uint32_t take_u32(struct sample_parser *parser)
{
	const void *bytes = take(parser, 1, sizeof(uint32_t));
	return bytes ? load_u32(bytes) : 0;
}

static ALWAYS_INLINE uint64_t take_u64(struct sample_parser *parser)
{
	const void *bytes = take(parser, 1, sizeof(uint64_t));
	return bytes ? load_u64(bytes) : 0;
}

static ALWAYS_INLINE void take_if(struct sample_parser *parser, uint64_t present, uint64_t *field)
{
	if (present)
		*field = take_u64(parser);
}

/* @count items of @words words each. */
static const void *take_words(struct sample_parser *parser, uint64_t count, size_t words)
{
	if ((uintptr_t)parser->in.at % sizeof(uint64_t))
		count = UINT32_MAX; /* a damaged size came before: fail */
	return take(parser, min_u64(count, UINT32_MAX) * words, sizeof(uint64_t));
}

static size_t words_per_read_value(uint64_t format)
{
	return 1 + !!(format & READ_ID) + !!(format & READ_LOST);
}

static void take_read(struct sample_parser *parser, uint64_t format, struct perf_sample *sample)
{
	uint64_t first = take_u64(parser);
	take_if(parser, format & READ_TIME_ENABLED, &sample->read.time_enabled);
	take_if(parser, format & READ_TIME_RUNNING, &sample->read.time_running);
	if (format & READ_GROUP) {
		sample->read.count = first;
		sample->read.group = take_words(parser, first, words_per_read_value(format));
		return;
	}
	sample->read.count = 1;
	sample->read.single.value = first;
	take_if(parser, format & READ_ID, &sample->read.single.id);
	take_if(parser, format & READ_LOST, &sample->read.single.lost);
}

struct perf_read_value perf_sample_read_value(const struct perf_sample *sample, size_t index)
{
	uint64_t format = sample->event->attr.read_format;
	if (!(format & READ_GROUP))
		return sample->read.single;
	const uint64_t *words = sample->read.group + index * words_per_read_value(format);
	struct perf_read_value value = { .value = *words++ };
	if (format & READ_ID)
		value.id = *words++;
	if (format & READ_LOST)
		value.lost = *words;
	return value;
}

/* A big-endian compiler fills a word with bit fields from the top. */
static void reverse_branch_fields(uint64_t *word)
{
	static const uint8_t widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 1, 30 };
	uint64_t reversed = 0;
	for (unsigned i = 0, at = 0; i < COUNT_OF(widths); at += widths[i++])
		reversed |= *word << at >> (64 - widths[i]) << at;
	*word = reversed;
}

static void take_branches(struct sample_parser *parser, struct perf_sample *sample)
{
	uint64_t type = sample->event->attr.branch_sample_type;
	sample->branch_count = take_u64(parser);
	take_if(parser, type & BRANCH_SAMPLE_HW_INDEX, &sample->branch_hw_index);
	sample->branches = take_words(parser, sample->branch_count, 3);
	if (parser->swap && sample->branches)
		for (size_t i = 0; i < sample->branch_count; i++)
			reverse_branch_fields((uint64_t *)&sample->branches[i] + 2);
	if (type & BRANCH_SAMPLE_COUNTERS || sample->event->group_counts_branches)
		sample->branch_counters = take_words(parser, sample->branch_count, 1);
}

static struct perf_registers take_registers(struct sample_parser *parser, uint64_t mask)
{
	struct perf_registers registers = { .abi = take_u64(parser) };
	registers.mask = registers.abi ? mask : 0;
	registers.values = take_words(parser, __builtin_popcountll(registers.mask), 1);
	return registers;
}

static void take_stack(struct sample_parser *parser, struct perf_sample *sample)
{
	sample->stack_size = take_u64(parser);
	sample->stack = take(parser, sample->stack_size, 1);
	if (sample->stack_size)
		sample->stack_used = min_u64(take_u64(parser), sample->stack_size);
}

static ALWAYS_INLINE void take_fixed_fields(struct sample_parser *parser, uint64_t fields,
					    struct perf_sample *sample)
{
	take_if(parser, fields & SAMPLE_IDENTIFIER, &sample->id);
	take_if(parser, fields & SAMPLE_IP, &sample->ip);
	if (fields & SAMPLE_TID) {
		sample->pid = (int32_t)take_u32(parser);
		sample->tid = (int32_t)take_u32(parser);
	}
	take_if(parser, fields & SAMPLE_TIME, &sample->time);
	take_if(parser, fields & SAMPLE_ADDR, &sample->addr);
	take_if(parser, fields & SAMPLE_ID, &sample->id);
	take_if(parser, fields & SAMPLE_STREAM_ID, &sample->stream_id);
	if (fields & SAMPLE_CPU) {
		sample->cpu = (int32_t)take_u32(parser);
		take_u32(parser);
	}
	take_if(parser, fields & SAMPLE_PERIOD, &sample->period);
}

static void take_arrays(struct sample_parser *parser, uint64_t fields, struct perf_sample *sample)
{
	const struct perf_attr *attr = &sample->event->attr;
	if (fields & SAMPLE_READ)
		take_read(parser, attr->read_format, sample);
	if (fields & SAMPLE_CALLCHAIN) {
		sample->callchain_count = take_u64(parser);
		sample->callchain = take_words(parser, sample->callchain_count, 1);
	}
	if (fields & SAMPLE_RAW) {
		sample->raw_size = take_u32(parser);
		sample->raw = take(parser, sample->raw_size, 1);
	}
	if (fields & SAMPLE_BRANCH_STACK)
		take_branches(parser, sample);
	if (fields & SAMPLE_REGS_USER)
		sample->user_registers = take_registers(parser, attr->sample_regs_user);
	if (fields & SAMPLE_STACK_USER)
		take_stack(parser, sample);
}

static void take_late_fields(struct sample_parser *parser, uint64_t fields,
			     struct perf_sample *sample)
{
	take_if(parser, fields & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT), &sample->weight);
	if (fields & SAMPLE_WEIGHT_STRUCT) {
		sample->weight2 = sample->weight >> 32;
		sample->weight3 = sample->weight >> 48;
		sample->weight &= UINT32_MAX;
	}
	take_if(parser, fields & SAMPLE_DATA_SRC, &sample->data_src);
	take_if(parser, fields & SAMPLE_TRANSACTION, &sample->transaction);
	if (fields & SAMPLE_REGS_INTR)
		sample->interrupt_registers =
			take_registers(parser, sample->event->attr.sample_regs_intr);
	take_if(parser, fields & SAMPLE_PHYS_ADDR, &sample->phys_addr);
	take_if(parser, fields & SAMPLE_CGROUP, &sample->cgroup);
	take_if(parser, fields & SAMPLE_DATA_PAGE_SIZE, &sample->data_page_size);
	take_if(parser, fields & SAMPLE_CODE_PAGE_SIZE, &sample->code_page_size);
	if (fields & SAMPLE_AUX) {
		sample->aux_size = take_u64(parser);
		sample->aux = take(parser, sample->aux_size, 1);
	}
}

static bool parse(const struct perf_event *event, struct sample_parser *parser,
		  struct perf_sample *out)
{
	/* In pieces, or it would be done by a string instruction, which is slow to start. */
	enum { PIECE = 64 };
#pragma GCC unroll 8
	for (size_t at = 0; at < sizeof(*out); at += PIECE)
		memset((char *)out + at, 0, min_u64(PIECE, sizeof(*out) - at));
	out->event = event;
	out->pid = out->tid = out->cpu = -1;
	out->period = event->attr.sample_period;

	take_u32(parser);
	const void *misc_and_size = take(parser, 2, sizeof(uint16_t));
	out->misc = misc_and_size ? load_u16(misc_and_size) : 0;
	take_fixed_fields(parser, event->attr.sample_type, out);
	take_arrays(parser, event->attr.sample_type, out);
	take_late_fields(parser, event->attr.sample_type, out);
	return !parser->in.overrun;
}

/* With all inlined, the parser stays in registers and nothing is left of swapping. */
__attribute__((flatten)) bool perf_sample_parse(const struct perf_event *event, const void *record,
						size_t size, struct perf_sample *out)
{
	return parse(event,
		     &(struct sample_parser){ .in = span_of(record, size, false), .swap = false },
		     out);
}

void perf_sample_peek(const struct perf_event *event, const void *record, size_t size,
		      struct perf_sample_id *out)
{
	struct sample_parser parser = { .in = span_of(record, size, false), .swap = false };
	struct perf_sample start;

	start.pid = start.tid = start.cpu = -1;
	start.time = start.id = start.stream_id = 0;
	span_bytes(&parser.in, RECORD_HEADER_SIZE);
	take_fixed_fields(&parser, event->attr.sample_type, &start);
	*out = (struct perf_sample_id){ .pid = start.pid,
					.tid = start.tid,
					.cpu = start.cpu,
					.time = start.time,
					.id = start.id,
					.stream_id = start.stream_id };
}

bool perf_sample_swap(const struct perf_event *event, void *record, size_t size)
{
	struct perf_sample unused;
	return parse(event,
		     &(struct sample_parser){ .in = span_of(record, size, false), .swap = true },
		     &unused);
}

struct perf_sample *perf_sample_copy(const struct perf_sample *sample)
{
	const size_t word = sizeof(uint64_t);
	size_t read_words =
		sample->event ? words_per_read_value(sample->event->attr.read_format) : 0;
	struct perf_sample moved = *sample;
	const struct {
		void *member; /* a pointer to a pointer */
		size_t size;
	} arrays[] = {
		{ &moved.read.group, sample->read.count * read_words * word },
		{ &moved.callchain, sample->callchain_count * word },
		{ &moved.raw, sample->raw_size },
		{ &moved.branches, sample->branch_count * sizeof(struct perf_branch) },
		{ &moved.branch_counters, sample->branch_count * word },
		{ &moved.user_registers.values,
		  __builtin_popcountll(sample->user_registers.mask) * word },
		{ &moved.interrupt_registers.values,
		  __builtin_popcountll(sample->interrupt_registers.mask) * word },
		{ &moved.stack, sample->stack_size },
		{ &moved.aux, sample->aux_size },
	};

	size_t total = sizeof(moved);
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		total += align_up(arrays[i].size, word);
	struct perf_sample *copy = malloc(total);
	if (!copy)
		return NULL;

	uint8_t *next = (uint8_t *)(copy + 1);
	for (size_t i = 0; i < COUNT_OF(arrays); i++) {
		const void *bytes;
		memcpy(&bytes, arrays[i].member, sizeof(bytes));
		bytes = bytes && arrays[i].size ? memcpy(next, bytes, arrays[i].size) : NULL;
		memcpy(arrays[i].member, &bytes, sizeof(bytes));
		next += align_up(arrays[i].size, word);
	}
	*copy = moved;
	return copy;
}

size_t perf_sample_id_size(const struct perf_attr *attr)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;
	return sizeof(uint64_t) * (!!(fields & SAMPLE_TID) + !!(fields & SAMPLE_TIME) +
				   !!(fields & SAMPLE_ID) + !!(fields & SAMPLE_STREAM_ID) +
				   !!(fields & SAMPLE_CPU) + !!(fields & SAMPLE_IDENTIFIER));
}

struct perf_sample_id perf_sample_id_parse(const struct perf_attr *attr, struct span trailer)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;
	struct perf_sample_id id = { .pid = -1, .tid = -1, .cpu = -1 };
	if (fields & SAMPLE_TID) {
		id.pid = (int32_t)span_u32(&trailer);
		id.tid = (int32_t)span_u32(&trailer);
	}
	if (fields & SAMPLE_TIME)
		id.time = span_u64(&trailer);
	if (fields & SAMPLE_ID)
		id.id = span_u64(&trailer);
	if (fields & SAMPLE_STREAM_ID)
		id.stream_id = span_u64(&trailer);
	if (fields & SAMPLE_CPU) {
		id.cpu = (int32_t)span_u32(&trailer);
		span_u32(&trailer);
	}
	if (fields & SAMPLE_IDENTIFIER)
		id.id = span_u64(&trailer);
	return id;
}
