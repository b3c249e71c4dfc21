#include "cli/report_sort.h"

#include <stdio.h>

#include "base/options.h"
#include "base/suggest.h"

/* In perf, pid means the thread. */
static const struct {
	const char *name;
	unsigned key;
} perf_keys[] = {
	{ "symbol", GROUP_BY_SYMBOL }, { "pid", GROUP_BY_THREAD }, { "comm", GROUP_BY_COMM },
	{ "tgid", GROUP_BY_PROCESS },  { "tid", GROUP_BY_THREAD }, { "cpu", GROUP_BY_CPU },
	{ "dso", GROUP_BY_DSO },       { "sym", GROUP_BY_SYMBOL }, { "srcfile", GROUP_BY_FILE },
	{ "srcline", GROUP_BY_LINE },
};

static const struct {
	const char *names, *instead;
} missing_keys[] = {
	{ "parent", "use -g callee, or --function NAME" },
	{ "socket", "use cpu" },
	{ "comm_nodigit", "use comm" },
	{ "time", "give --time for each part, as in --time 10%/1" },
	{ "symoff,addr", "use srcline, or 'hindtrace annotate FUNCTION'" },
	{ "overhead_sys,overhead_us", "use dso, in which the kernel has a row" },
	{ "trace,trace_fields", "use 'hindtrace script -F event,trace | sort | uniq -c'" },
	{ "dso_from,dso_to,symbol_from,symbol_to,sym_from,sym_to,addr_from,addr_to,srcline_from,"
	  "srcline_to,mispredict,abort,in_tx,ipc_lbr",
	  "use --branches" },
	{ "mem,snoop,tlb,dtlb,cache,memory,op,locked,blocked,dcacheline,symbol_daddr,dso_daddr,"
	  "symbol_iaddr,phys_daddr,data_page_size,weight,local_weight,ins_lat,local_ins_lat",
	  "use --mem=function, line, source, page or cacheline" },
	{ "cgroup,cgroup_id,symbol_size,dso_size,code_page_size,transaction,p_stage_cyc,"
	  "local_p_stage_cyc,parallelism,type,typeoff,simd,overhead_guest_sys,overhead_guest_us",
	  "use 'perf report', or query the table of 'hindtrace export -o samples.parquet'" },
};

typedef int name_taker(struct sort_order *order, const char *name, struct hind_error *err);

static int take_names(struct sort_order *order, const char *list, name_taker *take,
		      struct hind_error *err)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		char name[64];
		length = strcspn(list, ", ");
		snprintf(name, sizeof(name), "%.*s", (int)length, list);
		TRY(take(order, name, err));
	}
	return 0;
}

/* Rows come by perf's overhead anyway. */
static int take_column(struct sort_order *order, const char *name, struct hind_error *err)
{
	size_t size = strlen(order->columns);

	if (!strcmp(name, "overhead_children"))
		order->by_children = true;
	else if (!is_listed("overhead,period", name))
		size += snprintf(order->columns + size, sizeof(order->columns) - size, "%s,",
				 strcmp(name, "sample") ? name : "self_samples");
	if (size >= sizeof(order->columns))
		return fail(err, HIND_ERR_ARGUMENT, "--sort: the list of columns is too long");
	return 0;
}

static int take_key(struct sort_order *order, const char *name, struct hind_error *err)
{
	struct suggestion suggestion = suggestion_for(name, strlen(name));

	for (size_t i = 0; i < COUNT_OF(missing_keys); i++)
		if (is_listed(missing_keys[i].names, name))
			return fail(err, HIND_ERR_ARGUMENT,
				    "perf's sort key %s is not supported: %s", name,
				    missing_keys[i].instead);
	for (size_t i = 0; i < COUNT_OF(perf_keys); i++) {
		suggestion_consider(&suggestion, perf_keys[i].name);
		if (strcmp(perf_keys[i].name, name) != 0)
			continue;
		if (!(order->keys & perf_keys[i].key))
			order->levels[__builtin_popcount(order->keys)] = perf_keys[i].key;
		order->keys |= perf_keys[i].key;
		return 0;
	}
	if (suggestion.best && !is_listed("file,line,sample", name))
		return fail(err, HIND_ERR_ARGUMENT, "no sort key '%s'; did you mean '%s'?", name,
			    suggestion.best);
	return take_column(order, name, err);
}

int sort_order_add(struct sort_order *order, const char *list, struct hind_error *err)
{
	if (*list == '+')
		TRY(take_names(order, PERFS_USUAL_KEYS, take_key, err));
	return take_names(order, list + (*list == '+'), take_key, err);
}

int sort_order_add_columns(struct sort_order *order, const char *list, struct hind_error *err)
{
	return take_names(order, list, take_column, err);
}

bool sort_list_is_perfs_usual(const char *list)
{
	const unsigned usual = GROUP_BY_COMM | GROUP_BY_DSO | GROUP_BY_SYMBOL;
	struct sort_order order = { 0 };
	struct hind_error ignored;

	return !take_names(&order, list, take_key, &ignored) && (order.keys & GROUP_BY_SYMBOL) &&
	       !(order.keys & ~usual) && !*order.columns && !order.by_children;
}
