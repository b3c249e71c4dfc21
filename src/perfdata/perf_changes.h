/* What has changed in perf's text since 6.1. Each change is tested where that text is made, and
 * docs/perf-versions.md has an example of each. */
#ifndef PERFDATA_PERF_CHANGES_H
#define PERFDATA_PERF_CHANGES_H

#include "base/error.h"

enum perf_change {
	/* Who and what */
	CHANGE_WIDE_IDS = 1 << 0,	 /* a pid or a tid takes 7 columns, a record's name 20 */
	CHANGE_EXIT_FORGETS = 1 << 1,	 /* a thread has no name or mappings after its EXIT */
	CHANGE_EVENT_NAMES = 1 << 2,	 /* the names made up for events, such as branches:uH */
	CHANGE_RETIRE_LATENCY = 1 << 3,	 /* raw events show retire_lat by default */
	CHANGE_LEVEL_NUMBER = 1 << 4,	 /* data_src names one level, by its number if it can */
	CHANGE_FLAGS = 1 << 5,		 /* "tr strt jmp", and "jcc/miss/" */
	CHANGE_BRANCH_STACK = 1 << 6,	 /* not taken, speculation, and a space before the dso */
	CHANGE_BRANCH_LISTING = 1 << 7,	 /* brstackinsn has srcline, and goes on past branches */
	CHANGE_CHAIN_ADDRESSES = 1 << 8, /* a user frame has its address, not its file offset */
	CHANGE_INLINE_FRAMES = 1 << 9,	 /* --inline is the default */

	/* Names */
	CHANGE_PARAMETERS = 1 << 10,	 /* C++ functions have their parameters */
	CHANGE_PLT_NAMES = 1 << 11,	 /* stubs are named by their targets; the rest is .plt */
	CHANGE_SRCLINE_OFFSET = 1 << 12, /* code with no line has FILE[OFFSET] */

	/* Arm SPE */
	CHANGE_SPE_EVENTS = 1 << 13,  /* `branch`, `instructions` by default, and one period */
	CHANGE_SPE_LEVELS = 1 << 14,  /* data_src also goes by the events of L2 and of snoops */
	CHANGE_SPE_PACKETS = 1 << 15, /* more words for events and operations */

	/* The header, and evlist */
	CHANGE_ATTR_NAMES = 1 << 16, /* an event's type and config are also given in words */
	CHANGE_FEATURES = 1 << 17,   /* more features, and a line for empty BPF ones */
	CHANGE_GROUP_TIP = 1 << 18,  /* evlist says that there are groups */
};

/* A set of those. 0 is perf 6.1. */
typedef uint32_t perf_changes;

struct perf_version {
	const char *major, *name; /* as in "7" and "7.2" */
	perf_changes changes;
};

/* @typed is either of those. NULL is the default version. */
int perf_version_find(const char *typed, struct hind_error *err, const struct perf_version **out);

#endif
