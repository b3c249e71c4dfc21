#include "api/cost_rows.h"

#include "api/reader.h"

static const struct column function_columns[] = {
	{ .name = "function", .type = DATUM_TEXT },
	{ .name = "dso", .type = DATUM_TEXT },
	{ .name = "key", .type = DATUM_HEX },
	{ .name = "source_key", .type = DATUM_HEX },
};

static const struct column path_columns[] = {
	{ .name = "id", .type = DATUM_SIGNED },	    { .name = "parent_id", .type = DATUM_SIGNED },
	{ .name = "function", .type = DATUM_TEXT }, { .name = "dso", .type = DATUM_TEXT },
	{ .name = "caller", .type = DATUM_TEXT },   { .name = "depth", .type = DATUM_SIGNED },
};

/* These follow in both, named as in `report --csv`. Paths have no latencies. */
static const char *const cost_names[] = {
	"calls",
	"self_instructions",
	"total_instructions",
	"self_ns",
	"total_ns",
	"self_samples",
	"total_samples",
	"self_period",
	"total_period",
	"recorder_ns",
	"off_cpu_ns",
	"p50_ns",
	"p99_ns",
	"max_ns",
};

enum { LATENCY_COLUMNS = 3, COST_COLUMNS = COUNT_OF(cost_names) - LATENCY_COLUMNS };

size_t cost_rows_list_columns(enum hind_kind kind, struct column *out)
{
	bool is_paths = kind == HIND_PATHS;
	size_t count = is_paths ? COUNT_OF(path_columns) : COUNT_OF(function_columns);

	memcpy(out, is_paths ? path_columns : function_columns, count * sizeof(*out));
	for (size_t i = 0; i < (is_paths ? COST_COLUMNS : COUNT_OF(cost_names)); i++)
		out[count++] = (struct column){ .name = cost_names[i], .type = DATUM_SIGNED };
	return count;
}

struct cost_rows {
	const struct table_sink *sink;
	bool is_traced, is_timed, has_pauses;
	VEC(const char *) callers; /* by depth, of the last path */
};

static struct datum *put_costs(const struct cost_rows *rows, const struct hind_function *item,
			       struct datum *out)
{
	const struct datum costs[COST_COLUMNS] = {
		datum_if(rows->is_traced, item->calls),
		datum_if(rows->is_traced, item->self.instructions),
		datum_if(rows->is_traced, item->total.instructions),
		datum_if(rows->is_timed, item->self.time),
		datum_if(rows->is_timed, item->total.time),
		datum_if(!rows->is_traced, item->self.samples),
		datum_if(!rows->is_traced, item->total.samples),
		datum_if(!rows->is_traced, item->self.period),
		datum_if(!rows->is_traced, item->total.period),
		datum_if(rows->has_pauses, item->recorder_time),
		datum_if(rows->has_pauses, item->off_cpu_time),
	};
	return mempcpy(out, costs, sizeof(costs));
}

static int add_function(struct cost_rows *rows, const struct hind_function *item,
			struct hind_error *err)
{
	struct datum row[MOST_TABLE_COLUMNS] = { datum_text(item->function), datum_text(item->dso),
						 datum_number(item->key),
						 datum_number(item->source_key) };
	struct datum *end = put_costs(rows, item, row + COUNT_OF(function_columns));

	*end++ = datum_if(rows->is_timed, item->p50_time);
	*end++ = datum_if(rows->is_timed, item->p99_time);
	*end++ = datum_if(rows->is_timed, item->max_time);
	return rows->sink->add_row(rows->sink->context, row, end - row, err);
}

static int add_path(struct cost_rows *rows, const struct hind_path *item, struct hind_error *err)
{
	if (!vec_extend_to(&rows->callers, item->depth + 1ULL))
		return fail_memory(err);
	rows->callers.items[item->depth] = item->function;

	struct datum row[MOST_TABLE_COLUMNS] = { datum_number(item->id),
						 datum_if(item->parent_id, item->parent_id),
						 datum_text(item->function),
						 datum_text(item->dso),
						 datum_text(rows->callers.items[item->depth - 1]),
						 datum_number(item->depth - 1) };
	struct hind_function costs = { .calls = item->calls,
				       .self = item->self,
				       .total = item->total,
				       .recorder_time = item->recorder_time,
				       .off_cpu_time = item->off_cpu_time };
	struct datum *end = put_costs(rows, &costs, row + COUNT_OF(path_columns));
	return rows->sink->add_row(rows->sink->context, row, end - row, err);
}

static int add_rows(const struct reader_kind *kind, void *reader, const struct request *request,
		    struct cost_rows *rows, struct hind_error *err)
{
	union {
		struct hind_function function;
		struct hind_path path;
	} item;
	ptrdiff_t given;

	TRY(kind->open(reader, request, err));
	while ((given = kind->read(reader, &item, 1, err)) > 0) {
		if (kind == &path_reader)
			TRY(add_path(rows, &item.path, err));
		else
			TRY(add_function(rows, &item.function, err));
	}
	return (int)given;
}

int cost_rows_fill(struct hind_recording *handle, enum hind_kind kind, const struct filter *filter,
		   const struct table_sink *sink, struct hind_error *err, struct tally *tally)
{
	const struct recording *recording = handle->recording;
	const struct reader_kind *reading = kind == HIND_PATHS ? &path_reader : &function_reader;
	AUTO_FREE void *reader = calloc(1, reading->reader_size);
	if (!reader)
		return fail_memory(err);

	/* A table has no place to say that paths were folded, so none are. */
	struct hind_cursor_options options = { .size = sizeof(options),
					       .max_paths = kind == HIND_PATHS ? UINT64_MAX : 0 };
	struct cost_rows rows = { .sink = sink,
				  .is_traced = recording->has_flow,
				  .is_timed = recording->has_flow && !recording->trace.timeless,
				  .has_pauses = trace_times_pauses(&recording->trace) };
	struct request request = { 0 };
	int status = request_init(&request, handle, kind, &options, err);
	filter_free(&request.filter);
	request.filter = *filter; /* borrowed */
	if (!status)
		status = add_rows(reading, reader, &request, &rows, err);
	table_reader_take_tally(reader, tally);
	reading->close(reader);
	vec_free(&rows.callers);
	return status;
}
