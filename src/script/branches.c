#include "script/branches.h"

#include "base/pages.h"
#include "samples/branch_words.h"

enum {
	SLOT_BITS = 16,
	LARGEST_POOL = 16 << 20,
	COPY_STEP = 96, /* copies of one size are much faster than exact ones */
	/* What an entry may write past its remembered text. */
	SLACK = COPY_STEP + sizeof("/P/X/A/65535/FAULT_ALGN "),
};

struct branch_slot {
	uint64_t from, to;
	uint64_t view; /* numbers a space and a variant; 0 in an unused slot */
	uint32_t start, size;
};

void branch_texts_free(struct branch_texts *texts)
{
	pages_free(texts->slots, sizeof(*texts->slots) << SLOT_BITS);
	text_free(&texts->pool);
	table_free(&texts->spaces);
	table_free(&texts->views);
	*texts = (struct branch_texts){ 0 };
}

/* 0 when out of memory. */
static uint64_t find_view(struct branch_texts *texts, const struct branch_style *style)
{
	if (texts->pool.size > LARGEST_POOL)
		branch_texts_free(texts);
	if (!texts->slots)
		texts->slots = pages_alloc(sizeof(*texts->slots) << SLOT_BITS);
	uint64_t space = table_intern(&texts->spaces, (uintptr_t)style->space->user,
				      (uintptr_t)style->space->kernel);
	return texts->slots && space ? table_intern(&texts->views, space, style->variant) : 0;
}

static NEVER_INLINE bool fill_slot(struct branch_texts *texts, const struct branch_style *style,
				   const struct perf_branch *branch, uint64_t view,
				   struct branch_slot *slot)
{
	size_t start = texts->pool.size;
	style->print_ends(style->context, branch, &texts->pool);
	if (!text_reserve(&texts->pool, COPY_STEP) || texts->pool.failed ||
	    texts->pool.size > UINT32_MAX)
		return false;
	*slot = (struct branch_slot){ .from = branch->from,
				      .to = branch->to,
				      .view = view,
				      .start = start,
				      .size = texts->pool.size - start };
	return true;
}

static ALWAYS_INLINE char *write_cycles(char *end, unsigned cycles)
{
	if (cycles < 100) {
		unsigned wide = cycles > 9;
		end[0] = (char)('0' + cycles / 10);
		end[wide] = (char)('0' + cycles % 10);
		return end + 1 + wide;
	}
	char *after = end + 3 + (cycles > 999) + (cycles > 9999);
	for (char *digit = after; digit > end; cycles /= 10)
		*--digit = (char)('0' + cycles % 10);
	return after;
}

static ALWAYS_INLINE char *write_details(char *end, const struct perf_branch *branch)
{
	static const char marks[16][8] = {
		"/-/-/-/", "/M/-/-/", "/P/-/-/", "/P/-/-/", "/-/X/-/", "/M/X/-/",
		"/P/X/-/", "/P/X/-/", "/-/-/A/", "/M/-/A/", "/P/-/A/", "/P/-/A/",
		"/-/X/A/", "/M/X/A/", "/P/X/A/", "/P/X/A/",
	};
	unsigned flags = branch->mispredicted | branch->predicted << 1 |
			 branch->in_transaction << 2 | branch->aborted << 3;
	memcpy(end, marks[flags], sizeof(*marks));
	end = write_cycles(end + sizeof(*marks) - 1, branch->cycles);

	*end++ = '/';
	if (branch->type)
		end = stpcpy(end, branch_type_name(branch));
	*end++ = ' ';
	return end;
}

static struct branch_slot *slot_of(struct branch_slot *slots, uint64_t view,
				   const struct perf_branch *branch)
{
	return &slots[hash_pair(branch->from, branch->to + view) >> (64 - SLOT_BITS)];
}

void script_branch_stack(struct branch_texts *texts, const struct branch_style *style,
			 const struct perf_sample *sample, struct text *text)
{
	uint64_t view = find_view(texts, style);
	struct branch_slot *slots = texts->slots;
	const struct perf_branch *branch = sample->branches;
	size_t left = sample->branch_count, size = text->size;

	/* The size is kept out of @text, which every byte written could otherwise have changed. */
	for (; view && left; left--, branch++) {
		struct branch_slot *slot = slot_of(slots, view, branch);
		if (UNLIKELY(slot->from != branch->from || slot->to != branch->to ||
			     slot->view != view) &&
		    !fill_slot(texts, style, branch, view, slot))
			break;
		size_t kept_size = slot->size;
		text->size = size;
		if (UNLIKELY(kept_size + SLACK >= text->room - size) &&
		    !text_grow(text, kept_size + SLACK))
			break;

		char *bytes = text->bytes;
		const char *kept = texts->pool.bytes + slot->start;
		memcpy(bytes + size, kept, COPY_STEP);
		if (UNLIKELY(kept_size > COPY_STEP))
			memcpy(bytes + size, kept, kept_size);
		size = write_details(bytes + size + kept_size, branch) - bytes;
	}
	text->size = size;
	text->failed |= left > 0;
}
