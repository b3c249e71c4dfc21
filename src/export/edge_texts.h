/* Remembers how the two ends of a branch were printed, since branch stacks repeat the same few.
 * All zero is an empty one. Running out of memory only makes it forget. */
#ifndef EXPORT_EDGE_TEXTS_H
#define EXPORT_EDGE_TEXTS_H

#include "base/table.h"
#include "base/text.h"
#include "perfdata/format.h"

enum { EDGE_SLOT_BITS = 16, EDGE_TEXT_STEP = 64 };

struct edge_slot {
	uint64_t from, to;
	uint64_t view; /* 0 in an unused one */
	uint32_t start, size;
};

struct edge_texts {
	struct edge_slot *slots;
	struct text pool; /* EDGE_TEXT_STEP more bytes are readable */
	struct table spaces, views;
};

void edge_texts_free(struct edge_texts *texts);

/* A number for all else that the text depends on, or 0 if nothing can be remembered. */
uint64_t edge_texts_view(struct edge_texts *texts, const void *user, const void *kernel,
			 uint64_t style);
/* Remembers the bytes of @text from @start on. */
void edge_texts_keep(struct edge_texts *texts, uint64_t view, const struct perf_branch *branch,
		     const struct text *text, size_t start);

static inline struct edge_slot *edge_texts_slot(const struct edge_texts *texts, uint64_t view,
						const struct perf_branch *branch)
{
	return &texts->slots[hash_pair(branch->from, branch->to + view) >> (64 - EDGE_SLOT_BITS)];
}

/* Appends what was kept. False if nothing was. */
static inline bool edge_texts_recall(const struct edge_texts *texts, uint64_t view,
				     const struct perf_branch *branch, struct text *text)
{
	const struct edge_slot *slot = view ? edge_texts_slot(texts, view, branch) : NULL;
	if (!slot || slot->from != branch->from || slot->to != branch->to || slot->view != view)
		return false;
	size_t size = slot->size;
	char *end = text_reserve(text, size + EDGE_TEXT_STEP);
	if (!end)
		return false;

	/* Copies of one size are much faster than exact ones. */
	const char *kept = texts->pool.bytes + slot->start;
	for (size_t at = 0; at < size; at += EDGE_TEXT_STEP)
		memcpy(end + at, kept + at, EDGE_TEXT_STEP);
	text->size += size;
	return true;
}

#endif
