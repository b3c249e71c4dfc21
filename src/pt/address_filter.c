#include "pt/address_filter.h"

#include <ctype.h>

#include "base/prefix.h"

static bool take_address(const char **at, uint64_t *address)
{
	char *end;
	bool is_number = isdigit((unsigned char)**at);
	*address = strtoull(*at, &end, 0);
	*at = end;
	return is_number;
}

static bool take_range(const char **at, struct filter_range *range)
{
	range->stops = take_token(at, "stop") || take_token(at, "tracestop");
	if (!range->stops && !take_token(at, "filter") && !take_token(at, "start"))
		return false;
	if (!take_address(at, &range->start) ||
	    (take_token(at, "/") && !take_address(at, &range->size)))
		return false;
	if (take_token(at, "@")) {
		range->path = span_of(*at, strcspn(*at, ", "), false);
		*at += range->path.left;
	}
	return true;
}

bool address_filter_parse(const char *text, struct address_filter *out)
{
	struct address_filter filter = { 0 };

	while (*(text += strspn(text, ", ")))
		if (filter.count == MOST_FILTER_RANGES ||
		    !take_range(&text, &filter.ranges[filter.count++]))
			return false;
	*out = filter;
	return true;
}

static bool holds(const struct filter_range *range, const struct space *space, uint64_t ip)
{
	if (!range->path.left)
		return ip - range->start < range->size;

	const struct mapping *mapping = layout_find(space->user, ip);
	const char *path = mapping ? image_describe(mapping->image)->path : "";
	return mapping && strlen(path) == range->path.left &&
	       memcmp(path, range->path.at, range->path.left) == 0 &&
	       mapping_offset(mapping, ip) - range->start < range->size;
}

bool address_filter_excludes(const struct address_filter *filter, const struct space *space,
			     uint64_t ip)
{
	bool is_limited = false, is_included = false;

	for (const struct filter_range *range = filter->ranges;
	     range < filter->ranges + filter->count; range++) {
		bool is_inside = holds(range, space, ip);
		if (range->stops && is_inside)
			return true;
		is_limited |= !range->stops;
		is_included |= is_inside;
	}
	return is_limited && !is_included;
}
