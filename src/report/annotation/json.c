#include "report/annotation/json.h"

#include "base/json.h"

struct annotation_writer {
	const struct annotation *annotation;
	struct json json;
	struct column columns[MOST_COST_COLUMNS];
};

static void add_number_if(struct annotation_writer *writer, const char *key, bool is_known,
			  uint64_t number)
{
	if (is_known)
		json_number(&writer->json, key, number);
	else
		json_string(&writer->json, key, NULL);
}

static void add_index(struct annotation_writer *writer, const char *key, uint32_t index)
{
	add_number_if(writer, key, index != NO_INDEX, index);
}

static bool is_traced(const struct annotation_writer *writer)
{
	return writer->annotation->measures & MEASURES_TRACE;
}

static void add_cost(struct annotation_writer *writer, const struct code_cost *cost)
{
	struct datum values[MOST_COST_COLUMNS];
	size_t count = code_cost_values(cost, writer->annotation->measures, values);

	for (size_t i = 0; i < count; i++)
		json_datum(&writer->json, &writer->columns[i], values[i]);
}

static void add_source_place(struct annotation_writer *writer, uint32_t index)
{
	const struct annotated_line *line =
		index == NO_INDEX ? NULL : &writer->annotation->lines.items[index];

	json_string(&writer->json, "file", line ? line->file : NULL);
	add_number_if(writer, "line", line, line ? line->line : 0);
}

/* Those that have code, or else the others. */
static void add_lines(struct annotation_writer *writer, const char *key, bool have_code)
{
	const struct annotation *annotation = writer->annotation;
	struct json *json = &writer->json;

	json_open_block(json, key, '[');
	vec_for_each(line, &annotation->lines) {
		if (line->has_code != have_code)
			continue;
		json_open(json, NULL, '{');
		add_source_place(writer, line - annotation->lines.items);
		if (have_code) {
			add_number_if(writer, "executions", is_traced(writer), line->executions);
			add_cost(writer, &line->cost);
		}
		json_string(json, "function", line->function);
		json_flag(json, "inlined", line->is_inlined);
		json_string(json, "text", line->text);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_targets(struct annotation_writer *writer,
			const struct annotated_instruction *branch)
{
	struct json *json = &writer->json;

	json_open(json, "targets", '[');
	for (uint32_t i = 0; i < branch->target_count; i++) {
		const struct branch_target *target =
			&writer->annotation->targets.items[branch->first_target + i];
		json_open(json, NULL, '{');
		json_hex(json, "address", target->address);
		json_string(json, "function", target->function ? target->function->name : NULL);
		json_string(json, "dso", target->function ? target->function->dso : NULL);
		json_number(json, "offset", target->distance);
		add_index(writer, "instruction", target->instruction);
		json_number(json, "count", target->count);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static const char *kind_of_branch(enum insn_class class)
{
	static const char *const kinds[] = {
		[INSN_CONDITIONAL] = "conditional",
		[INSN_JUMP] = "jump",
		[INSN_CALL] = "call",
		[INSN_INDIRECT_JUMP] = "indirect_jump",
		[INSN_INDIRECT_CALL] = "indirect_call",
		[INSN_RETURN] = "return",
	};
	return insn_is_far(class) ? "far" : kinds[class];
}

static void add_branch(struct annotation_writer *writer, const struct annotated_instruction *branch)
{
	struct json *json = &writer->json;
	const struct code_cost *cost = &branch->cost;

	json_open(json, "branch", '{');
	json_string(json, "kind", kind_of_branch(branch->decoded.class));
	json_number(json, "taken", cost->taken);
	json_number(json, "not_taken", cost->not_taken);
	if (cost->timed)
		json_decimal(json, "mean_cycles", 100 * cost->cycles / cost->timed, 2);
	add_targets(writer, branch);
	json_close(json, '}');
}

static void add_instruction(struct annotation_writer *writer,
			    const struct annotated_instruction *instruction)
{
	struct json *json = &writer->json;

	json_open(json, NULL, '{');
	json_hex(json, "address", instruction->address);
	json_string(json, "text", instruction->text);
	json_bytes(json, "bytes", instruction->code, instruction->decoded.length);
	add_number_if(writer, "executions", is_traced(writer), instruction->cost.self.count);
	add_cost(writer, &instruction->cost);
	add_source_place(writer, instruction->line);
	add_index(writer, "piece", instruction->piece);
	add_index(writer, "inlined_call", instruction->inlined_call);
	add_index(writer, "loop", instruction->loop);
	if (instruction->has_versions)
		json_flag(json, "changed", true);
	if (instruction->decoded.class != INSN_PLAIN || instruction->target_count)
		add_branch(writer, instruction);
	json_close(json, '}');
}

static void add_loop(struct annotation_writer *writer, const struct annotated_loop *loop)
{
	struct json *json = &writer->json;

	json_open(json, NULL, '{');
	json_hex(json, "address", writer->annotation->instructions.items[loop->head].address);
	add_source_place(writer, loop->line);
	add_index(writer, "parent", loop->parent);
	json_number(json, "depth", loop->depth);
	add_cost(writer, &loop->cost);
	if (is_traced(writer)) {
		json_number(json, "entries", loop->entries);
		json_number(json, "trips", loop->trips);
		json_number(json, "unfinished", loop->entries - loop->whole_entries);
		json_open(json, "distribution", '[');
		vec_for_each(count, &loop->distribution) {
			json_open(json, NULL, '{');
			json_number(json, "trips", count->trips);
			json_number(json, "entries", count->entries);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
	json_close(json, '}');
}

static void add_pieces(struct annotation_writer *writer)
{
	struct json *json = &writer->json;

	json_open_block(json, "pieces", '[');
	vec_for_each(piece, &writer->annotation->pieces) {
		json_open(json, NULL, '{');
		json_string(json, "symbol",
			    piece->symbol
				    ? image_symbol_name(piece->place.mapping->image, piece->symbol)
				    : NULL);
		json_hex(json, "start", piece->start);
		json_hex(json, "end", piece->end);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_inlined_calls(struct annotation_writer *writer)
{
	struct json *json = &writer->json;

	json_open_block(json, "inlined_calls", '[');
	vec_for_each(call, &writer->annotation->inlined_calls) {
		json_open(json, NULL, '{');
		json_string(json, "function", call->function);
		add_source_place(writer, call->line);
		add_index(writer, "parent", call->parent);
		add_cost(writer, &call->cost);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void annotation_write_json(const struct annotation *annotation, struct text *text)
{
	struct annotation_writer writer = { .annotation = annotation,
					    .json = { .text = text, .spaced = true } };
	struct json *json = &writer.json;

	code_cost_columns(annotation->measures, writer.columns);
	json_open_block(json, NULL, '{');
	json_number(json, "version", ANNOTATION_JSON_VERSION);
	json_string(json, "function", annotation->function->name);
	json_string(json, "dso", annotation->function->dso);
	json_string(json, "event", annotation->event);
	json_number(json, "whole", annotation->whole);
	add_cost(&writer, &annotation->cost);
	add_lines(&writer, "lines", true);
	add_lines(&writer, "context", false);
	add_inlined_calls(&writer);

	json_open_block(json, "loops", '[');
	vec_for_each(loop, &annotation->loops)
		add_loop(&writer, loop);
	json_close(json, ']');
	add_pieces(&writer);
	json_open_block(json, "instructions", '[');
	vec_for_each(instruction, &annotation->instructions)
		add_instruction(&writer, instruction);
	json_close(json, ']');
	json_close(json, '}');
	text_char(text, '\n');
}
