#include "export/script/json.h"

#include "base/escape.h"
#include "export/script/code.h"
#include "export/script/payloads.h"
#include "export/script/values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

/* Within a version, keys are only added. */
#define OBJECT_START "{\"version\":1"

/* Puts a comma first, unless an object or an array has just begun. */
static void separate(struct text *text)
{
	if (text->size && !strchr("{[", text->bytes[text->size - 1]))
		text_char(text, ',');
}

static void add_key(struct text *text, const char *prefix, const char *key)
{
	separate(text);
	text_char(text, '"');
	text_string(text, prefix);
	text_string(text, key);
	text_string(text, "\":");
}

static void add_number(struct text *text, const char *key, uint64_t value)
{
	add_key(text, "", key);
	text_unsigned(text, value, 0);
}

static void add_flag(struct text *text, const char *key, bool value)
{
	add_key(text, "", key);
	text_string(text, value ? "true" : "false");
}

/* Left out if it is -1, which is not known. */
static void add_id(struct text *text, const char *key, int32_t id)
{
	if (id == -1)
		return;
	add_key(text, "", key);
	text_signed(text, id, 0);
}

/* As a string, because many readers keep only 53 bits of a number. */
static void add_hex(struct text *text, const char *key, uint64_t value)
{
	add_key(text, "", key);
	text_string(text, "\"0x");
	text_hex(text, value, 0);
	text_char(text, '"');
}

static void add_string(struct text *text, const char *key, const char *value)
{
	add_key(text, "", key);
	text_json_string(text, value);
}

static void add_bytes(struct text *text, const char *key, const uint8_t *bytes, size_t size)
{
	add_key(text, "", key);
	text_char(text, '"');
	for (size_t i = 0; i < size; i++) {
		text_char(text, "0123456789abcdef"[bytes[i] >> 4]);
		text_char(text, "0123456789abcdef"[bytes[i] & 15]);
	}
	text_char(text, '"');
}

/* Adds @words, and empties it. */
static void add_words(struct text *text, const char *key, struct text *words)
{
	add_string(text, key, text_terminated(words));
	text->failed |= words->failed;
	words->size = 0;
}

static void start_object(struct text *text, const char *type)
{
	text_string(text, OBJECT_START);
	add_string(text, "type", type);
}

/* The names of @location, under keys that start with @prefix. Unknown ones are left out. */
static void add_names(const struct script_line *line, const char *prefix,
		      const struct location *location)
{
	struct text *text = line->text;
	uint64_t distance;
	const char *symbol = line_shows(line, FIELD_SYM | FIELD_BRSTACKSYM)
				     ? location_symbol(line, location, &distance)
				     : NULL;
	struct source_frame source;

	if (symbol) {
		add_key(text, prefix, "sym");
		text_json_string(text, symbol);
	}
	if (symbol && line_shows(line, FIELD_SYMOFF | FIELD_BRSTACKSYM)) {
		add_key(text, prefix, "symoff");
		text_unsigned(text, distance, 0);
	}
	if (location->mapping && line_shows(line, FIELD_DSO | FIELD_DSOFF)) {
		add_key(text, prefix, "dso");
		text_json_string(text, location_image(location));
	}
	if (location->mapping && line_shows(line, FIELD_DSOFF | FIELD_BRSTACKOFF)) {
		add_key(text, prefix, "dsoff");
		text_string(text, "\"0x");
		text_hex(text, location->offset, 0);
		text_char(text, '"');
	}
	if (line_shows(line, FIELD_SRCLINE) && location_source(location, &source)) {
		add_key(text, prefix, "file");
		text_json_string(text, source.file);
		add_key(text, prefix, "line");
		text_unsigned(text, source.line, 0);
	}
}

static void add_frame(const struct script_line *line, const struct location *location,
		      unsigned mode)
{
	(void)mode;
	separate(line->text);
	text_char(line->text, '{');
	add_hex(line->text, "ip", location->address);
	add_names(line, "", location);
	text_char(line->text, '}');
}

static void add_branch(const struct script_line *line, const struct perf_branch *branch)
{
	struct text *text = line->text;
	struct location from = locate(line, branch->from), to = locate(line, branch->to);

	separate(text);
	text_char(text, '{');
	add_hex(text, "from", branch->from);
	add_names(line, "from_", &from);
	add_hex(text, "to", branch->to);
	add_names(line, "to_", &to);
	if (branch->predicted || branch->mispredicted)
		add_flag(text, "mispredicted", !branch->predicted);
	add_flag(text, "in_transaction", branch->in_transaction);
	add_flag(text, "aborted", branch->aborted);
	if (branch->cycles)
		add_number(text, "cycles", branch->cycles);
	if (*script_branch_type(branch))
		add_string(text, "kind", script_branch_type(branch));
	text_char(text, '}');
}

static void add_who(const struct script_line *line, const char *comm)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_EVENT))
		add_string(text, "event", line->event->name);
	if (line_shows(line, FIELD_COMM))
		add_string(text, "comm", comm);
	if (line_shows(line, FIELD_PID))
		add_id(text, "pid", sample->pid);
	if (line_shows(line, FIELD_TID))
		add_id(text, "tid", sample->tid);
	if (line_shows(line, FIELD_CPU))
		add_id(text, "cpu", sample->cpu);
	if (line_shows(line, FIELD_TIME))
		add_number(text, "time_ns", sample->time);
	if (line_shows(line, FIELD_PERIOD))
		add_number(text, "period", sample->period);
	if (line_shows(line, FIELD_MISC))
		add_number(text, "misc", sample->misc);
}

static void add_places(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_IP)) {
		struct location location = locate_ip(line);
		add_hex(text, "ip", sample->ip);
		add_names(line, "", &location);
	}
	if (line_shows(line, FIELD_ADDR))
		add_hex(text, "addr", sample->addr);
	if (line_shows(line, FIELD_ADDR) && line->event->addr_is_named) {
		struct location location = locate(line, sample->addr);
		add_names(line, "addr_", &location);
	}
	if (line->event->shows_chain) {
		add_key(text, "", "callchain");
		text_char(text, '[');
		visit_frames(line, add_frame);
		text_char(text, ']');
	}
	if (line_shows(line, FIELDS_OF_BRANCH_STACK) &&
	    (sample->event->attr.sample_type & SAMPLE_BRANCH_STACK)) {
		add_key(text, "", "brstack");
		text_char(text, '[');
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
		add_bytes(line->text, "insn", code.bytes, code.decoded.length);
	if (line_shows(line, FIELD_INSNLEN))
		add_number(line->text, "insnlen", code.decoded.length);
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
		add_number(text, "flag_bits", detail->flags);
	}
	if (line_shows(line, FIELD_CALLINDENT))
		add_number(text, "depth", script_call_level(detail));
	if (line_shows(line, FIELD_IPC) && detail->cycles) {
		add_number(text, "instructions", detail->instructions);
		add_number(text, "cycles", detail->cycles);
	}
	if (line_shows(line, FIELDS_OF_INSTRUCTION))
		add_instruction(line, words);
}

static void add_memory(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;
	struct text *text = line->text;

	if (line_shows(line, FIELD_DATA_SRC))
		add_hex(text, "data_src", sample->data_src);
	if (line_shows(line, FIELD_WEIGHT))
		add_number(text, "weight", sample->weight);
	if (line_shows(line, FIELD_INS_LAT))
		add_number(text, "ins_lat", sample->weight2);
	if (line_shows(line, FIELD_PHYS_ADDR))
		add_hex(text, "phys_addr", sample->phys_addr);
	if (line_shows(line, FIELD_DATA_PAGE_SIZE))
		add_number(text, "data_page_size", sample->data_page_size);
	if (line_shows(line, FIELD_CODE_PAGE_SIZE))
		add_number(text, "code_page_size", sample->code_page_size);
}

static void add_registers(const struct script_line *line, const char *key,
			  const struct perf_registers *registers, struct text *words)
{
	const uint64_t *value = registers->values;
	if (!value)
		return;

	add_key(line->text, "", key);
	text_char(line->text, '[');
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		separate(line->text);
		text_char(line->text, '{');
		script_register_name(line->event->format->arch, __builtin_ctzll(mask), words);
		add_words(line->text, "name", words);
		add_hex(line->text, "value", *value++);
		text_char(line->text, '}');
	}
	text_char(line->text, ']');
}

static void add_raw_data(const struct script_line *line, struct text *words)
{
	struct spe_payload spe;

	if (line_shows(line, FIELD_SYNTH) && has_payload(line->sample)) {
		add_key(line->text, "", "synth");
		payload_json(line->sample, line->text);
	}
	if (line_shows(line, FIELD_SPE) && spe_payload_parse(line->sample, &spe)) {
		add_key(line->text, "", "spe");
		spe_fields_json(&spe, line->text);
		add_bytes(line->text, "raw", line->sample->raw, line->sample->raw_size);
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

	start_object(line->text, "sample");
	add_who(line, comm);
	add_places(line);
	add_detail(line, words);
	add_memory(line);
	if (line_shows(line, FIELD_IREGS))
		add_registers(line, "iregs", &line->sample->interrupt_registers, words);
	if (line_shows(line, FIELD_UREGS))
		add_registers(line, "uregs", &line->sample->user_registers, words);
	add_raw_data(line, words);
	text_string(line->text, "}\n");
}

static void add_origin(struct text *text, int32_t pid, int32_t tid, int32_t cpu, uint64_t time)
{
	add_id(text, "pid", pid);
	add_id(text, "tid", tid);
	add_id(text, "cpu", cpu);
	if (time && time != END_OF_TIME)
		add_number(text, "time_ns", time);
}

static void add_thread(struct text *text, int32_t pid, int32_t tid)
{
	add_id(text, "pid", pid);
	add_id(text, "tid", tid);
}

static void add_mmap(struct text *text, const struct perf_record *record)
{
	struct perf_mmap mmap = perf_record_mmap(record);

	add_thread(text, mmap.pid, mmap.tid);
	add_hex(text, "start", mmap.start);
	add_hex(text, "length", mmap.length);
	add_hex(text, "offset", mmap.offset);
	add_flag(text, "executable", mmap.executable);
	add_string(text, "path", mmap.path);
	if (mmap.build_id.size)
		add_bytes(text, "build_id", mmap.build_id.bytes, mmap.build_id.size);
}

static void add_comm(struct text *text, const struct perf_record *record)
{
	struct perf_comm comm = perf_record_comm(record);

	add_thread(text, comm.pid, comm.tid);
	add_string(text, "name", comm.name);
	add_flag(text, "exec", comm.exec);
}

static void add_task(struct text *text, const struct perf_record *record)
{
	struct perf_task task = perf_record_task(record);

	add_thread(text, task.pid, task.tid);
	add_id(text, "parent_pid", task.parent_pid);
	add_id(text, "parent_tid", task.parent_tid);
}

static void add_switch(struct text *text, const struct perf_record *record)
{
	struct perf_switch change = perf_record_switch(record);

	add_flag(text, "out", change.out);
	add_flag(text, "preempted", change.preempted);
	add_id(text, "other_pid", change.other_pid);
	add_id(text, "other_tid", change.other_tid);
}

static void add_lost(struct text *text, const struct perf_record *record)
{
	add_number(text, "count", perf_record_lost(record).count);
}

static void add_namespaces(struct text *text, const struct perf_record *record)
{
	struct perf_namespaces namespaces = perf_record_namespaces(record);

	add_thread(text, namespaces.pid, namespaces.tid);
	add_key(text, "", "inodes");
	text_char(text, '[');
	for (size_t i = 0; i < namespaces.count; i++) {
		separate(text);
		text_unsigned(text, namespaces.links[i].inode, 0);
	}
	text_char(text, ']');
}

static void add_cgroup(struct text *text, const struct perf_record *record)
{
	add_number(text, "id", perf_record_cgroup(record).id);
	add_string(text, "path", perf_record_cgroup(record).path);
}

static void add_ksymbol(struct text *text, const struct perf_record *record)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record);

	add_hex(text, "start", symbol.address);
	add_hex(text, "length", symbol.length);
	add_string(text, "name", symbol.name);
	add_flag(text, "removed", symbol.flags & 1);
}

static void add_text_poke(struct text *text, const struct perf_record *record)
{
	struct perf_text_poke poke = perf_record_text_poke(record);

	add_hex(text, "start", poke.address);
	add_bytes(text, "old", poke.old_bytes, poke.old_length);
	add_bytes(text, "new", poke.new_bytes, poke.new_length);
}

void script_json_record(const struct perf_record *record, const struct script_who *who,
			uint64_t time, struct text *text)
{
	static void (*const adders[RECORD_TYPE_COUNT])(struct text *,
						       const struct perf_record *) = {
		[RECORD_MMAP] = add_mmap,
		[RECORD_MMAP2] = add_mmap,
		[RECORD_COMM] = add_comm,
		[RECORD_FORK] = add_task,
		[RECORD_EXIT] = add_task,
		[RECORD_SWITCH] = add_switch,
		[RECORD_SWITCH_CPU_WIDE] = add_switch,
		[RECORD_LOST] = add_lost,
		[RECORD_NAMESPACES] = add_namespaces,
		[RECORD_CGROUP] = add_cgroup,
		[RECORD_KSYMBOL] = add_ksymbol,
		[RECORD_TEXT_POKE] = add_text_poke,
	};

	start_object(text, "record");
	add_string(text, "record", perf_record_name(record->type));
	if (who->comm)
		add_string(text, "comm", who->comm);
	add_origin(text, who->pid, who->tid, who->cpu, time);
	add_key(text, "", "data");
	text_char(text, '{');
	if (record->type < RECORD_TYPE_COUNT && adders[record->type])
		adders[record->type](text, record);
	text_string(text, "}}\n");
}

void script_json_error(const struct perf_auxtrace_error *error, struct text *text)
{
	start_object(text, "error");
	add_origin(text, error->pid, error->tid, error->cpu, error->time);
	add_hex(text, "ip", error->ip);
	add_number(text, "code", error->code);
	add_string(text, "message", error->message);
	text_string(text, "}\n");
}
