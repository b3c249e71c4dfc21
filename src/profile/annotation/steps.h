/* The making of an annotation, shared by the files that do it, in this order:
 *   build.c        chooses the function
 *   listing.c      its pieces and instructions
 *   targets.c      where its branches lead
 *   disassembly.c  the text of its instructions
 *   lines.c        its lines and inlined calls
 *   source.c       the text of those lines
 *   graph.c        its flow graph
 *   loops.c        the loops in that
 *   trips.c        their entries and trips */
#ifndef PROFILE_ANNOTATION_STEPS_H
#define PROFILE_ANNOTATION_STEPS_H

#include "profile/annotation.h"
#include "stacks/function_choice.h"

static inline bool instruction_has_run(const struct annotated_instruction *instruction)
{
	return instruction->cost.self.count || instruction->cost.passes;
}

int annotation_list_instructions(struct annotation *annotation, struct hind_error *err);
/* The instruction with the bytes that are at @place; else the first at its address; or NO_INDEX. */
uint32_t annotation_instruction_at(const struct annotation *annotation, struct code_place place);
/* The first at @address in @piece, or NO_INDEX. */
uint32_t annotation_find_address(const struct annotation *annotation, uint32_t piece,
				 uint64_t address);

struct seen_target {
	struct code_place from, to;
	uint64_t count;
	uint32_t instruction;
};

typedef VEC(struct seen_target) seen_targets;

/* These are false when out of memory. */

MUST_USE bool annotation_add_targets(struct annotation *annotation, seen_targets *seen);
MUST_USE bool annotation_disassemble(struct annotation *annotation);
MUST_USE bool annotation_add_lines(struct annotation *annotation,
				   const struct annotation_options *options);
/* The lines are in order, and nothing refers to them yet. It adds some that lie between them.
 * @spellings has each `file` as DWARF spells it. */
MUST_USE bool annotation_read_source(struct annotation *annotation,
				     const struct annotation_options *options,
				     const struct table *spellings);

enum { DEEPEST_LOOP = 32 };

struct flow_edge {
	uint32_t to;
	bool is_indirect;
	uint64_t count;
};

/* There is one for each instruction. Edges lead to the first of those at an address, which has the
 * edges and the loop of them all. */
struct flow_node {
	uint32_t first_edge, end_edge;
	uint32_t first_version;
	uint32_t next;	 /* that this version falls through to, or NO_INDEX */
	bool is_entry;	 /* of the function */
	bool is_head;	 /* of its innermost loop */
	uint32_t closes; /* bit N: it is the last test of its loop of depth N + 1 */
};

/* All zero is an empty one. */
struct flow_graph {
	VEC(struct flow_node) nodes;
	VEC(struct flow_edge) edges;
};

void flow_graph_free(struct flow_graph *graph);
MUST_USE bool flow_graph_build(const struct annotation *annotation, struct flow_graph *out);
MUST_USE bool annotation_find_loops(struct annotation *annotation, struct flow_graph *graph);
/* Whether @inner, which may be NO_INDEX, is @outer or lies within it. */
bool loop_holds(const struct annotation *annotation, uint32_t outer, uint32_t inner);

/* A trace that ran the function. It may be of another recording than the annotation. */
struct trip_source {
	struct traced_code *traced;
	/* Gives the annotation's place for one of the trace. NULL if they are the same. */
	struct code_place (*move)(void *context, struct code_place place);
	void *context;
};

/* Adds to the trips that the loops have. */
int annotation_count_trips(struct annotation *annotation, const struct flow_graph *graph,
			   struct trip_source source, struct hind_error *err);

/* The parts of build.c, for a sum of recordings. */

static inline size_t annotation_path_budget(const struct annotation_options *options)
{
	return options->path_budget ? options->path_budget : USUAL_PATH_BUDGET;
}

/* False when out of memory. */
MUST_USE bool annotation_weigh_function(function_totals *met, const struct function *function,
					uint64_t weight);
/* @met has the weight of each function that ran, by index, and @choice is of the options' name. */
int annotation_choose_function(struct annotation *annotation,
			       const struct annotation_options *options, const function_totals *met,
			       struct function_choice *choice, struct hind_error *err);
/* Does all the rest but for the trips, from the first event of its `code`. */
int annotation_describe(struct annotation *annotation, const struct annotation_options *options,
			struct flow_graph *graph, struct hind_error *err);
bool annotation_has_trips(const struct annotation *annotation);

#endif
