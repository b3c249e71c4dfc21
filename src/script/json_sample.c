/* The line of `script --json` for a sample. */
#include "samples/branch_words.h"
#include "script/code.h"
#include "script/json.h"
#include "script/payloads.h"
#include "script/values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

/* The keys for the names of one address. */
struct name_keys {
	const char *sym, *symoff, *dso, *dsoff, *file, *line;
};

#define NAME_KEYS(prefix)                                                                        \
	(&(const struct name_keys){ prefix "sym", prefix "symoff", prefix "dso", prefix "dsoff", \
				    prefix "file", prefix "line" })

static const char *shown_symbol(const struct script_line *line,
				const struct resolved_addr *location, uint64_t *distance)
{
	*distance = 0;
	return line_shows(line, FIELD_SYM | FIELD_BRSTACKSYM)
		       ? location_symbol(line, location, distance)
		       : NULL;
}

/* Unknown ones are left out. With a @frame, the names are those of its call. */
static void add_frame_names(struct json *json, const struct script_line *line,
			    const struct name_keys *keys, const struct resolved_addr *location,
			    const struct chain_frame *frame)
{
	uint64_t distance, past = 0;
	const char *symbol = shown_symbol(line, location, &distance);
	struct resolved_addr site;
	struct source_frame source;

	/* Inside a symbol, only the line can differ. */
	if (frame && frame->callee && (line_shows(line, FIELD_SRCLINE) || !symbol || !distance)) {
		site = locate_in_mode(line, chain_frame_site(*frame, location->mapping),
				      frame->mode);
		past = location->address - site.address;
		location = &site;
		symbol = shown_symbol(line, location, &distance);
	}
	if (symbol)
		json_string(json, keys->sym, symbol);
	if (symbol && line_shows(line, FIELD_SYMOFF | FIELD_BRSTACKSYM))
		json_number(json, keys->symoff, distance + (past == UINT64_MAX ? 0 : past));
	if (location->mapping && line_shows(line, FIELD_DSO | FIELD_DSOFF))
		json_string(json, keys->dso, location_image(location));
	if (location->mapping && line_shows(line, FIELD_DSOFF | FIELD_BRSTACKOFF))
		json_hex(json, keys->dsoff, location->offset + past);
	if (line_shows(line, FIELD_SRCLINE) && location_source(location, &source)) {
		json_string(json, keys->file, source.file);
		json_number(json, keys->line, source.line);
	}
}

static void add_names(struct json *json, const struct script_line *line,
		      const struct name_keys *keys, const struct resolved_addr *location)
{
	add_frame_names(json, line, keys, location, NULL);
}

struct chain_line {
	struct script_line line; /* first, so that the two convert */
	struct json *json;
};

static void add_frame(const struct script_line *line, const struct resolved_addr *location,
		      struct chain_frame frame)
{
	struct json *json = ((const struct chain_line *)line)->json;

	json_open(json, NULL, '{');
	json_hex(json, "ip", location->address);
	add_frame_names(json, line, NAME_KEYS(""), location, &frame);
	json_close(json, '}');
}

static void add_chain(struct json *json, const struct script_line *line)
{
	struct chain_line chain = { .line = *line, .json = json };

	json_open(json, "callchain", '[');
	visit_frames(&chain.line, add_frame);
	json_close(json, ']');
}

static void add_branch(struct json *json, const struct script_line *line,
		       const struct perf_branch *branch)
{
	struct resolved_addr from = locate(line, branch->from), to = locate(line, branch->to);

	json_open(json, NULL, '{');
	json_hex(json, "from", branch->from);
	add_names(json, line, NAME_KEYS("from_"), &from);
	json_hex(json, "to", branch->to);
	add_names(json, line, NAME_KEYS("to_"), &to);
	if (branch->predicted || branch->mispredicted)
		json_flag(json, "mispredicted", !branch->predicted);
	if (branch->not_taken)
		json_flag(json, "not_taken", true);
	json_flag(json, "in_transaction", branch->in_transaction);
	json_flag(json, "aborted", branch->aborted);
	if (branch->cycles)
		json_number(json, "cycles", branch->cycles);
	if (*branch_type_name(branch))
		json_string(json, "kind", branch_type_name(branch));
	json_close(json, '}');
}

static void add_who(struct json *json, const struct script_line *line, const char *comm)
{
	const struct perf_sample *sample = line->sample;

	if (line_shows(line, FIELD_EVENT))
		json_string(json, "event", line->event->name);
	if (line_shows(line, FIELD_COMM))
		json_string(json, "comm", comm);
	if (line_shows(line, FIELD_PID))
		json_id(json, "pid", sample->pid);
	if (line_shows(line, FIELD_TID))
		json_id(json, "tid", sample->tid);
	if (line_shows(line, FIELD_CPU))
		json_id(json, "cpu", sample->cpu);
	if (line_shows(line, FIELD_TIME))
		json_number(json, "time_ns", sample->time);
	if (line_shows(line, FIELD_PERIOD))
		json_number(json, "period", sample->period);
	if (line_shows(line, FIELD_MISC))
		json_number(json, "misc", sample->misc);
}

static void add_places(struct json *json, const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;

	if (line_shows(line, FIELD_IP)) {
		struct resolved_addr location = locate_ip(line);
		json_hex(json, "ip", sample->ip);
		add_names(json, line, NAME_KEYS(""), &location);
	}
	if (line_shows(line, FIELD_ADDR))
		json_hex(json, "addr", sample->addr);
	if (line_shows(line, FIELD_ADDR) && line->event->addr_is_named) {
		struct resolved_addr location = locate(line, sample->addr);
		add_names(json, line, NAME_KEYS("addr_"), &location);
	}
	if (line->event->shows_chain)
		add_chain(json, line);
	if (line_shows(line, FIELDS_OF_BRANCH_STACK) &&
	    (sample->event->attr.sample_type & SAMPLE_BRANCH_STACK)) {
		json_open(json, "brstack", '[');
		for (size_t i = 0; i < sample->branch_count; i++)
			add_branch(json, line, &sample->branches[i]);
		json_close(json, ']');
	}
}

static void add_instruction(struct json *json, const struct script_line *line, struct text *words)
{
	struct machine_code code = line_instruction(line);
	if (!code.decoded.length || !line->sample->ip)
		return;

	if (line_shows(line, FIELD_INSN))
		json_bytes(json, "insn", code.bytes, code.decoded.length);
	if (line_shows(line, FIELD_INSNLEN))
		json_number(json, "insnlen", code.decoded.length);
	if (line_shows(line, FIELD_DISASM)) {
		struct script_line aside = *line;
		aside.text = words;
		print_disassembly(&aside, &code, line->sample->ip);
		json_take_text(json, "disasm", words);
	}
}

static void add_detail(struct json *json, const struct script_line *line, struct text *words)
{
	const struct sample_detail *detail = line->detail;

	if (line_shows(line, FIELD_FLAGS) && detail->flags) {
		branch_flags_name(detail->flags & ~BRANCH_STATE_FLAGS, words);
		json_take_text(json, "flags", words);
		json_number(json, "flag_bits", detail->flags);
	}
	if (line_shows(line, FIELD_CALLINDENT))
		json_number(json, "depth", script_call_level(detail));
	if (line_shows(line, FIELD_IPC) && detail->cycles) {
		json_number(json, "instructions", detail->instructions);
		json_number(json, "cycles", detail->cycles);
	}
	if (line_shows(line, FIELDS_OF_INSTRUCTION))
		add_instruction(json, line, words);
}

static void add_memory(struct json *json, const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;

	if (line_shows(line, FIELD_DATA_SRC))
		json_hex(json, "data_src", sample->data_src);
	if (line_shows(line, FIELD_WEIGHT))
		json_number(json, "weight", sample->weight);
	if (line_shows(line, FIELD_INS_LAT))
		json_number(json, "ins_lat", sample->weight2);
	if (line_shows(line, FIELD_PHYS_ADDR))
		json_hex(json, "phys_addr", sample->phys_addr);
	if (line_shows(line, FIELD_DATA_PAGE_SIZE))
		json_number(json, "data_page_size", sample->data_page_size);
	if (line_shows(line, FIELD_CODE_PAGE_SIZE))
		json_number(json, "code_page_size", sample->code_page_size);
}

static void add_registers(struct json *json, const struct script_line *line, const char *key,
			  const struct perf_registers *registers, struct text *words)
{
	const uint64_t *value = registers->values;
	if (!value)
		return;

	json_open(json, key, '[');
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		json_open(json, NULL, '{');
		script_register_name(line->event->format->arch, __builtin_ctzll(mask), words);
		json_take_text(json, "name", words);
		json_hex(json, "value", *value++);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_raw_data(struct json *json, const struct script_line *line, struct text *words)
{
	struct spe_payload spe;

	if (line_shows(line, FIELD_SYNTH) && has_payload(line->sample))
		payload_json(json, "synth", line->sample);
	if (line_shows(line, FIELD_SPE) && spe_payload_parse(line->sample, &spe)) {
		spe_fields_json(json, "spe", &spe);
		json_bytes(json, "raw", line->sample->raw, line->sample->raw_size);
	}
	if (line_shows(line, FIELD_TRACE) && line->memory->tracepoints) {
		tracepoints_print(line->memory->tracepoints, line->sample, line->space->kernel,
				  words);
		json_take_text(json, "trace", words);
	}
}

void script_json_sample(const struct script_line *line, const char *comm)
{
	struct text *words = &line->memory->words;
	struct json *json = &(struct json){ .text = line->text };

	begin_json_line(json, "sample");
	add_who(json, line, comm);
	add_places(json, line);
	add_detail(json, line, words);
	add_memory(json, line);
	if (line_shows(line, FIELD_IREGS))
		add_registers(json, line, "iregs", &line->sample->interrupt_registers, words);
	if (line_shows(line, FIELD_UREGS))
		add_registers(json, line, "uregs", &line->sample->user_registers, words);
	add_raw_data(json, line, words);
	end_json_line(json);
}
