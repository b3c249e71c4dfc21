#include "image/unwind.h"
#include "profile/annotation/steps.h"

void flow_graph_free(struct flow_graph *graph)
{
	vec_free(&graph->nodes);
	vec_free(&graph->edges);
}

static bool is_jump(enum insn_class class)
{
	return class == INSN_CONDITIONAL || class == INSN_JUMP || class == INSN_INDIRECT_JUMP;
}

static bool is_call(enum insn_class class)
{
	return class == INSN_CALL || class == INSN_INDIRECT_CALL || class == INSN_FAR_CALL ||
	       class == INSN_INTERRUPT;
}

/* Where an exception goes that comes out of @call, or NO_INDEX. */
static uint32_t landing_pad_of(const struct annotation *annotation,
			       const struct annotated_instruction *call)
{
	const struct mapping *mapping = call->place.mapping;
	if (!is_call(call->decoded.class) || image_describe(mapping->image)->kind != IMAGE_FILE)
		return NO_INDEX;

	struct image_offset pad = image_offset_of(mapping, call->place.ip);
	pad.offset = unwind_landing_pad(pad.image, pad.offset + call->decoded.length);
	return pad.offset ? annotation_instruction_at(
				    annotation, place_of_offset(annotation->code.recording->system,
								pad, call->place))
			  : NO_INDEX;
}

/* A call that never returns would join whatever follows it to a loop. What follows such a call is
 * padding and then a label, so there a call counts as returning only if it has been seen to. */
static bool may_return(const struct annotation *annotation, const struct flow_graph *graph,
		       const bool *is_label, uint32_t index)
{
	const struct annotated_instruction *instructions = annotation->instructions.items;
	uint32_t next = graph->nodes.items[index].next;

	if (instruction_has_run(&instructions[index]))
		return !(annotation->measures & MEASURES_TRACE) ||
		       instruction_has_run(&instructions[next]);
	while (next != NO_INDEX && !is_label[next] && instructions[next].code &&
	       isa_is_padding(instructions[next].isa, instructions[next].code,
			      instructions[next].decoded.length))
		next = graph->nodes.items[next].next;
	return next != NO_INDEX && !is_label[next];
}

static bool add_edge(struct flow_graph *graph, struct flow_edge edge)
{
	if (edge.to == NO_INDEX)
		return true;
	edge.to = graph->nodes.items[edge.to].first_version;
	return vec_push(&graph->edges, edge);
}

static bool add_edges(const struct annotation *annotation, struct flow_graph *graph,
		      const bool *is_label, uint32_t index)
{
	const struct annotated_instruction *from = &annotation->instructions.items[index];
	enum insn_class class = from->decoded.class;
	struct flow_edge next = { .to = graph->nodes.items[index].next,
				  .count = class == INSN_CONDITIONAL ? from->cost.not_taken
								     : from->cost.passes };

	if (next.to != NO_INDEX &&
	    (is_call(class) ? may_return(annotation, graph, is_label, index)
			    : insn_may_fall_through(class) || class == INSN_SYSCALL) &&
	    !add_edge(graph, next))
		return false;
	for (uint32_t i = 0; is_jump(class) && i < from->target_count; i++) {
		const struct branch_target *target =
			&annotation->targets.items[from->first_target + i];
		if (!add_edge(graph, (struct flow_edge){ .to = target->instruction,
							 .is_indirect = class == INSN_INDIRECT_JUMP,
							 .count = target->count }))
			return false;
	}
	return !from->code ||
	       add_edge(graph, (struct flow_edge){ .to = landing_pad_of(annotation, from) });
}

static void add_node(const struct annotation *annotation, struct flow_graph *graph, bool *is_label,
		     uint32_t index)
{
	const struct annotated_instruction *own = &annotation->instructions.items[index];
	const struct annotated_piece *piece = &annotation->pieces.items[own->piece];

	graph->nodes.items[index] = (struct flow_node){
		.first_version = annotation_find_address(annotation, own->piece, own->address),
		.next = own->code ? annotation_find_address(annotation, own->piece,
							    own->address + own->decoded.length)
				  : NO_INDEX,
		.is_entry = piece->end && !piece->is_part && own->address == piece->start,
	};
	for (uint32_t i = 0; is_jump(own->decoded.class) && i < own->target_count; i++) {
		uint32_t target = annotation->targets.items[own->first_target + i].instruction;
		if (target != NO_INDEX)
			is_label[target] = true;
	}
	uint32_t pad = own->code ? landing_pad_of(annotation, own) : NO_INDEX;
	if (pad != NO_INDEX)
		is_label[pad] = true;
}

bool flow_graph_build(const struct annotation *annotation, struct flow_graph *out)
{
	uint32_t count = annotation->instructions.count;
	AUTO_FREE bool *is_label = calloc(count + 1, sizeof(*is_label));
	if (!is_label || !vec_extend_to(&out->nodes, count))
		return false;

	for (uint32_t index = 0; index < count; index++)
		add_node(annotation, out, is_label, index);
	for (uint32_t index = 0; index < count; index++) {
		struct flow_node *node = &out->nodes.items[out->nodes.items[index].first_version];
		if (node->first_version == index)
			node->first_edge = out->edges.count;
		if (!add_edges(annotation, out, is_label, index))
			return false;
		node->end_edge = out->edges.count;
	}
	return true;
}
