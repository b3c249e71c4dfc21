#include "recording/filter.h"

#include <ctype.h>

#include "base/options.h"
#include "base/prefix.h"
#include "base/quantity.h"

/* Reads one item and moves *@text past it. False if it is malformed. */
typedef bool range_reader(const char **text, const struct perf_header *header, struct range *out);

static bool at_digit(const char *text)
{
	return isdigit((unsigned char)*text);
}

static bool read_integer(const char **text, uint64_t *out)
{
	if (!at_digit(*text))
		return false;
	for (*out = 0; at_digit(*text); ++*text) {
		if (__builtin_mul_overflow(*out, 10, out) ||
		    __builtin_add_overflow(*out, **text - '0', out))
			return false;
	}
	return true;
}

/* A number with up to nine decimals, times a billion. */
static bool read_billionths(const char **text, uint64_t *out)
{
	uint64_t whole = 0, fraction = 0;
	if (**text != '.' && !read_integer(text, &whole))
		return false;
	if (take_prefix(text, ".")) {
		for (uint64_t unit = NS_PER_SECOND / 10; unit && at_digit(*text); unit /= 10)
			fraction += unit * (*(*text)++ - '0');
	}
	return !at_digit(*text) && !__builtin_mul_overflow(whole, NS_PER_SECOND, out) &&
	       !__builtin_add_overflow(*out, fraction, out);
}

static bool read_numbers(const char **text, const struct perf_header *header, struct range *out)
{
	(void)header;
	if (!read_integer(text, &out->first))
		return false;
	out->last = out->first;
	return !take_prefix(text, "-") || read_integer(text, &out->last);
}

static bool read_times(const char **text, const struct perf_header *header, struct range *out)
{
	(void)header;
	*out = (struct range){ .first = 0, .last = 0 };
	if (**text != ',' && !read_billionths(text, &out->first))
		return false;
	if (take_prefix(text, ",") && **text && **text != ' ' && !read_billionths(text, &out->last))
		return false;
	if (!out->last)
		out->last = UINT64_MAX;
	return true;
}

static bool read_percentage(const char **text, uint64_t *billionths)
{
	return read_billionths(text, billionths) && take_prefix(text, "%");
}

static bool read_share(const char **text, const struct perf_header *header, struct range *out)
{
	const uint64_t whole = (uint64_t)100 * NS_PER_SECOND;
	uint64_t from, to, slice = 1;
	if (!read_percentage(text, &from))
		return false;
	if (take_prefix(text, "-")) {
		if (!read_percentage(text, &to))
			return false;
	} else {
		if ((take_prefix(text, "/") && !read_integer(text, &slice)) || !slice ||
		    __builtin_mul_overflow(from, slice, &to))
			return false;
		from = to - from;
	}
	if (from > to || to > whole)
		return false;

	unsigned __int128 length = header->last_sample_time - header->first_sample_time;
	out->first = header->first_sample_time + (uint64_t)((length * from + whole / 2) / whole);
	out->last = header->first_sample_time + (uint64_t)((length * to + whole / 2) / whole);
	/* A sample on the border belongs to the next slice only. */
	if (out->last > out->first && out->last != header->last_sample_time)
		out->last--;
	return true;
}

static int compare_ranges(const void *a, const void *b)
{
	return compare_u64(((const struct range *)a)->first, ((const struct range *)b)->first);
}

static void merge_overlaps(struct range_set *set)
{
	vec_sort(&set->ranges, compare_ranges);
	size_t kept = 0;
	vec_for_each(range, &set->ranges) {
		struct range *previous = kept ? &set->ranges.items[kept - 1] : NULL;
		if (previous && range->first <= previous->last)
			previous->last = max_u64(previous->last, range->last);
		else
			set->ranges.items[kept++] = *range;
	}
	set->ranges.count = kept;
}

struct list_syntax {
	const char *option, *example;
	range_reader *read;
	const char *separators;
};

static int parse_set(const char *text, const struct list_syntax *syntax,
		     const struct perf_header *header, struct hind_error *err,
		     struct range_set *set)
{
	if (!text)
		return 0;
	const char *at = text + strspn(text, " ");
	do {
		struct range range;
		if (!syntax->read(&at, header, &range) || range.first > range.last ||
		    !strchr(syntax->separators, *at))
			return fail(err, HIND_ERR_ARGUMENT,
				    "%s: '%s' is not valid; write it like %s", syntax->option, text,
				    syntax->example);
		if (!vec_push(&set->ranges, range))
			return fail_memory(err);
		at += strspn(at, syntax->separators);
	} while (*at);
	merge_overlaps(set);
	return 0;
}

static bool records_cpus(const struct perf_header *header)
{
	vec_for_each(event, &header->events) {
		if ((*event)->attr.sample_type & SAMPLE_CPU)
			return true;
	}
	return false;
}

static int parse_all(const struct filter_spec *spec, const struct perf_header *header,
		     struct hind_error *err, struct filter *filter)
{
	static const struct list_syntax cpus = {
		.option = "--cpu", .example = "0,2-5", .read = read_numbers, .separators = ", "
	};
	static const struct list_syntax pids = {
		.option = "--pid", .example = "1200,1304", .read = read_numbers, .separators = ", "
	};
	static const struct list_syntax tids = {
		.option = "--tid", .example = "1200,1304", .read = read_numbers, .separators = ", "
	};
	static const struct list_syntax times = { .option = "--time",
						  .example = "12.5,12.75 (seconds: start,stop)",
						  .read = read_times,
						  .separators = " " };
	static const struct list_syntax shares = { .option = "--time",
						   .example = "10%/2 or 0%-10%, up to 100%",
						   .read = read_share,
						   .separators = ", " };

	bool by_share = spec->time && strchr(spec->time, '%');
	if (by_share && (!header || !header->last_sample_time ||
			 header->last_sample_time < header->first_sample_time))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "--time: the recording does not say when its samples begin and end; "
			    "give the times in seconds");
	if (spec->cpus && header && !records_cpus(header))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "--cpu: the recording does not say which CPU each sample is from; "
			    "record with -a or --sample-cpu");
	TRY(parse_set(spec->time, by_share ? &shares : &times, header, err, &filter->times));
	TRY(parse_set(spec->cpus, &cpus, header, err, &filter->cpus));
	TRY(parse_set(spec->pids, &pids, header, err, &filter->pids));
	return parse_set(spec->tids, &tids, header, err, &filter->tids);
}

int filter_init(const struct filter_spec *spec, const struct perf_header *header,
		struct hind_error *err, struct filter *out)
{
	struct filter filter = { .comms = spec->comms };
	int status = parse_all(spec, header, err, &filter);
	if (status < 0)
		filter_free(&filter);
	else
		*out = filter;
	return status;
}

void filter_free(struct filter *filter)
{
	vec_free(&filter->times.ranges);
	vec_free(&filter->cpus.ranges);
	vec_free(&filter->pids.ranges);
	vec_free(&filter->tids.ranges);
}

static bool set_has(const struct range_set *set, uint64_t value)
{
	size_t low = 0, high = set->ranges.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct range *range = &set->ranges.items[middle];
		if (value < range->first)
			high = middle;
		else if (value > range->last)
			low = middle + 1;
		else
			return true;
	}
	return !set->ranges.count;
}

bool filter_accepts_time(const struct filter *filter, uint64_t time)
{
	return !time || set_has(&filter->times, time);
}

bool filter_accepts_cpu(const struct filter *filter, int32_t cpu)
{
	return cpu == -1 || set_has(&filter->cpus, cpu);
}

bool filter_accepts_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm)
{
	return set_has(&filter->pids, pid) && set_has(&filter->tids, tid) &&
	       (!filter->comms || is_listed(filter->comms, comm));
}

bool filter_changes_in(const struct filter *filter, uint64_t first, uint64_t last)
{
	vec_for_each(range, &filter->times.ranges)
		if ((range->first > first && range->first <= last) ||
		    (range->last >= first && range->last < last))
			return true;
	return false;
}
