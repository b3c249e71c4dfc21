/* Where an address is, by perf's rules, and its names on a line of `script`. */
#ifndef SCRIPT_PLACE_H
#define SCRIPT_PLACE_H

#include "callchain/chain.h"
#include "script/format.h"

/* A sample that is being printed. */
struct script_line {
	const struct script_event *event;
	const struct space *space;
	const struct perf_sample *sample;
	const struct sample_detail *detail;
	struct text *text;
	struct script_memory *memory;
};

struct resolved_addr {
	uint64_t address;
	uint64_t offset; /* in the image; the address if there is none */
	const struct mapping *mapping;
};

static inline bool line_shows(const struct script_line *line, uint64_t fields)
{
	return line->event->fields & fields;
}

static inline bool line_has_change(const struct script_line *line, enum perf_change change)
{
	return line->event->format->changes & change;
}

/* @mode is MISC_KERNEL or MISC_USER; with any other, nothing is found. */
struct resolved_addr locate_in_mode(const struct script_line *line, uint64_t address,
				    unsigned mode);
struct resolved_addr locate_ip(const struct script_line *line);
/* For an address that need not be on the sample's side of the kernel boundary. */
struct resolved_addr locate(const struct script_line *line, uint64_t address);

/* The name of the symbol at @location and how far into it that is, or NULL. */
const char *location_symbol(const struct script_line *line, const struct resolved_addr *location,
			    uint64_t *distance);
/* NULL where nothing is mapped. */
const char *location_image(const struct resolved_addr *location);
/* The code from there on, and how many bytes follow; or NULL. */
const uint8_t *location_code(const struct resolved_addr *location, size_t *size);
/* False if there is no debug information for it. */
bool location_source(const struct resolved_addr *location, struct source_frame *out);

/* The functions that a frame of a call chain stands for, if inlined ones are shown for it, and else
 * none. @location has a mapping. NULL when out of memory. */
const struct source_frames *frame_sources(const struct script_line *line,
					  const struct resolved_addr *location, unsigned mode);
/* Whether perf takes the last of those for inlined too, since its name is not the symbol's. */
bool frame_has_dwarf_name(const struct script_line *line, const struct resolved_addr *location,
			  unsigned mode, const struct source_frame *outermost);

/* These append to the line. */

void print_symbol(const struct script_line *line, const struct resolved_addr *location,
		  bool with_offset);
/* "(PATH)" */
void print_image(const struct script_line *line, const struct resolved_addr *location);
/* The symbol and the image, as far as they are among the fields. */
void print_names(const struct script_line *line, const struct resolved_addr *location);
/* @prefix and "FILE:LINE", if `srcline` is among the fields. */
void print_source(const struct script_line *line, const struct resolved_addr *location,
		  const char *prefix);
void print_source_frame(const struct script_line *line, const struct source_frame *frame,
			const char *prefix);
/* A whole line with the text of the source, if `srccode` is among the fields and the thread was
 * last shown at another. */
void print_source_code(const struct script_line *line, const struct resolved_addr *location);

/* Whether a frame in this @mode came from a copied stack. */
bool frame_is_unwound(const struct script_line *line, unsigned mode);

/* Called for each frame of a call chain, innermost first. */
typedef void frame_visitor(const struct script_line *line, const struct resolved_addr *location,
			   struct chain_frame frame);
void visit_frames(const struct script_line *line, frame_visitor *visit);

/* Where a call goes to or a return leaves. All zero for any other sample. */
struct resolved_addr locate_called(const struct script_line *line);
/* The function there, or NULL. *@address is then what to show in its place, or 0. */
const char *called_function(const struct script_line *line, uint64_t *address);

#endif
