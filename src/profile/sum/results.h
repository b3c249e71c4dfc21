/* What the usual builders do for a recording that stands for several. Each takes the same arguments
 * as its builder, which calls it. */
#ifndef PROFILE_SUM_RESULTS_H
#define PROFILE_SUM_RESULTS_H

#include "lbr/edges.h"
#include "profile/profile.h"

struct annotation;
struct annotation_options;
struct function_profile;
struct group_profile;
struct grouping;
struct line_profile;
struct path_source;
struct sampled_profile;

/* paths.c: for profile_build() and sampled_profile_build(). */
int sum_profile(struct recording_sum *sum, const struct profile_options *options,
		struct hind_error *err, struct profile *out);
int sum_sampled_profile(struct recording_sum *sum, const struct profile_options *options,
			struct hind_error *err, struct sampled_profile *out);
/* And for path_source_read(): fills `sampled`. Fails if there are too many paths to keep. */
int sum_owned_paths(struct recording_sum *sum, struct path_source *source, struct hind_error *err);

/* lines.c: for line_profile_build(), which names the functions and sorts the lines. */
int sum_line_profile(struct recording_sum *sum, const struct profile_options *options,
		     struct hind_error *err, struct line_profile *out);

/* groups.c: for group_profile_build(), unless that can take its rows from the lines above. */
int sum_group_profile(struct recording_sum *sum, const struct profile_options *options,
		      const struct grouping *grouping, struct hind_error *err,
		      struct group_profile *out);

/* edges.c: branch_counts_take() for any recording. It uses `filter` and `progress`. */
int branch_counts_take_any(const struct recording *recording, const struct profile_options *options,
			   struct hind_error *err, struct edge_counts *counts, struct tally *tally);

/* calls.c: for function_profile_build() of traces, once @out has its function and its totals. */
int sum_function_calls(struct recording_sum *sum, const struct profile_options *options,
		       size_t slowest_count, struct hind_error *err, struct function_profile *out);

/* annotation.c: for annotation_build(). */
int sum_annotation(struct recording_sum *sum, const struct annotation_options *options,
		   struct hind_error *err, struct annotation *out);

#endif
