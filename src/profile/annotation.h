/* One function's source lines, instructions, branches and loops, each with what it cost:
 * `hindtrace annotate`. From a trace the counts are exact. From samples, branch stacks and Arm SPE
 * they are what those know; `measures` says which. */
#ifndef PROFILE_ANNOTATION_H
#define PROFILE_ANNOTATION_H

#include "image/path.h"
#include "profile/code/profile.h"

/* The parts of an annotation refer to each other by index. */
#define NO_INDEX UINT32_MAX

/* A symbol or an unwind entry: the function's own, one that was split off it, or one of several
 * compilations of it by a JIT compiler. */
struct annotated_piece {
	uint64_t start, end;	     /* see place_address(); both 0 for code with no known bounds */
	uint64_t offset;	     /* of `start` in the image */
	const struct symbol *symbol; /* or NULL */
	bool is_part;		     /* it is jumped to, and not called */
	struct code_place place;     /* somewhere in it */
	uint32_t first_instruction, end_instruction;
};

struct branch_target {
	uint64_t address;		 /* as place_address() gives it in its own file */
	const struct function *function; /* NULL if that is not known */
	uint64_t distance;		 /* from the start of its piece */
	uint32_t instruction;		 /* NO_INDEX outside this function */
	uint64_t count;
};

struct annotated_instruction {
	struct code_place place;
	uint64_t address;
	const uint8_t *code; /* NULL, with a length of 0, if the bytes are missing */
	struct insn decoded; /* a branch that went through a retpoline has an indirect class */
	uint8_t isa;	     /* enum instruction_set */
	bool has_versions;   /* the code changed: a neighbour has other bytes at its address */
	const char *text;    /* its disassembly, or else its bytes */
	uint32_t piece;
	uint32_t line, inlined_call, loop; /* the innermost of each, or NO_INDEX */
	/* A direct branch has one. An indirect jump or call has those that were seen, the most
	 * frequent first. */
	uint32_t first_target, target_count;
	struct code_cost cost;
};

struct annotated_line {
	const char *file; /* as in struct line_cost */
	uint32_t line;
	const char *function; /* in the source */
	const char *text;     /* NULL without the file */
	bool is_inlined;      /* it is not the function's own */
	bool has_code;	      /* else it has no counts: it only calls inlined code, or is context */
	bool is_context;      /* it lies between the others, and is only there to be read */
	/* In a trace, as gcov counts: see profile/coverage.h. Else the `passes` of its busiest
	 * instruction. */
	uint64_t executions;
	struct code_cost cost;
};

struct inlined_call {
	const char *function;
	uint32_t parent;       /* the call that it lies in, which comes earlier; or NO_INDEX */
	uint32_t line;	       /* of the call, or NO_INDEX */
	struct code_cost cost; /* with the calls inlined in it */
};

struct trip_count {
	uint64_t trips, entries;
};

/* A cycle in the machine code. A trip is a complete pass: one that went back to the head, or was
 * stopped by the test that would have done so. Only a trace gives entries and trips. */
struct annotated_loop {
	uint32_t parent; /* which comes earlier; or NO_INDEX */
	uint32_t depth;	 /* from 1 */
	uint32_t head;	 /* an instruction */
	uint32_t line;	 /* of its test, or NO_INDEX */
	uint64_t entries, trips;
	uint64_t whole_entries;		     /* that were followed until they left the loop */
	VEC(struct trip_count) distribution; /* of those, by rising trips */
	struct code_cost cost;		     /* with its inner loops, and without its callees */
};

/* All zero is an empty one. It must not outlive its recording. */
struct annotation {
	const struct function *function;
	function_totals namesakes; /* the others that the name means */
	const char *event;	   /* NULL for a trace */
	unsigned measures;	   /* enum cost_measure */
	struct code_cost cost;
	uint64_t whole; /* the code_cost_weight() of all functions */

	VEC(struct annotated_piece) pieces;
	VEC(struct annotated_instruction) instructions; /* by piece, then by address */
	VEC(struct branch_target) targets;
	VEC(struct annotated_line) lines; /* its own first, then by file and line */
	VEC(struct inlined_call) inlined_calls;
	VEC(struct annotated_loop) loops; /* each is followed by those within it */
	struct text notes;		  /* a line for each thing that is missing or in doubt */

	struct code_profile code; /* has the `functions` and the `tally` */
	struct source_paths paths;
	struct arena texts;
};

enum { USUAL_PATH_BUDGET = 64 << 20 };

struct annotation_options {
	/* As for a struct function_choice. NULL means the function that cost most. */
	const char *function;
	const char *dsos; /* only a function in one of these, with commas between; or NULL */
	struct profile_options profile; /* `filter`, `progress`, `event` and `itrace` are used */

	bool skips_source_files;
	/* A source file's path loses that many of its first parts, and then gets the prefix. */
	uint64_t stripped_parts;
	const char *source_prefix; /* or NULL */

	size_t path_budget; /* see struct traced_options; 0 for the usual one */
};

/* Of samples it takes the first event. Fails with HIND_ERR_ARGUMENT if there is no such function.
 * Free @out even then. */
int annotation_build(const struct recording *recording, const struct annotation_options *options,
		     struct hind_error *err, struct annotation *out);
void annotation_free(struct annotation *annotation);

/* Where the source file is read that DWARF calls @path. */
struct path annotation_source_path(const struct annotation_options *options, const char *path);

/* The trips that @percent of the loop's whole entries did not exceed. It must have some. */
uint64_t loop_trips_percentile(const struct annotated_loop *loop, unsigned percent);

#endif
