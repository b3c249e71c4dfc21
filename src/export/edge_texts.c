#include "export/edge_texts.h"

#include "base/pages.h"

enum { LARGEST_POOL = 16 << 20 };

void edge_texts_free(struct edge_texts *texts)
{
	pages_free(texts->slots, sizeof(*texts->slots) << EDGE_SLOT_BITS);
	text_free(&texts->pool);
	table_free(&texts->spaces);
	table_free(&texts->views);
	*texts = (struct edge_texts){ 0 };
}

uint64_t edge_texts_view(struct edge_texts *texts, const void *user, const void *kernel,
			 uint64_t style)
{
	if (texts->pool.size > LARGEST_POOL)
		edge_texts_free(texts);
	if (!texts->slots)
		texts->slots = pages_alloc(sizeof(*texts->slots) << EDGE_SLOT_BITS);
	uint64_t space = table_intern(&texts->spaces, (uintptr_t)user, (uintptr_t)kernel);
	return texts->slots && space ? table_intern(&texts->views, space, style) : 0;
}

void edge_texts_keep(struct edge_texts *texts, uint64_t view, const struct perf_branch *branch,
		     const struct text *text, size_t start)
{
	size_t size = text->size - start;
	if (!view || text->failed || texts->pool.size + size > UINT32_MAX ||
	    !text_reserve(&texts->pool, size + EDGE_TEXT_STEP))
		return;
	*edge_texts_slot(texts, view, branch) =
		(struct edge_slot){ branch->from, branch->to, view, texts->pool.size, size };
	text_bytes(&texts->pool, text->bytes + start, size);
}
