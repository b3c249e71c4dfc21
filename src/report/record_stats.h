/* `report --stats`: how many records of each type a recording has, and how many samples of each
 * event. A table is perf's text. */
#ifndef REPORT_RECORD_STATS_H
#define REPORT_RECORD_STATS_H

#include "recording/recording.h"
#include "report/grid.h"

/* @recording has a file. */
int report_record_stats(const struct recording *recording, enum grid_style style,
			struct output *output, struct hind_error *err);

#endif
