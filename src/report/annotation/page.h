/* What the parts of report.h share: each row has its figures in a margin. */
#ifndef REPORT_ANNOTATION_PAGE_H
#define REPORT_ANNOTATION_PAGE_H

#include "report/annotation/report.h"

struct annotation_page {
	const struct annotation *annotation;
	const struct annotation_style *style;
	struct text *text;
	int count_width;
	bool is_dim; /* the row that has been begun */
};

void page_start(struct annotation_page *page);
/* The head of a section. */
void page_add_titles(struct annotation_page *page, const char *subject);
/* Writes the margin. It is blank without a @cost, and has no count without @executions. */
void page_begin_row(struct annotation_page *page, const struct code_cost *cost,
		    const uint64_t *executions);
/* The rest of the row, if the style allows. */
void page_dim_row(struct annotation_page *page);
void page_end_row(struct annotation_page *page);
/* A row that stands for some that were left out. */
void page_add_ellipsis(struct annotation_page *page);

bool page_shows(const struct annotation_page *page, const struct code_cost *cost);
/* As in "db.c:120". */
void page_add_place(struct annotation_page *page, uint32_t line);
/* With blanks for tabs. */
void page_add_source_text(struct annotation_page *page, const char *source);
/* The misses and the latency of @cost, if it has any. */
void page_add_accesses(struct annotation_page *page, const struct code_cost *cost);

/* loops.c */

/* As in "loop 2 at db.c:120: 100 entries, ...". */
void page_describe_loop(struct annotation_page *page, uint32_t index);
void page_add_loops(struct annotation_page *page);

#endif
