#include "script/python/sample_dict.h"

#include <limits.h>
#include <stdio.h>

#include "base/build_id.h"
#include "samples/branch_words.h"
#include "script/values.h"

enum {
	ATTR_SIZE_IN_PERF = 128,
	/* What perf has for a recorded sample without one: "not available" in each of its parts. */
	NO_DATA_SOURCE = 0x5080021,
};

/* A dictionary's keys follow from its event and from which of these it has. */
enum dict_part {
	HAS_MAPPING = 1 << 0,
	HAS_SYMBOL = 1 << 1,
	HAS_FLAGS = 1 << 2,
	HAS_IPC = 1 << 3,
	IS_INNER = 1 << 4,
};

/* Only their addresses matter: they are keys for pickle_recall(). */
static const struct {
	char data_source, flag_letters, flag_column, branches, named_branches;
} tags;

static void add_number(struct pickle_series *dict, const char *key, uint64_t value)
{
	if (pickle_series_changes(dict, key, value))
		pickle_unsigned(dict->pickle, value);
}

static void add_name(struct pickle_series *dict, const char *key, const char *name)
{
	if (pickle_series_changes(dict, key, (uintptr_t)name))
		pickle_name(dict->pickle, name);
}

static void add_bool(struct pickle_series *dict, const char *key, bool value)
{
	if (pickle_series_changes(dict, key, value))
		pickle_bool(dict->pickle, value);
}

/* For a value that is only known to be the same as the last if both are empty. */
static bool changes_unless_empty(struct pickle_series *dict, const char *key, bool is_empty)
{
	if (pickle_series_changes(dict, key, is_empty))
		return true;
	if (!is_empty)
		pickle_name(dict->pickle, key);
	return !is_empty;
}

static struct text *fresh_text(const struct python_sample *sample)
{
	sample->line.text->size = 0;
	return sample->line.text;
}

static void pickle_text(const struct python_sample *sample)
{
	const char *text = text_terminated(sample->line.text);
	sample->pickle->bytes.failed |= sample->line.text->failed;
	pickle_escaped(sample->pickle, text);
}

/* Adds the text that @spell makes of @value. */
static void add_words(const struct python_sample *sample, struct pickle_series *dict,
		      const char *key, const void *tag, uint64_t value,
		      void (*spell)(uint64_t value, struct text *text))
{
	if (!pickle_series_changes(dict, key, value) || pickle_recall(dict->pickle, tag, value))
		return;
	spell(value, fresh_text(sample));
	pickle_text(sample);
	pickle_remember(dict->pickle, tag, value);
}

struct symbol_place {
	struct resolved_addr location;
	const char *symbol; /* or NULL */
	uint64_t distance;
	const struct source_frame *source; /* of a frame, or NULL */
};

static struct symbol_place name_place(const struct script_line *line, struct resolved_addr location)
{
	struct symbol_place place = { .location = location };

	if (location.mapping)
		place.symbol = location_symbol(line, &location, &place.distance);
	return place;
}

static unsigned parts_of(const struct symbol_place *place)
{
	return (place->location.mapping ? HAS_MAPPING : 0) | (place->symbol ? HAS_SYMBOL : 0);
}

struct place_keys {
	const char *dso, *build_id, *map_start, *map_end, *symbol, *offset;
};

static const struct place_keys ip_keys = { .dso = "dso",
					   .build_id = "dso_bid",
					   .map_start = "dso_map_start",
					   .map_end = "dso_map_end",
					   .symbol = "symbol",
					   .offset = "symoff" };
static const struct place_keys addr_keys = { .dso = "addr_dso",
					     .build_id = "addr_dso_bid",
					     .map_start = "addr_dso_map_start",
					     .map_end = "addr_dso_map_end",
					     .symbol = "addr_symbol",
					     .offset = "addr_symoff" };

static void add_place(struct pickle_series *dict, const struct symbol_place *place,
		      const struct place_keys *keys)
{
	const struct mapping *mapping = place->location.mapping;
	if (!mapping)
		return;

	add_name(dict, keys->dso, location_image(&place->location));
	if (pickle_series_changes(dict, keys->build_id, (uintptr_t)mapping->image))
		pickle_escaped(dict->pickle, build_id_text(image_build_id(mapping->image)).digits);
	add_number(dict, keys->map_start, mapping->start);
	add_number(dict, keys->map_end, mapping->end);
	if (place->symbol) {
		add_name(dict, keys->symbol, place->symbol);
		add_number(dict, keys->offset, place->distance);
	}
}

/* perf goes by the format alone, whether or not the sample has read any counter. */
static void add_counters(struct pickle_series *dict, const struct perf_sample *sample)
{
	struct pickle *pickle = dict->pickle;
	uint64_t format = sample->event->attr.read_format;

	if (format & READ_TIME_ENABLED)
		add_number(dict, "time_enabled", sample->read.time_enabled);
	if (format & READ_TIME_RUNNING)
		add_number(dict, "time_running", sample->read.time_running);

	pickle_name(pickle, "values");
	pickle_start_list(pickle);
	for (size_t i = 0; i < (format & READ_GROUP ? sample->read.count : 1); i++) {
		struct perf_read_value counter = i < sample->read.count
							 ? perf_sample_read_value(sample, i)
							 : (struct perf_read_value){ 0 };
		pickle_start_tuple(pickle);
		pickle_unsigned(pickle, counter.id);
		pickle_unsigned(pickle, counter.value);
		if (format & READ_LOST)
			pickle_unsigned(pickle, counter.lost);
		pickle_end_tuple(pickle);
	}
	pickle_end_list(pickle);
}

static void spell_flag_letters(uint64_t flags, struct text *text)
{
	branch_flags_letters(flags, text);
}

static void spell_flag_column(uint64_t flags, struct text *text)
{
	branch_flags_column(flags, 0, text);
	if (text->failed)
		return;
	/* Without the two spaces before it in a line, and the one after. */
	text->size -= 3;
	memmove(text->bytes, text->bytes + 2, text->size);
}

static void pickle_inner_dict(const struct python_sample *sample)
{
	const struct script_line *line = &sample->line;
	const struct perf_sample *own = line->sample;
	const struct sample_detail *detail = line->detail;
	uint64_t types = own->event->attr.sample_type;
	uint64_t source =
		sample->item->record && !(types & SAMPLE_DATA_SRC) ? NO_DATA_SOURCE : own->data_src;
	bool names_addr = line->event->addr_is_named && (types & SAMPLE_ADDR);
	struct symbol_place addr =
		names_addr ? name_place(line, locate(line, own->addr)) : (struct symbol_place){ 0 };
	unsigned parts = IS_INNER | parts_of(&addr) | (detail->flags ? HAS_FLAGS : 0) |
			 (detail->instructions && detail->cycles ? HAS_IPC : 0);
	struct pickle_series dict = pickle_start_series(sample->pickle, own->event, parts);

	add_number(&dict, "pid", (uint32_t)own->pid);
	add_number(&dict, "tid", (uint32_t)own->tid);
	add_number(&dict, "cpu", (uint32_t)sample->cpu);
	add_number(&dict, "ip", own->ip);
	add_number(&dict, "time", own->time);
	add_number(&dict, "period", own->period);
	add_number(&dict, "phys_addr", own->phys_addr);
	add_number(&dict, "addr", own->addr);
	add_counters(&dict, own);
	add_number(&dict, "weight", own->weight);
	add_number(&dict, "transaction", own->transaction);
	add_number(&dict, "datasrc", source);
	add_words(sample, &dict, "datasrc_decode", &tags.data_source, source,
		  script_data_source_words);
	add_number(&dict, "cpumode", own->misc & MISC_CPUMODE_MASK);
	if (names_addr)
		add_bool(&dict, "addr_correlates_sym", true);
	add_place(&dict, &addr, &addr_keys);
	if (parts & HAS_FLAGS) {
		add_words(sample, &dict, "flags", &tags.flag_letters, detail->flags,
			  spell_flag_letters);
		add_words(sample, &dict, "flags_disp", &tags.flag_column, detail->flags,
			  spell_flag_column);
	}
	if (parts & HAS_IPC) {
		add_number(&dict, "insn_cnt", detail->instructions);
		add_number(&dict, "cyc_cnt", detail->cycles);
	}
	pickle_end_series(&dict);
}

static void put_number(struct pickle *pickle, const char *key, uint64_t value)
{
	pickle_name(pickle, key);
	pickle_unsigned(pickle, value);
}

static void pickle_symbol(struct pickle *pickle, const struct symbol_place *place)
{
	const struct resolved_addr *location = &place->location;
	uint64_t start = location->offset - place->distance;
	const char *ignored;
	const struct symbol *symbol = location->mapping
					      ? image_symbol_as_in_perf(location->mapping->image,
									location->offset, &ignored)
					      : NULL;

	pickle_start_dict(pickle);
	put_number(pickle, "start", start);
	put_number(pickle, "end",
		   symbol ? start + (symbol->end - symbol->start) : location->offset + 1);
	put_number(pickle, "binding", symbol ? symbol->binding : 0);
	pickle_name(pickle, "name");
	pickle_name(pickle, place->symbol);
	pickle_end_dict(pickle);
}

static void pickle_frame(struct pickle *pickle, const struct symbol_place *place)
{
	pickle_start_dict(pickle);
	put_number(pickle, "ip", place->location.address);
	if (place->symbol) {
		pickle_name(pickle, "sym");
		pickle_symbol(pickle, place);
		put_number(pickle, "sym_off", place->distance);
	}
	if (place->source) {
		char srcline[NAME_MAX + sizeof(":4294967295")];
		snprintf(srcline, sizeof(srcline), "%s:%u", basename(place->source->file),
			 (unsigned)place->source->line);
		pickle_name(pickle, "sym_srcline");
		pickle_escaped(pickle, srcline);
	}
	if (place->location.mapping) {
		pickle_name(pickle, "dso");
		pickle_name(pickle, location_image(&place->location));
	}
	pickle_end_dict(pickle);
}

/* Frames repeat, but scripts change them, so each gets a copy with a copy of its symbol. */
static void pickle_frequent_frame(struct pickle *pickle, const struct symbol_place *place)
{
	const struct mapping *mapping = place->location.mapping;
	const void *tag = place->source ? (const void *)&mapping->offset : mapping;
	const void *symbol_tag = place->source ? (const void *)&mapping->image : &mapping->end;
	uint64_t address = place->location.address;

	pickle_start_copy(pickle);
	if (!pickle_recall(pickle, tag, address)) {
		pickle_frame(pickle, place);
		pickle_remember(pickle, tag, address);
	}
	pickle_end_copy(pickle);

	pickle_name(pickle, "sym");
	pickle_start_copy(pickle);
	if (!pickle_recall(pickle, symbol_tag, address)) {
		pickle_symbol(pickle, place);
		pickle_remember(pickle, symbol_tag, address);
	}
	pickle_end_copy(pickle);
	pickle_opcode(pickle, PICKLE_SETITEM);
}

static void add_frame(const struct script_line *line, const struct resolved_addr *location,
		      struct chain_frame frame)
{
	struct pickle *pickle = ((const struct python_sample *)line)->pickle;
	struct symbol_place place = { .location = *location };

	place.symbol = location_symbol(line, location, &place.distance);
	if (!place.symbol || !location->mapping) {
		pickle_frame(pickle, &place);
		return;
	}
	const struct source_frames *all = frame_sources(line, location, frame.mode);
	pickle->bytes.failed |= !all;
	for (size_t i = 0; all && i < all->count; i++) {
		const struct source_frame *source = &all->frames[i];
		/* perf gives a line only to the frames that it has unwound. */
		bool has_line = frame_is_unwound(line, frame.mode) && source->file;
		place.source = has_line ? source : NULL;
		if (i + 1 < all->count) {
			struct symbol_place inlined = place;
			inlined.symbol = source->function ? source->function : "??";
			pickle_frame(pickle, &inlined);
		} else if (has_line && frame_has_dwarf_name(line, location, frame.mode, source)) {
			place.symbol = source->function;
		}
	}
	pickle_frequent_frame(pickle, &place);
}

void pickle_call_chain(const struct python_sample *sample)
{
	const struct script_line *line = &sample->line;

	if (!line->sample->callchain_count || line->event->format->style.hide_call_chains) {
		pickle_opcode(sample->pickle, PICKLE_EMPTY_LIST);
		return;
	}
	pickle_start_list(sample->pickle);
	visit_frames(line, add_frame);
	pickle_end_list(sample->pickle);
}

static const char *image_at(const struct script_line *line, uint64_t address)
{
	struct resolved_addr location = locate(line, address);
	return location.mapping ? location_image(&location) : "[unknown]";
}

static void pickle_branch(const struct python_sample *sample, const struct perf_branch *branch)
{
	struct pickle_series dict = pickle_start_series(sample->pickle, &tags.branches, 0);

	add_number(&dict, "from", branch->from);
	add_number(&dict, "to", branch->to);
	add_bool(&dict, "mispred", branch->mispredicted);
	add_bool(&dict, "predicted", branch->predicted);
	add_bool(&dict, "in_tx", branch->in_transaction);
	add_bool(&dict, "abort", branch->aborted);
	add_number(&dict, "cycles", branch->cycles);
	add_name(&dict, "from_dsoname", image_at(&sample->line, branch->from));
	add_name(&dict, "to_dsoname", image_at(&sample->line, branch->to));
	pickle_end_series(&dict);
}

static void add_symbol_at(const struct python_sample *sample, const char *key, uint64_t address)
{
	struct symbol_place place = name_place(&sample->line, locate(&sample->line, address));

	pickle_name(sample->pickle, key);
	if (!place.symbol) {
		pickle_name(sample->pickle, "[unknown]");
	} else if (!pickle_recall(sample->pickle, place.symbol, place.distance)) {
		struct text *text = fresh_text(sample);
		text_string(text, place.symbol);
		text_string(text, "+0x");
		text_hex(text, place.distance, 0);
		pickle_text(sample);
		pickle_remember(sample->pickle, place.symbol, place.distance);
	}
}

static void pickle_named_branch(const struct python_sample *sample,
				const struct perf_branch *branch)
{
	struct pickle_series dict = pickle_start_series(sample->pickle, &tags.named_branches, 0);

	add_symbol_at(sample, "from", branch->from);
	add_symbol_at(sample, "to", branch->to);
	add_name(&dict, "pred", branch->predicted ? "P" : branch->mispredicted ? "M" : "-");
	add_name(&dict, "in_tx", branch->in_transaction ? "X" : "-");
	add_name(&dict, "abort", branch->aborted ? "A" : "-");
	pickle_end_series(&dict);
}

static void add_branches(const struct python_sample *sample, const char *key,
			 void (*add)(const struct python_sample *, const struct perf_branch *))
{
	const struct perf_sample *own = sample->line.sample;

	pickle_name(sample->pickle, key);
	if (!own->branch_count) {
		pickle_opcode(sample->pickle, PICKLE_EMPTY_LIST);
		return;
	}
	pickle_start_list(sample->pickle);
	for (size_t i = 0; i < own->branch_count; i++)
		add(sample, &own->branches[i]);
	pickle_end_list(sample->pickle);
}

static void add_registers(const struct python_sample *sample, struct pickle_series *dict,
			  const char *key, const struct perf_registers *registers)
{
	if (!changes_unless_empty(dict, key, !registers->values))
		return;
	script_register_values(registers, sample->line.event->format->arch, fresh_text(sample));
	pickle_text(sample);
}

void pickle_sample_dict(const struct python_sample *sample)
{
	const struct perf_sample *own = sample->line.sample;
	struct pickle *pickle = sample->pickle;
	struct symbol_place ip = name_place(&sample->line, locate_ip(&sample->line));
	struct pickle_series dict = pickle_start_series(pickle, own->event, parts_of(&ip));

	add_name(&dict, "ev_name", own->event->name);
	if (pickle_series_changes(&dict, "attr", 0)) {
		struct perf_attr attr = own->event->attr;
		attr.size = min_u64(attr.size, ATTR_SIZE_IN_PERF);
		pickle_bytes(pickle, &attr, ATTR_SIZE_IN_PERF);
	}
	pickle_name(pickle, "sample");
	pickle_inner_dict(sample);
	if (changes_unless_empty(&dict, "raw_buf", !own->raw_size))
		pickle_bytes(pickle, own->raw, own->raw_size);
	add_name(&dict, "comm", pickle_keep_word(pickle, sample->item->context.comm));
	add_place(&dict, &ip, &ip_keys);

	pickle_name(pickle, "callchain");
	pickle_call_chain(sample);
	add_branches(sample, "brstack", pickle_branch);
	add_branches(sample, "brstacksym", pickle_named_branch);
	add_registers(sample, &dict, "iregs", &own->interrupt_registers);
	add_registers(sample, &dict, "uregs", &own->user_registers);
	pickle_end_series(&dict);
}
