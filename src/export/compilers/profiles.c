/* Edge and range counts, for perf2bolt --pa and for llvm-profgen --unsymbolized-profile. */
#include <inttypes.h>

#include "export/compilers/code_layout.h"
#include "export/compilers/target_binary.h"

/* Each tool has an address that stands for all code outside the binary. */
enum { BOLT_OUTSIDE = 0, LLVM_OUTSIDE = 1 };

/* Copies the links that touch the target binary, with addresses for offsets and no images. */
static bool translate(const struct links *links, const struct target_binary *target,
		      uint64_t outside, struct links *out)
{
	vec_for_each(link, &links->list) {
		struct link copy = *link;
		copy.from = copy.to = (struct image_offset){ .image = NULL, .offset = outside };
		bool leaves = !target_binary_address(target, link->to, &copy.to.offset);
		if ((target_binary_address(target, link->from, &copy.from.offset) || !leaves) &&
		    !links_add(out, &copy))
			return false;
	}
	return true;
}

static int count_in_target(struct export_job *job, uint64_t outside, struct hind_error *err,
			   struct target_binary *target, struct edge_counts *out)
{
	TRY(target_binary_choose(job, err, target));
	if (!translate(&target->counts.edges, target, outside, &out->edges) ||
	    !translate(&target->counts.ranges, target, outside, &out->ranges))
		return fail_memory(err);
	edge_counts_sort(out);
	return 0;
}

/* BOLT does not take the PLT apart, and would count a range in it as a sign of the wrong binary. */
static void drop_plt_ranges(const struct target_binary *target, struct links *ranges)
{
	struct plt_sections plt = plt_sections_of(&target->file);
	size_t kept = 0;

	vec_for_each(range, &ranges->list)
		if (!plt_sections_hold(&plt, range->from.offset))
			ranges->list.items[kept++] = *range;
	ranges->list.count = kept;
}

static int write_bolt(struct export_job *job, struct hind_error *err)
{
	AUTO(target_binary_close) struct target_binary target = { 0 };
	AUTO(edge_counts_free) struct edge_counts own = { 0 };
	TRY(count_in_target(job, BOLT_OUTSIDE, err, &target, &own));
	drop_plt_ranges(&target, &own.ranges);

	AUTO_TEXT struct text text = { 0 };
	vec_for_each(edge, &own.edges.list)
		text_printf(&text, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
			    edge->from.offset, edge->to.offset, edge->count, edge->mispredicted);
	vec_for_each(range, &own.ranges.list)
		text_printf(&text, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", range->from.offset,
			    range->to.offset, range->count);
	return output_flush(job->output, &text, err);
}

/* A branch that leaves the binary tells it nothing, while one that enters counts a call. */
static void print_llvm_list(const struct links *links, uint64_t base, const char *separator,
			    struct text *text)
{
	size_t count = 0;
	vec_for_each(link, &links->list)
		count += link->to.offset != LLVM_OUTSIDE;
	text_printf(text, "%zu\n", count);
	vec_for_each(link, &links->list)
		if (link->to.offset != LLVM_OUTSIDE)
			text_printf(text, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				    link->from.offset - base, separator, link->to.offset - base,
				    link->count);
}

static int write_llvm(struct export_job *job, struct hind_error *err)
{
	AUTO(target_binary_close) struct target_binary target = { 0 };
	AUTO(edge_counts_free) struct edge_counts own = { 0 };
	TRY(count_in_target(job, LLVM_OUTSIDE, err, &target, &own));

	AUTO_TEXT struct text text = { 0 };
	print_llvm_list(&own.ranges, llvm_code_start(&target.file), "-", &text);
	print_llvm_list(&own.edges, llvm_code_start(&target.file), "->", &text);
	return output_flush(job->output, &text, err);
}

const struct exporter bolt_exporter = { .name = "bolt",
					.extensions = "",
					.binary = false,
					.write = write_bolt,
					.takes = TAKES_BINARY };
const struct exporter llvm_exporter = { .name = "llvm",
					.extensions = "",
					.binary = false,
					.write = write_llvm,
					.takes = TAKES_BINARY };
