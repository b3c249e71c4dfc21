/* The tables of `report --branches`. */
#ifndef REPORT_BRANCH_REPORT_H
#define REPORT_BRANCH_REPORT_H

#include "lbr/edges.h"
#include "recording/recording.h"
#include "report/style.h"

/* The edges and then the blocks, hottest first. The limit applies to each. */
int report_branches(const struct recording *recording, const struct edge_counts *counts,
		    const struct report_style *style, struct output *output,
		    struct hind_error *err);

#endif
