/* The line of `script --json` for a sample. */
#include "script/code.h"
#include "script/json.h"
#include "base/json.h"
#include "script/payloads.h"
#include "script/values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

/* Adds @words, and empties it. */
static void add_words(struct text *text, const char *key, struct text *words)
{
	json_string(text, key, text_terminated(words));
	text->failed |= words->failed;
	words->size = 0;
}

/* The keys for the names of one address. */
struct name_keys {
	const char *sym, *symoff, *dso, *dsoff, *file, *line;
};

#define NAME_KEYS(prefix)                                                                        \
	(&(const struct name_keys){ prefix "sym", prefix "symoff", prefix "dso", prefix "dsoff", \
				    prefix "file", prefix "line" })

/* Unknown ones are left out. */
static void add_names(const struct script_line *line, const struct name_keys *keys,
		      const struct location *location)
{
	struct text *text = line->text;
	uint64_t distance;
	const char *symbol = line_shows(line, FIELD_SYM | FIELD_BRSTACKSYM)
				     ? location_symbol(line, location, &distance)
				     : NULL;
	struct source_frame source;

	if (symbol)
		json_string(text, keys->sym, symbol);
	if (symbol && line_shows(line, FIELD_SYMOFF | FIELD_BRSTACKSYM))
		json_number(text, keys->symoff, distance);
	if (location->mapping && line_shows(line, FIELD_DSO | FIELD_DSOFF))
		json_string(text, keys->dso, location_image(location));
	if (location->mapping && line_shows(line, FIELD_DSOFF | FIELD_BRSTACKOFF))
		json_hex(text, keys->dsoff, location->offset);
	if (line_shows(line, FIELD_SRCLINE) && location_source(location, &source)) {
		json_string(text, keys->file, source.file);
		json_number(text, keys->line, source.line);
	}
}

static void add_frame(const struct script_line *line, const struct location *location,
		      unsigned mode)
{
	(void)mode;
	json_open(line->text, NULL, '{');
	json_hex(line->text, "ip", location->address);
	add_names(line, NAME_KEYS(""), location);
	text_char(line->text, '}');
}

static void add_branch(const struct script_line *line, const struct perf_branch *branch)
{
	struct text *text = line->text;
	struct location from = locate(line, branch->from), to = locate(line, branch->to);

	json_open(text, NULL, '{');
	json_hex(text, "from", branch->from);
	add_names(line, NAME_KEYS("from_"), &from);
	json_hex(text, "to", branch->to);
	add_names(line, NAME_KEYS("to_"), &to);
	if (branch->predicted || branch->mispredicted)
		json_flag(text, "mispredicted", !branch->predicted);
	json_flag(text, "in_transaction", branch->in_transaction);
	json_flag(text, "aborted", branch->aborted);
	if (branch->cycles)
		json_number(text, "cycles", branch->cycles);
	if (*script_branch_type(branch))
		json_string(text, "kind", script_branch_type(branch));
	text_char(text, '}');
}

static void add_who(const struct script_line *line, const char *comm)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_EVENT))
		json_string(text, "event", line->event->name);
	if (line_shows(line, FIELD_COMM))
		json_string(text, "comm", comm);
	if (line_shows(line, FIELD_PID))
		json_id(text, "pid", sample->pid);
	if (line_shows(line, FIELD_TID))
		json_id(text, "tid", sample->tid);
	if (line_shows(line, FIELD_CPU))
		json_id(text, "cpu", sample->cpu);
	if (line_shows(line, FIELD_TIME))
		json_number(text, "time_ns", sample->time);
	if (line_shows(line, FIELD_PERIOD))
		json_number(text, "period", sample->period);
	if (line_shows(line, FIELD_MISC))
		json_number(text, "misc", sample->misc);
}

static void add_places(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_IP)) {
		struct location location = locate_ip(line);
		json_hex(text, "ip", sample->ip);
		add_names(line, NAME_KEYS(""), &location);
	}
	if (line_shows(line, FIELD_ADDR))
		json_hex(text, "addr", sample->addr);
	if (line_shows(line, FIELD_ADDR) && line->event->addr_is_named) {
		struct location location = locate(line, sample->addr);
		add_names(line, NAME_KEYS("addr_"), &location);
	}
	if (line->event->shows_chain) {
		json_open(text, "callchain", '[');
		visit_frames(line, add_frame);
		text_char(text, ']');
	}
	if (line_shows(line, FIELDS_OF_BRANCH_STACK) &&
	    (sample->event->attr.sample_type & SAMPLE_BRANCH_STACK)) {
		json_open(text, "brstack", '[');
		for (size_t i = 0; i < sample->branch_count; i++)
			add_branch(line, &sample->branches[i]);
		text_char(text, ']');
	}
}

static void add_instruction(const struct script_line *line, struct text *words)
{
	struct machine_code code = line_instruction(line);
	if (!code.decoded.length || !line->sample->ip)
		return;

	if (line_shows(line, FIELD_INSN))
		json_bytes(line->text, "insn", code.bytes, code.decoded.length);
	if (line_shows(line, FIELD_INSNLEN))
		json_number(line->text, "insnlen", code.decoded.length);
	if (line_shows(line, FIELD_DISASM)) {
		struct script_line aside = *line;
		aside.text = words;
		print_disassembly(&aside, &code, line->sample->ip);
		add_words(line->text, "disasm", words);
	}
}

static void add_detail(const struct script_line *line, struct text *words)
{
	const struct sample_detail *detail = line->detail;
	struct text *text = line->text;

	if (line_shows(line, FIELD_FLAGS) && detail->flags) {
		script_flags_name(detail->flags & ~SCRIPT_STATE_FLAGS, words);
		add_words(text, "flags", words);
		json_number(text, "flag_bits", detail->flags);
	}
	if (line_shows(line, FIELD_CALLINDENT))
		json_number(text, "depth", script_call_level(detail));
	if (line_shows(line, FIELD_IPC) && detail->cycles) {
		json_number(text, "instructions", detail->instructions);
		json_number(text, "cycles", detail->cycles);
	}
	if (line_shows(line, FIELDS_OF_INSTRUCTION))
		add_instruction(line, words);
}

static void add_memory(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_DATA_SRC))
		json_hex(text, "data_src", sample->data_src);
	if (line_shows(line, FIELD_WEIGHT))
		json_number(text, "weight", sample->weight);
	if (line_shows(line, FIELD_INS_LAT))
		json_number(text, "ins_lat", sample->weight2);
	if (line_shows(line, FIELD_PHYS_ADDR))
		json_hex(text, "phys_addr", sample->phys_addr);
	if (line_shows(line, FIELD_DATA_PAGE_SIZE))
		json_number(text, "data_page_size", sample->data_page_size);
	if (line_shows(line, FIELD_CODE_PAGE_SIZE))
		json_number(text, "code_page_size", sample->code_page_size);
}

static void add_registers(const struct script_line *line, const char *key,
			  const struct perf_registers *registers, struct text *words)
{
	const uint64_t *value = registers->values;
	if (!value)
		return;

	json_open(line->text, key, '[');
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		json_open(line->text, NULL, '{');
		script_register_name(line->event->format->arch, __builtin_ctzll(mask), words);
		add_words(line->text, "name", words);
		json_hex(line->text, "value", *value++);
		text_char(line->text, '}');
	}
	text_char(line->text, ']');
}

static void add_raw_data(const struct script_line *line, struct text *words)
{
	struct spe_payload spe;

	if (line_shows(line, FIELD_SYNTH) && has_payload(line->sample)) {
		json_key(line->text, "synth");
		payload_json(line->sample, line->text);
	}
	if (line_shows(line, FIELD_SPE) && spe_payload_parse(line->sample, &spe)) {
		json_key(line->text, "spe");
		spe_fields_json(&spe, line->text);
		json_bytes(line->text, "raw", line->sample->raw, line->sample->raw_size);
	}
	if (line_shows(line, FIELD_TRACE) && line->memory->tracepoints) {
		tracepoints_print(line->memory->tracepoints, line->sample, line->space->kernel,
				  words);
		add_words(line->text, "trace", words);
	}
}

void script_json_sample(const struct script_line *line, const char *comm)
{
	struct text *words = &line->memory->words;

	json_begin_line(line->text, "sample");
	add_who(line, comm);
	add_places(line);
	add_detail(line, words);
	add_memory(line);
	if (line_shows(line, FIELD_IREGS))
		add_registers(line, "iregs", &line->sample->interrupt_registers, words);
	if (line_shows(line, FIELD_UREGS))
		add_registers(line, "uregs", &line->sample->user_registers, words);
	add_raw_data(line, words);
	json_end_line(line->text);
}
