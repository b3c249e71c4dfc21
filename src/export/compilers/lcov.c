/* Coverage as an lcov tracefile, for genhtml and the services that take one. */
#include <inttypes.h>

#include "base/escape.h"
#include "export/compilers/target_binary.h"
#include "profile/coverage.h"

/* The items of one file that are still to be printed. */
struct section_items {
	const struct covered *next, *end;
};

static const struct covered *take(struct section_items *items, enum covered_kind kind)
{
	return items->next < items->end && items->next->kind == kind ? items->next++ : NULL;
}

static void print_function_line(const char *tag, uint64_t number, const struct covered *function,
				struct text *text)
{
	text_printf(text, "%s:%" PRIu64 ",", tag, number);
	text_name(text, function->source.function, 0);
	text_char(text, '\n');
}

static void print_functions(struct section_items *items, struct text *text)
{
	struct section_items again = *items;
	size_t found = 0, hit = 0;

	for (const struct covered *function; (function = take(&again, COVERED_FUNCTION)); found++)
		print_function_line("FN", function->source.line, function, text);
	for (const struct covered *function; (function = take(items, COVERED_FUNCTION));) {
		print_function_line("FNDA", function->count, function, text);
		hit += function->count > 0;
	}
	text_printf(text, "FNF:%zu\nFNH:%zu\n", found, hit);
}

/* Each instruction is a block with two branches. As in gcov, the first is the fall-through. */
static void print_branches(struct section_items *items, struct text *text)
{
	size_t found = 0, hit = 0;
	uint32_t line = 0, block = 0;

	for (const struct covered *branch; (branch = take(items, COVERED_BRANCH)); found += 2) {
		block = branch->source.line == line ? block + 1 : 0;
		line = branch->source.line;
		for (unsigned taken = 0; taken < 2; taken++) {
			uint64_t count = taken ? branch->taken : branch->count - branch->taken;
			text_printf(text, "BRDA:%u,%u,%u,", line, block, taken);
			if (branch->count)
				text_unsigned(text, count, 0);
			text_string(text, branch->count ? "\n" : "-\n");
			hit += count > 0;
		}
	}
	text_printf(text, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void print_lines(struct section_items *items, struct text *text)
{
	size_t found = 0, hit = 0;

	for (const struct covered *line; (line = take(items, COVERED_LINE)); found++) {
		text_printf(text, "DA:%u,%" PRIu64 "\n", line->source.line, line->count);
		hit += line->count > 0;
	}
	text_printf(text, "LF:%zu\nLH:%zu\n", found, hit);
}

static int write_lcov(struct export_job *job, struct hind_error *err)
{
	if (!job->recording->has_flow || !job->recording->trace.has_branches)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has no Intel PT trace of branches, and samples cannot show that a line never ran; "
			"record with -e intel_pt//u or with --translate",
			job->recording->name);
	AUTO(target_binary_close) struct target_binary target = { 0 };
	TRY(target_binary_choose(job, err, &target));

	AUTO(coverage_free) coverage all = { 0 };
	TRY(coverage_build(&target.counts, target.image, err, &all));
	TRY(image_set_check(job->recording->images, err));
	if (!all.count)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no source lines; build it with -g, install its debug file, "
			    "or choose another file with --binary",
			    image_describe(target.image)->path);

	AUTO_TEXT struct text text = { 0 };
	struct section_items items = { .next = all.items, .end = all.items };
	while (items.next < all.items + all.count) {
		const char *file = items.next->source.file;
		while (items.end < all.items + all.count &&
		       strcmp(items.end->source.file, file) == 0)
			items.end++;

		text_string(&text, "TN:\nSF:");
		text_name(&text, file, 0);
		text_char(&text, '\n');
		print_functions(&items, &text);
		print_branches(&items, &text);
		print_lines(&items, &text);
		text_string(&text, "end_of_record\n");
		TRY(output_drain(job->output, &text, err));
	}
	return output_flush(job->output, &text, err);
}

const struct exporter lcov_exporter = { .name = "lcov",
					.extensions = ".info .lcov",
					.binary = false,
					.write = write_lcov,
					.takes = TAKES_BINARY };
