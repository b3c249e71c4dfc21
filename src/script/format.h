/* The lines of `script`, as perf prints them. A format is immutable, so any number of threads
 * may use it. A sample's line is a head and then a tail; each depends only on its arguments, so
 * a caller can keep either and copy it. */
#ifndef SCRIPT_FORMAT_H
#define SCRIPT_FORMAT_H

#include "base/text.h"
#include "samples/source.h"
#include "script/fields.h"
#include "script/inlines.h"
#include "script/source_text.h"
#include "script/text_cache.h"

enum { SCRIPT_DEFAULT_MAX_STACK = 127 };

struct script_style {
	struct script_fields fields;
	bool nanoseconds;
	bool hide_call_chains;
	bool show_inlined, show_unwound_inlined; /* in all frames, or in those of copied stacks */
	uint64_t max_stack;
	uint64_t max_blocks; /* of `brstackinsn`; 0 for all */
	bool pads_images, full_source_paths;
	bool json;
};

/* How the samples of one event are printed. */
struct script_event {
	const struct script_format *format;
	const char *name;
	uint64_t fields; /* 0 if the samples are not printed at all */
	bool branches;
	bool shows_target;  /* " => " and where a branch went */
	bool addr_is_named; /* `addr` gets a symbol, as `ip` does */
	bool shows_chain;   /* a call chain takes the place of `ip` */
	bool is_unwound;    /* then, as in perf, `max_stack` is for each mode's frames */
};

struct script_format {
	struct script_style style;
	perf_changes changes;
	const char *arch; /* "" if unknown */
	uint64_t kernel_start;
	const struct mapping *kernel; /* its text, or NULL */
	int name_width;
	struct script_event *synthesized; /* those after the recorded ones */
	struct script_event events[];	  /* by index */
};

/* @events must outlive the result, which is released with free(). Fails if an event lacks a field
 * that -F demands. */
int script_format_create(const struct script_style *style, const struct recording *recording,
			 const struct sample_events *events, struct hind_error *err,
			 struct script_format **out);

static inline unsigned script_mode_of(const struct script_format *format, uint64_t address)
{
	return address >= format->kernel_start ? MISC_KERNEL : MISC_USER;
}

/* How deep a call or a return is shown: both ends of one call are alike. */
static inline uint32_t script_call_level(const struct sample_detail *detail)
{
	return detail->depth + !!(detail->flags & BRANCH_RETURN);
}

struct script_who {
	const char *comm;
	int32_t pid, tid, cpu;
	uint16_t misc;	      /* 0 for a sample made from a trace */
	uint32_t record_type; /* gives `misc` its meaning; may be 0 for a sample */
};

/* The head is these two in turn. */
void script_head_who(const struct script_event *event, const struct script_who *who,
		     struct text *text);
void script_head_time(const struct script_event *event, uint64_t time, struct text *text);
/* Times with the same quotient by this print alike. */
static inline uint64_t script_time_unit(const struct script_format *format)
{
	return format->style.nanoseconds ? 1 : 1000;
}

/* What the tails of one run share, and so one thread's. All zero is a valid start. */
struct script_memory {
	struct tracepoints *tracepoints; /* for the field `trace` */
	size_t data_source_width;	 /* the column only ever widens */
	size_t call_width;		 /* of `callindent` */
	struct text_cache *texts;	 /* borrowed; needed for call chains and branch stacks */
	struct inline_cache inlines;
	struct source_text sources; /* for `srccode` */
	struct table cgroups;	    /* their paths, by id */
	struct arena cgroup_paths;
	struct text words;
};

void script_memory_free(struct script_memory *memory);

/* The tail, with its newline. @detail may be NULL. */
void script_tail(const struct script_event *event, const struct space *space,
		 const struct perf_sample *sample, const struct sample_detail *detail,
		 struct script_memory *memory, struct text *text);
/* The same for one branch or instruction, which has nothing but these. */
void script_trace_tail(const struct script_event *event, const struct space *space, uint64_t from,
		       uint64_t to, const struct sample_detail *detail, struct text *text);

/* Parts of a tail. */

/* As perf names an image. */
const char *script_image_path(struct image *image);
/* @path is NULL where nothing is mapped. */
void script_image_name(const struct script_style *style, const char *path, struct text *text);
/* What goes before the function in `callindent`. */
void script_indent(uint32_t level, struct text *text);
/* Ends that column, which began at @start. It has the *@width of the last line, unless that is too
 * little or far too much. */
void script_pad_call(size_t start, size_t *width, struct text *text);
/* Nothing if either is 0. */
void script_ipc(uint64_t instructions, uint64_t cycles, struct text *text);

/* " instruction trace error type 1 time ...", with its newline. */
void script_error_line(const struct perf_auxtrace_error *error, struct text *text);

#endif
