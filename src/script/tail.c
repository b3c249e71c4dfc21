/* What follows the time on a sample's line. */
#include <inttypes.h>

#include "base/escape.h"
#include "samples/branch_words.h"
#include "script/branches.h"
#include "script/code.h"
#include "script/payloads.h"
#include "script/values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

enum { INDENT = 4, DEEPEST_INDENT = 256 }; /* of `callindent` */

static void start_frame(const struct script_line *line, const struct resolved_addr *location,
			unsigned mode)
{
	bool is_relative = mode == MISC_USER && !line_has_change(line, CHANGE_CHAIN_ADDRESSES);
	uint64_t shown = is_relative ? location->offset : location->address;

	text_char(line->text, '\t');
	/* perf ends with this address many a stack that it cannot follow. */
	text_hex(line->text, location->address == TRUNCATION_MARK ? UINT64_MAX : shown, 16);
}

/* @distance is into the function that it is inlined in. */
static void print_inlined(const struct script_line *line, const struct source_frame *frame,
			  uint64_t distance)
{
	if (line_shows(line, FIELD_SYM)) {
		text_char(line->text, ' ');
		text_name(line->text, frame->function ? frame->function : "??", 0);
		if (line_shows(line, FIELD_SYMOFF))
			text_printf(line->text, "+0x%" PRIx64, distance);
	}
	print_source_frame(line, frame, "\n  ");
	text_string(line->text, " (inlined)\n");
}

static void print_frame(const struct script_line *line, const struct resolved_addr *location,
			unsigned mode)
{
	uint64_t distance;
	const char *symbol = location->mapping ? location_symbol(line, location, &distance) : NULL;
	const struct source_frames *all = symbol ? frame_sources(line, location, mode) : NULL;

	line->text->failed |= symbol && !all;
	if (!all || !all->count) {
		start_frame(line, location, mode);
		print_names(line, location);
		print_source(line, location, "\n  ");
		text_char(line->text, '\n');
		return;
	}
	for (size_t i = 0; i < all->count; i++) {
		const struct source_frame *frame = &all->frames[i];
		/* perf does not mark a function that is inlined in itself. */
		bool is_marked = i + 1 == all->count
					 ? frame_has_dwarf_name(line, location, mode, frame)
					 : !frame->function || strcmp(frame->function, symbol) != 0;
		start_frame(line, location, mode);
		if (is_marked) {
			print_inlined(line, frame, distance);
			continue;
		}
		print_names(line, location);
		if (all->count > 1)
			print_source_frame(line, frame, "\n  ");
		else
			print_source(line, location, "\n  ");
		text_char(line->text, '\n');
	}
}

static NEVER_INLINE void print_new_frame(const struct script_line *line, uint64_t address,
					 unsigned mode, uint64_t view, uint64_t subkey)
{
	size_t start = line->text->size;
	struct resolved_addr location = locate_in_mode(line, address, mode);

	print_frame(line, &location, mode);
	text_cache_offer(line->memory->texts, view, address, subkey, line->text, start);
}

/* Frames repeat, so the text of each is made once and then copied. In user mode it is kept by its
 * mapping, since a recording that has the mappings of data gets a new layout with each of them. */
static void print_chain(const struct script_line *line)
{
	struct text_cache *texts = line->memory->texts;
	const uint64_t *chain = line->sample->callchain;
	uint64_t left = line->event->format->style.max_stack, view = 0;
	const struct space kernel = { .kernel = line->space->kernel };
	const struct mapping *mapping = NULL;
	struct text *text = line->text;
	enum text_kind kind = line->event->is_unwound ? TEXT_OF_UNWOUND_FRAME : TEXT_OF_FRAME;
	unsigned mode = MISC_USER;

	for (size_t at = 0, count = line->sample->callchain_count; at < count; at++) {
		uint64_t address = chain[at];
		if (address >= CONTEXT_FIRST) {
			if (line->event->is_unwound && chain_mode_after(address) != mode)
				left = line->event->format->style.max_stack;
			mode = chain_mode_after(address);
			view = 0;
			mapping = NULL;
			continue;
		}
		if (!left)
			continue;
		if (!view)
			view = text_cache_view(texts, kind, line->event->fields, kernel, mode);
		if (mode == MISC_USER && !mapping_holds(mapping, address))
			mapping = layout_find(line->space->user, address);
		const struct cached_text *cached =
			text_cache_find(texts, view, address, (uintptr_t)mapping);
		if (LIKELY(cached))
			cached_text_append(text, cached);
		else
			print_new_frame(line, address, mode, view, (uintptr_t)mapping);
		left--;
	}
}

static void print_ip(const struct script_line *line)
{
	if (!line_shows(line, FIELD_IP))
		return;
	if (line->event->shows_chain) {
		text_char(line->text, '\n');
		print_chain(line);
		return;
	}
	struct resolved_addr location = locate_ip(line);
	text_char(line->text, ' ');
	text_hex(line->text, location.address, 16);
	print_names(line, &location);
}

static void print_source_of_ip(const struct script_line *line)
{
	if (line_shows(line, FIELD_SRCLINE) && line_shows(line, FIELD_IP) &&
	    !line->event->shows_chain) {
		struct resolved_addr location = locate_ip(line);
		print_source(line, &location, "\n  ");
	}
}

static void print_addr(const struct script_line *line)
{
	text_hex(line->text, line->sample->addr, 16);
	if (line->event->addr_is_named) {
		struct resolved_addr location = locate(line, line->sample->addr);
		print_names(line, &location);
	}
}

static uint64_t relative_address(const struct resolved_addr *location)
{
	const struct mapping *mapping = location->mapping;
	bool in_kernel = mapping && image_describe(mapping->image)->kind == IMAGE_KERNEL;
	/* As for any code that a perf map names, also where functions took turns at an address. */
	if (mapping && mapping->saved && image_describe(mapping->image)->kind == IMAGE_JIT)
		return location->address;
	return in_kernel ? location->address - mapping->start : location->offset;
}

/* @form is one of the three branch stack fields. */
static void print_branch_end(const struct script_line *line, uint64_t address, uint64_t form)
{
	bool shows_image = line_shows(line, FIELD_DSO | FIELD_DSOFF);
	struct resolved_addr location = { .address = address, .offset = address, .mapping = NULL };
	if (form != FIELD_BRSTACK || shows_image)
		location = locate(line, address);

	if (form == FIELD_BRSTACKSYM) {
		print_symbol(line, &location, true);
	} else {
		text_string(line->text, "0x");
		text_hex(line->text,
			 form == FIELD_BRSTACKOFF ? relative_address(&location) : address, 0);
	}
	if (shows_image && line_has_change(line, CHANGE_BRANCH_STACK))
		text_char(line->text, ' ');
	if (shows_image)
		print_image(line, &location);
}

static void print_branch_ends(const void *context, const struct perf_branch *branch,
			      struct text *text)
{
	struct script_line line = *(const struct script_line *)context;
	uint64_t forms = line.event->fields & FIELDS_OF_BRANCH_STACK, form = forms & -forms;

	line.text = text;
	if (form != FIELD_BRSTACKSYM)
		text_char(text, ' ');
	print_branch_end(&line, branch->from, form);
	text_char(text, '/');
	print_branch_end(&line, branch->to, form);
}

static void print_branch_stack(const struct script_line *line)
{
	if (!line_shows(line, FIELDS_OF_BRANCH_STACK) || !line->sample->branch_count)
		return;
	struct text_cache *texts = line->memory->texts;
	struct branch_style style = {
		.print_ends = print_branch_ends,
		.context = line,
		.has_speculation = line_has_change(line, CHANGE_BRANCH_STACK),
		.texts = texts,
		.view = text_cache_view(texts, TEXT_OF_BRANCH, line->event->fields, *line->space,
					line->sample->misc & MISC_CPUMODE_MASK),
	};
	script_branch_stack(&style, line->sample, line->text);
}

void script_ipc(uint64_t instructions, uint64_t cycles, struct text *text)
{
	if (!cycles || !instructions)
		return;

	uint64_t hundredths = instructions * 100 / cycles;
	text_printf(text, " \t IPC: %" PRIu64 ".%02" PRIu64 " (%" PRIu64 "/%" PRIu64 ") ",
		    hundredths / 100, hundredths % 100, instructions, cycles);
}

static void print_ipc(const struct script_line *line)
{
	if (line_shows(line, FIELD_IPC))
		script_ipc(line->detail->instructions, line->detail->cycles, line->text);
}

/* Past some depth a number takes the place of spaces, or recursion would make the
 * text quadratic. */
void script_indent(uint32_t level, struct text *text)
{
	text_repeat(text, ' ', INDENT * min_u64(level, DEEPEST_INDENT));
	if (level > DEEPEST_INDENT)
		text_printf(text, "[%u] ", level);
}

void script_pad_call(size_t start, size_t *width, struct text *text)
{
	enum { WIDTH_STEP = 32, MOST_SLACK = 52 };
	size_t length = text->size - start;

	if (length > *width || (length && length + MOST_SLACK < *width))
		*width = align_up(length + INDENT, WIDTH_STEP);
	text_repeat(text, ' ', *width - length);
}

static void print_indented_call(const struct script_line *line, size_t *width)
{
	struct text *text = line->text;

	if (line_shows(line, FIELD_DSO) && !line_shows(line, FIELD_IP | FIELD_ADDR)) {
		struct resolved_addr location = locate_ip(line);
		print_image(line, &location);
		text_char(text, '\t');
	}

	size_t start = text->size;
	uint64_t address;
	const char *name = called_function(line, &address);
	if (name || address)
		script_indent(script_call_level(line->detail), text);
	if (name)
		text_name(text, name, 0);
	else if (address)
		text_hex(text, address, 16);
	script_pad_call(start, width, text);
}

static void print_branch(const struct script_line *line)
{
	if (line_shows(line, FIELD_CALLINDENT))
		print_indented_call(line, &line->memory->call_width);
	print_ip(line);
	if (line->event->shows_target) {
		text_string(line->text, " => ");
		print_addr(line);
	}
	print_ipc(line);
	print_source_of_ip(line);
	print_code_fields(line);
}

static void print_before_ip(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_TRACE) && line->memory->tracepoints)
		tracepoints_print(line->memory->tracepoints, sample, line->space->kernel, text);
	if (line_shows(line, FIELD_SYNTH) && has_payload(sample))
		payload_text(sample, text);
	if (line_shows(line, FIELD_ADDR))
		print_addr(line);
	if (line_shows(line, FIELD_DATA_SRC))
		script_data_source(sample->data_src, line->event->format->changes,
				   &line->memory->data_source_width, text);
	if (line_shows(line, FIELD_WEIGHT))
		text_unsigned(text, sample->weight, 16);
	if (line_shows(line, FIELD_INS_LAT))
		text_unsigned(text, sample->weight2, 16);
	if (line_shows(line, FIELD_RETIRE_LAT))
		text_unsigned(text, sample->weight3, 16);
	if (line_shows(line, FIELD_CGROUP)) {
		const char *path = table_pointer(&line->memory->cgroups, sample->cgroup, 0);
		text_char(text, ' ');
		text_name(text, path ? path : "unknown", 0);
	}
}

static void print_after_ip(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_IREGS))
		script_registers(&sample->interrupt_registers, line->event->format->arch, text);
	if (line_shows(line, FIELD_UREGS))
		script_registers(&sample->user_registers, line->event->format->arch, text);
	print_branch_stack(line);
	print_code_fields(line);
	if (line_shows(line, FIELD_PHYS_ADDR))
		text_hex(text, sample->phys_addr, 16);
	if (line_shows(line, FIELD_DATA_PAGE_SIZE))
		script_page_size(sample->data_page_size, text);
	if (line_shows(line, FIELD_CODE_PAGE_SIZE))
		script_page_size(sample->code_page_size, text);
	print_ipc(line);

	struct spe_payload payload;
	if (line_shows(line, FIELD_SPE) && spe_payload_parse(sample, &payload))
		spe_fields_text(&payload, text);
}

void script_tail(const struct script_event *event, const struct space *space,
		 const struct perf_sample *sample, const struct sample_detail *detail,
		 struct script_memory *memory, struct text *text)
{
	static const struct sample_detail no_detail;
	const struct script_line line = { .event = event,
					  .space = space,
					  .sample = sample,
					  .detail = detail ? detail : &no_detail,
					  .text = text,
					  .memory = memory };
	if (!event->fields)
		return;

	if (line_shows(&line, FIELD_PERIOD)) {
		text_unsigned(text, sample->period, 10);
		text_char(text, ' ');
	}
	if (line_shows(&line, FIELD_EVENT)) {
		text_name(text, event->name, event->format->name_width);
		text_string(text, ": ");
	}
	if (line_shows(&line, FIELD_FLAGS))
		branch_flags_column(line.detail->flags, event->format->changes, text);

	if (event->branches) {
		print_branch(&line);
	} else {
		print_before_ip(&line);
		print_ip(&line);
		print_source_of_ip(&line);
		print_after_ip(&line);
	}
	text_char(text, '\n');
	if (line_shows(&line, FIELD_SRCCODE)) {
		struct resolved_addr location = locate_ip(&line);
		print_source_code(&line, &location);
	}
}

void script_trace_tail(const struct script_event *event, const struct space *space, uint64_t from,
		       uint64_t to, const struct sample_detail *detail, struct text *text)
{
	/* It has no event, and no raw data for which one would be needed. */
	struct perf_sample sample = { .misc = script_mode_of(event->format, from ? from : to),
				      .ip = from,
				      .addr = to,
				      .period = 1 };
	script_tail(event, space, &sample, detail, &(struct script_memory){ 0 }, text);
}

void script_memory_free(struct script_memory *memory)
{
	tracepoints_destroy(memory->tracepoints);
	inline_cache_free(&memory->inlines);
	source_text_free(&memory->sources);
	table_free(&memory->cgroups);
	arena_free(&memory->cgroup_paths);
	text_free(&memory->words);
}
