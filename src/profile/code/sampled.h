/* What the samples of one event say of each instruction: by their addresses, their data sources
 * and their branch stacks. An operation of Arm SPE counts as a sample. */
#ifndef PROFILE_CODE_SAMPLED_H
#define PROFILE_CODE_SAMPLED_H

#include "profile/code/cost.h"
#include "samples/source.h"

struct sampled_instruction {
	struct code_place place;
	struct code_cost cost;
};

/* All zero is an empty one. */
struct sampled_code {
	unsigned measures; /* enum cost_measure */
	struct code_cost all;
	VEC(struct sampled_instruction) instructions;
	struct table numbers; /* of those, by place and owner */
	struct edge_counts branches;
};

void sampled_code_free(struct sampled_code *code);

/* @owner may be NULL. With one, branch stacks are not counted. */
int sampled_code_add_sample(struct sampled_code *code, const struct recording *recording,
			    const struct item *item, const struct owner *owner,
			    struct hind_error *err);
int sampled_code_add_operation(struct sampled_code *code, const struct access *operation,
			       const struct owner *owner, struct hind_error *err);
/* After the last of those. */
int sampled_code_finish(struct sampled_code *code, struct hind_error *err);

/* False when out of memory. */
MUST_USE bool sampled_code_visit(const struct sampled_code *code, const struct recording *recording,
				 const struct cost_visitor *visitor);

#endif
