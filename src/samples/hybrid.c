#include "samples/hybrid.h"

#include "base/prefix.h"

/* What follows "PMU/", if that PMU is of one kind of core. Otherwise the whole name. */
static const char *past_core_pmu(const char *name)
{
	static const char *const prefixes[] = { "cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv7_",
						"armv8_",    "armv9_",	  "apple_" };
	const char *slash = strchr(name, '/');

	for (size_t i = 0; slash && i < COUNT_OF(prefixes); i++)
		if (has_prefix(name, prefixes[i]))
			return slash + 1;
	return name;
}

/* The number of the PMU that @attr asks for, or 0 if it leaves that to the kernel. */
static uint32_t chosen_pmu(const struct perf_attr *attr)
{
	if (attr->type == EVENT_HARDWARE || attr->type == EVENT_HW_CACHE)
		return attr->config >> 32;
	return attr->type == EVENT_RAW || attr->type > EVENT_BREAKPOINT ? attr->type : 0;
}

static bool may_be_part(const struct perf_event *event)
{
	return past_core_pmu(event->name) != event->name || chosen_pmu(&event->attr);
}

static bool counts_the_same(const struct perf_event *a, const struct perf_event *b)
{
	return may_be_part(a) && may_be_part(b) &&
	       strcmp(past_core_pmu(a->name), past_core_pmu(b->name)) == 0;
}

static bool is_duplicate(const struct perf_event *a, const struct perf_event *b)
{
	return chosen_pmu(&a->attr) == chosen_pmu(&b->attr) && strcmp(a->name, b->name) == 0;
}

const struct perf_event *hybrid_first_part(const struct perf_header *header,
					   const struct perf_event *event)
{
	const struct perf_event *first = NULL;
	size_t earlier_duplicates = 0;
	bool has_parts = false;

	if (!may_be_part(event))
		return NULL;
	vec_for_each(other, &header->events) {
		if (!counts_the_same(*other, event))
			continue;
		first = first ? first : *other;
		has_parts |= !is_duplicate(*other, event);
		earlier_duplicates += is_duplicate(*other, event) && (*other)->index < event->index;
	}
	/* An event that was asked for twice stays two. */
	if (first && has_parts)
		vec_for_each(other, &header->events)
			if (is_duplicate(*other, first) && !earlier_duplicates--)
				return *other;
	return NULL;
}

/* perf writes both "PMU/cycles:u/" and "PMU/cycles/u". */
void hybrid_whole_name(const struct perf_event *part, struct text *name)
{
	const char *rest = past_core_pmu(part->name);
	const char *slash = rest == part->name ? NULL : strrchr(rest, '/');

	text_bytes(name, rest, slash ? (size_t)(slash - rest) : strlen(rest));
	if (slash && slash[1])
		text_printf(name, "%s%s", slash[1] == ':' ? "" : ":", slash + 1);
}

bool has_several_events(const struct perf_header *header)
{
	vec_for_each(event, &header->events) {
		const struct perf_event *first = hybrid_first_part(header, *event);
		if ((first ? first : *event)->index)
			return true;
	}
	return false;
}
