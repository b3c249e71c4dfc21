#include "perfdata/perf_changes.h"

static const struct perf_version versions[] = {
	{ "6", "6.1", 0 },
	{ "7", "7.2", 2 * CHANGE_GROUP_TIP - 1 },
};

int perf_version_find(const char *typed, struct hind_error *err, const struct perf_version **out)
{
	for (*out = versions; *out < versions + COUNT_OF(versions); ++*out)
		if (!typed || !strcmp(typed, (*out)->major) || !strcmp(typed, (*out)->name))
			return 0;
	return fail(err, HIND_ERR_ARGUMENT,
		    "'%s' is neither 6, for the text of perf 6.1, nor 7, for that of 7.2", typed);
}
