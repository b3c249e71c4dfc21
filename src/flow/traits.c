#include "flow/traits.h"

#include "system/system.h"

uint64_t trace_ticks(const struct trace_traits *trace, uint64_t time)
{
	return time == END_OF_TIME ? time : perf_ticks_of_time(&trace->conversion, time);
}

uint64_t trace_time_reached(const struct trace_traits *trace, uint64_t tsc)
{
	uint64_t time = trace_time(trace, tsc + 1);
	return trace_ticks(trace, time) > tsc ? time - 1 : time;
}
