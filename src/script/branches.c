#include "script/branches.h"

#include "samples/branch_words.h"

enum { LONGEST_DETAILS = sizeof("/PN/X/A/65535/FAULT_ALGN/NON_SPEC_CORRECT_PATH ") };

static ALWAYS_INLINE char *write_cycles(char *end, unsigned cycles)
{
	static const char pairs[] = "0 1 2 3 4 5 6 7 8 9 10111213141516171819"
				    "2021222324252627282930313233343536373839"
				    "4041424344454647484950515253545556575859"
				    "6061626364656667686970717273747576777879"
				    "8081828384858687888990919293949596979899";
	if (LIKELY(cycles < 100)) {
		memcpy(end, pairs + 2 * (size_t)cycles, 2);
		return end + 1 + (cycles > 9);
	}
	char *after = end + 3 + (cycles > 999) + (cycles > 9999);
	for (char *digit = after; digit > end; cycles /= 10)
		*--digit = (char)('0' + cycles % 10);
	return after;
}

static ALWAYS_INLINE char *write_details(char *end, const struct perf_branch *branch,
					 bool has_speculation)
{
	/* By the first four bits after the addresses: mispredicted, predicted, in a transaction and
	 * aborted. */
	static const char marks[16][8] = {
		"/-/-/-/", "/M/-/-/", "/P/-/-/", "/P/-/-/", "/-/X/-/", "/M/X/-/",
		"/P/X/-/", "/P/X/-/", "/-/-/A/", "/M/-/A/", "/P/-/A/", "/P/-/A/",
		"/-/X/A/", "/M/X/A/", "/P/X/A/", "/P/X/A/",
	};
	unsigned flags = ((const uint8_t *)branch)[2 * sizeof(uint64_t)] % COUNT_OF(marks);
	unsigned cycles = branch->cycles, type = branch->type;

	memcpy(end, marks[flags], sizeof(*marks));
	if (has_speculation && UNLIKELY(branch->not_taken)) {
		memcpy(end + strlen("/PN"), marks[flags] + strlen("/P"), strlen("/X/A/"));
		end[1] = branch->predicted ? 'P' : 'M';
		end[2] = 'N';
		end++;
	}
	end = write_cycles(end + sizeof(*marks) - 1, cycles);
	*end++ = '/';
	if (type)
		end = stpcpy(end, branch_type_name(branch));
	if (has_speculation && UNLIKELY(branch->speculation)) {
		*end++ = '/';
		end = stpcpy(end, branch_speculation_name(branch));
	} else if (has_speculation) {
		end = mempcpy(end, "/-", strlen("/-"));
	}
	*end++ = ' ';
	return end;
}

static NEVER_INLINE void add_new_branch(const struct branch_style *style,
					const struct perf_branch *branch, struct text *text)
{
	size_t start = text->size;

	style->print_ends(style->context, branch, text);
	text_cache_offer(style->texts, style->view, branch->from, branch->to, text, start);
	char *end = text_reserve(text, LONGEST_DETAILS);
	if (end)
		text->size = write_details(end, branch, style->has_speculation) - text->bytes;
}

/* Stops at a branch that is not in the cache, or that @text has no room for. */
static ALWAYS_INLINE const struct perf_branch *add_known_branches(const struct branch_style *style,
								  bool has_speculation,
								  const struct perf_branch *branch,
								  const struct perf_branch *last,
								  struct text *text)
{
	/* All is kept in locals, since every byte written could otherwise have changed it. */
	const struct text_cache *texts = style->texts;
	uint64_t view = style->view;
	char *end = text_reserve(text, 0);
	if (!end)
		return branch;

	for (const char *limit = text->bytes + text->room; branch < last; branch++) {
		const struct cached_text *ends =
			text_cache_find(texts, view, branch->from, branch->to);
		if (UNLIKELY(!ends || ends->size + USUAL_CACHED_TEXT + LONGEST_DETAILS >=
					      (size_t)(limit - end)))
			break;
		end = write_details(cached_text_copy(end, ends), branch, has_speculation);
	}
	text->size = end - text->bytes;
	return branch;
}

void script_branch_stack(const struct branch_style *style, const struct perf_sample *sample,
			 struct text *text)
{
	const struct perf_branch *branch = sample->branches, *last = branch + sample->branch_count;

	/* The loop is compiled once for each form. */
	while ((branch = style->has_speculation
				 ? add_known_branches(style, true, branch, last, text)
				 : add_known_branches(style, false, branch, last, text)) < last)
		add_new_branch(style, branch++, text);
}
