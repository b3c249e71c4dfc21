/* What follows the time on a sample's line. */
#include "base/escape.h"
#include "export/script_format.h"
#include "export/script_values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

struct tail {
	const struct script_event *event;
	const struct space *space;
	const struct perf_sample *sample;
	struct text *text;
};

struct location {
	uint64_t address;
	uint64_t offset; /* in the image; the address if there is none */
	const struct mapping *mapping;
};

static bool shows(const struct tail *tail, uint32_t fields)
{
	return tail->event->fields & fields;
}

static struct location locate_in_mode(const struct tail *tail, uint64_t address, unsigned mode)
{
	struct location location = { address, address, NULL };
	if (mode == MISC_KERNEL || mode == MISC_USER)
		location.mapping = layout_find(
			mode == MISC_KERNEL ? tail->space->kernel : tail->space->user, address);

	/* The kernel's record leaves out its start-up code, which is on every idle stack. */
	const struct mapping *kernel = tail->event->format->kernel;
	if (!location.mapping && mode == MISC_KERNEL && kernel &&
	    image_symbol_at(kernel->image, address))
		location.mapping = kernel;

	if (location.mapping)
		location.offset = address - location.mapping->start + location.mapping->offset;
	return location;
}

static unsigned mode_of_address(const struct script_event *event, uint64_t address)
{
	return address >= event->format->kernel_start ? MISC_KERNEL : MISC_USER;
}

/* For an address that need not be on the sample's side of the kernel boundary. */
static struct location locate(const struct tail *tail, uint64_t address)
{
	struct location location =
		locate_in_mode(tail, address, tail->sample->misc & MISC_CPUMODE_MASK);
	return location.mapping
		       ? location
		       : locate_in_mode(tail, address, mode_of_address(tail->event, address));
}

/* The name of the symbol at @location and how far into it that is, or NULL. */
static const char *symbol_at(const struct tail *tail, const struct location *location,
			     uint64_t *distance)
{
	const struct mapping *mapping = location->mapping;
	if (!mapping)
		return NULL;
	const char *name = image_name_as_in_perf(mapping->image, location->offset, distance);
	if (name)
		return name;

	/* Code that the kernel made is an image named after its one symbol. */
	const struct image_description *image = image_describe(mapping->image);
	*distance = location->address - mapping->start;
	bool made_by_kernel = image->kind == IMAGE_ANONYMOUS &&
			      layout_find(tail->space->kernel, location->address) == mapping;
	return made_by_kernel ? image->path : NULL;
}

static void print_symbol(const struct tail *tail, const struct location *location, bool with_offset)
{
	uint64_t distance;
	const char *name = symbol_at(tail, location, &distance);
	if (!name) {
		text_string(tail->text, "[unknown]");
		return;
	}
	text_name(tail->text, name, 0);
	if (with_offset) {
		text_string(tail->text, "+0x");
		text_hex(tail->text, distance, 0);
	}
}

static void print_image(const struct tail *tail, const struct location *location)
{
	const char *name = "[unknown]";
	if (location->mapping) {
		const struct image_description *image = image_describe(location->mapping->image);
		/* perf has a module's path as its name only if it came with a build id. */
		bool by_short_name = image->kind == IMAGE_MODULE && !image->build_id.size;
		name = by_short_name ? image->short_name : image->path;
	}
	text_char(tail->text, '(');
	text_name(tail->text, name, 0);
	text_char(tail->text, ')');
}

static void print_names(const struct tail *tail, const struct location *location)
{
	if (shows(tail, FIELD_SYM)) {
		text_char(tail->text, ' ');
		print_symbol(tail, location, shows(tail, FIELD_SYMOFF));
	}
	if (shows(tail, FIELD_DSO)) {
		text_char(tail->text, ' ');
		print_image(tail, location);
	}
}

static void print_frame(const struct tail *tail, uint64_t address, unsigned mode)
{
	struct location location = locate_in_mode(tail, address, mode);
	text_char(tail->text, '\t');
	text_hex(tail->text, mode == MISC_USER ? location.offset : address, 16);
	print_names(tail, &location);
	text_char(tail->text, '\n');
}

/* The mode that a call chain's marker starts, or 0 for a marker that perf does not know. */
static unsigned mode_after(uint64_t marker)
{
	if (marker == CONTEXT_KERNEL)
		return MISC_KERNEL;
	if (marker == CONTEXT_USER)
		return MISC_USER;
	return marker == CONTEXT_HYPERVISOR ? MISC_HYPERVISOR : 0;
}

/* In call-stack mode, each entry of the branch stack is a call that has not returned. */
static void print_calls_in_branches(const struct tail *tail)
{
	const struct perf_sample *sample = tail->sample;
	if (sample->branch_count)
		print_frame(tail, sample->branches[0].to, MISC_USER);
	for (size_t at = 0; at < sample->branch_count; at++)
		print_frame(tail, sample->branches[at].from, MISC_USER);
}

static void print_chain(const struct tail *tail)
{
	const struct perf_sample *sample = tail->sample;
	uint64_t frames_left = tail->event->format->style.max_stack;
	unsigned mode = MISC_USER;

	text_char(tail->text, '\n');
	for (size_t at = 0; at < sample->callchain_count && frames_left; at++) {
		uint64_t entry = sample->callchain[at];
		if (entry == CONTEXT_USER && tail->event->chain_in_branches) {
			print_calls_in_branches(tail);
			return;
		}
		if (entry >= CONTEXT_FIRST) {
			mode = mode_after(entry);
		} else {
			print_frame(tail, entry, mode);
			frames_left--;
		}
	}
}

static void print_ip(const struct tail *tail)
{
	if (!shows(tail, FIELD_IP))
		return;
	if (tail->event->shows_chain) {
		print_chain(tail);
		return;
	}
	struct location location =
		locate_in_mode(tail, tail->sample->ip, tail->sample->misc & MISC_CPUMODE_MASK);
	text_char(tail->text, ' ');
	text_hex(tail->text, location.address, 16);
	print_names(tail, &location);
}

static void print_addr(const struct tail *tail)
{
	text_hex(tail->text, tail->sample->addr, 16);
	if (tail->event->addr_is_named) {
		struct location location = locate(tail, tail->sample->addr);
		print_names(tail, &location);
	}
}

static uint64_t relative_address(const struct location *location)
{
	const struct mapping *mapping = location->mapping;
	bool in_kernel = mapping && image_describe(mapping->image)->kind == IMAGE_KERNEL;
	return in_kernel ? location->address - mapping->start : location->offset;
}

/* @form is one of the three branch stack fields. */
static void print_branch_end(const struct tail *tail, uint64_t address, uint32_t form)
{
	struct location location = { address, address, NULL };
	if (form != FIELD_BRSTACK || shows(tail, FIELD_DSO))
		location = locate(tail, address);

	if (form == FIELD_BRSTACKSYM) {
		print_symbol(tail, &location, true);
	} else {
		text_string(tail->text, "0x");
		text_hex(tail->text,
			 form == FIELD_BRSTACKOFF ? relative_address(&location) : address, 0);
	}
	if (shows(tail, FIELD_DSO))
		print_image(tail, &location);
}

enum { BRANCH_FORMS = FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF };

static void print_branch_ends(const void *context, const struct perf_branch *branch,
			      struct text *text)
{
	struct tail tail = *(const struct tail *)context;
	uint32_t forms = tail.event->fields & BRANCH_FORMS, form = forms & -forms;

	tail.text = text;
	if (form != FIELD_BRSTACKSYM)
		text_char(text, ' ');
	print_branch_end(&tail, branch->from, form);
	text_char(text, '/');
	print_branch_end(&tail, branch->to, form);
}

static void print_branch_stack(const struct tail *tail, struct branch_texts *texts)
{
	if (!shows(tail, BRANCH_FORMS) || !tail->sample->branch_count)
		return;
	uint64_t variant =
		(uint64_t)tail->event->fields << 3 | (tail->sample->misc & MISC_CPUMODE_MASK);
	script_branch_stack(texts,
			    &(struct branch_style){ print_branch_ends, tail, tail->space, variant },
			    tail->sample, tail->text);
}

static void print_branch(const struct tail *tail)
{
	print_ip(tail);
	if (tail->event->shows_target) {
		text_string(tail->text, " => ");
		print_addr(tail);
	}
}

static void print_sample(const struct tail *tail, struct script_memory *memory)
{
	const struct perf_sample *sample = tail->sample;
	struct text *text = tail->text;

	if (shows(tail, FIELD_TRACE) && memory->tracepoints)
		tracepoints_print(memory->tracepoints, sample, tail->space->kernel, text);
	if (shows(tail, FIELD_ADDR))
		print_addr(tail);
	if (shows(tail, FIELD_DATA_SRC))
		script_data_source(sample->data_src, &memory->data_source_width, text);
	if (shows(tail, FIELD_WEIGHT))
		text_unsigned(text, sample->weight, 16);
	if (shows(tail, FIELD_INS_LAT))
		text_unsigned(text, sample->weight2, 16);
	print_ip(tail);
	if (shows(tail, FIELD_IREGS))
		script_registers(&sample->interrupt_registers, tail->event->format->arch, text);
	if (shows(tail, FIELD_UREGS))
		script_registers(&sample->user_registers, tail->event->format->arch, text);
	print_branch_stack(tail, &memory->branches);
	if (shows(tail, FIELD_PHYS_ADDR))
		text_hex(text, sample->phys_addr, 16);
	if (shows(tail, FIELD_DATA_PAGE_SIZE))
		script_page_size(sample->data_page_size, text);
	if (shows(tail, FIELD_CODE_PAGE_SIZE))
		script_page_size(sample->code_page_size, text);

	struct spe_payload payload;
	if (shows(tail, FIELD_SPE) && spe_payload_parse(sample, &payload))
		spe_fields_text(&payload, text);
}

void script_tail(const struct script_event *event, const struct space *space,
		 const struct perf_sample *sample, uint32_t flags, struct script_memory *memory,
		 struct text *text)
{
	const struct tail tail = { event, space, sample, text };
	if (!event->fields)
		return;

	if (shows(&tail, FIELD_PERIOD)) {
		text_unsigned(text, sample->period, 10);
		text_char(text, ' ');
	}
	if (shows(&tail, FIELD_EVENT)) {
		text_name(text, event->name, event->format->name_width);
		text_string(text, ": ");
	}
	if (shows(&tail, FIELD_FLAGS))
		script_flags(flags, text);

	if (event->branches)
		print_branch(&tail);
	else
		print_sample(&tail, memory);
	text_char(text, '\n');
}

void script_trace_tail(const struct script_event *event, const struct space *space, uint64_t from,
		       uint64_t to, uint32_t flags, uint64_t period, struct text *text)
{
	struct perf_sample sample = {
		.misc = mode_of_address(event, from), .ip = from, .addr = to, .period = period
	};
	script_tail(event, space, &sample, flags, &(struct script_memory){ 0 }, text);
}
