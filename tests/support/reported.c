#include "support/reported.h"

uint64_t reported_sum(const char *options, const char *function, const char *column)
{
	run_ok("hindtrace report --csv %s >report.csv", options);
	return strtoull(run_ok("awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } "
			       "$at[\"function\"] == \"%s\" { sum += $at[\"%s\"] } "
			       "END { printf \"%%.0f\", sum }' report.csv",
			       function, column),
			NULL, 10);
}
