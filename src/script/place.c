#include "script/place.h"

#include "base/escape.h"
#include "base/prefix.h"

struct resolved_addr locate_in_mode(const struct script_line *line, uint64_t address, unsigned mode)
{
	struct resolved_addr location = { .address = address, .offset = address, .mapping = NULL };
	if (mode == MISC_KERNEL || mode == MISC_USER)
		location.mapping = layout_find(
			mode == MISC_KERNEL ? line->space->kernel : line->space->user, address);

	/* The kernel's record leaves out its start-up code, which is on every idle stack. */
	const struct mapping *kernel = line->event->format->kernel;
	if (!location.mapping && mode == MISC_KERNEL && kernel &&
	    image_symbol_at(kernel->image, address))
		location.mapping = kernel;

	if (location.mapping)
		location.offset = mapping_offset(location.mapping, address);
	return location;
}

struct resolved_addr locate_ip(const struct script_line *line)
{
	return locate_in_mode(line, line->sample->ip, line->sample->misc & MISC_CPUMODE_MASK);
}

struct resolved_addr locate(const struct script_line *line, uint64_t address)
{
	struct resolved_addr location =
		locate_in_mode(line, address, line->sample->misc & MISC_CPUMODE_MASK);
	return location.mapping ? location
				: locate_in_mode(line, address,
						 script_mode_of(line->event->format, address));
}

const char *location_symbol(const struct script_line *line, const struct resolved_addr *location,
			    uint64_t *distance)
{
	const struct mapping *mapping = location->mapping;
	*distance = (uint32_t)location->address;
	if (!mapping)
		return chain_mark_name(location->address);
	const char *name = image_name_as_in_perf(mapping->image, location->offset, distance);
	if (name)
		return name;

	/* Code that the kernel made is an image named after its one symbol. */
	const struct image_description *image = image_describe(mapping->image);
	*distance = location->address - mapping->start;
	bool made_by_kernel = image->kind == IMAGE_ANONYMOUS &&
			      layout_find(line->space->kernel, location->address) == mapping;
	return made_by_kernel ? image->path : NULL;
}

const char *script_image_path(struct image *image)
{
	const struct image_description *described = image_describe(image);
	/* perf has a module's path as its name only if it came with a build id. */
	bool by_short_name = described->kind == IMAGE_MODULE && !described->build_id.size;
	return by_short_name ? described->short_name : described->path;
}

const char *location_image(const struct resolved_addr *location)
{
	return location->mapping ? script_image_path(location->mapping->image) : NULL;
}

const uint8_t *location_code(const struct resolved_addr *location, size_t *size)
{
	if (location->mapping && location->mapping->saved)
		return mapping_code(location->mapping, location->address, size);
	return location->mapping ? image_code(location->mapping->image, location->offset, size)
				 : NULL;
}

bool location_source(const struct resolved_addr *location, struct source_frame *out)
{
	return location->mapping &&
	       image_source_at(location->mapping->image, location->offset, out, 1) && out->file;
}

void print_symbol(const struct script_line *line, const struct resolved_addr *location,
		  bool with_offset)
{
	uint64_t distance;
	const char *name = location_symbol(line, location, &distance);
	if (!name) {
		text_string(line->text, "[unknown]");
		return;
	}
	text_name(line->text, name, 0);
	if (with_offset) {
		text_string(line->text, "+0x");
		text_hex(line->text, distance, 0);
	}
}

void script_image_name(const struct script_style *style, const char *path, struct text *text)
{
	enum { PADDED_WIDTH = 50 };
	const char *name = path ? path : "[unknown]";

	if (style->pads_images) {
		char cut[PADDED_WIDTH] = "";
		memcpy(cut, name, strnlen(name, sizeof(cut) - 1));
		text_name(text, cut, -PADDED_WIDTH);
	} else {
		text_name(text, name, 0);
	}
}

void print_image(const struct script_line *line, const struct resolved_addr *location)
{
	text_char(line->text, '(');
	script_image_name(&line->event->format->style, location_image(location), line->text);
	if (line_shows(line, FIELD_DSOFF) && location->mapping &&
	    image_describe(location->mapping->image)->kind != IMAGE_KERNEL) {
		text_string(line->text, "+0x");
		text_hex(line->text, location->offset, 0);
	}
	text_char(line->text, ')');
}

void print_names(const struct script_line *line, const struct resolved_addr *location)
{
	if (line_shows(line, FIELD_SYM)) {
		text_char(line->text, ' ');
		print_symbol(line, location, line_shows(line, FIELD_SYMOFF));
	}
	if (line_shows(line, FIELD_DSO | FIELD_DSOFF)) {
		text_char(line->text, ' ');
		print_image(line, location);
	}
}

/* As objdump shows it. */
static uint64_t linked_address(const struct resolved_addr *location)
{
	struct image *image = location->mapping->image;
	size_t count = 0;
	const struct image_segment *segments =
		image_describe(image)->kind == IMAGE_FILE ? image_segments(image, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		if (location->offset - segments[i].offset < segments[i].file_size)
			return location->offset - segments[i].offset + segments[i].address;
	return location->offset;
}

void print_source_frame(const struct script_line *line, const struct source_frame *frame,
			const char *prefix)
{
	if (!line_shows(line, FIELD_SRCLINE) || !frame->file)
		return;

	bool whole = line->event->format->style.full_source_paths;
	text_string(line->text, prefix);
	text_name(line->text, whole ? frame->file : basename(frame->file), 0);
	text_char(line->text, ':');
	text_unsigned(line->text, frame->line, 0);
}

void print_source(const struct script_line *line, const struct resolved_addr *location,
		  const char *prefix)
{
	if (!line_shows(line, FIELD_SRCLINE) || !location->mapping)
		return;

	struct source_frame source;
	struct image *image = location->mapping->image;
	if (location_source(location, &source)) {
		print_source_frame(line, &source, prefix);
		return;
	}
	/* perf 6.1 has no line at all for a program's function that lacks debug information. */
	if (!line_has_change(line, CHANGE_SRCLINE_OFFSET) &&
	    image_describe(image)->kind == IMAGE_FILE && image_symbol_at(image, location->offset))
		return;
	text_string(line->text, prefix);
	text_name(line->text, image_describe(image)->short_name, 0);
	text_char(line->text, '[');
	text_hex(line->text, linked_address(location), 0);
	text_char(line->text, ']');
}

void print_source_code(const struct script_line *line, const struct resolved_addr *location)
{
	struct source_frame source;

	if (line_shows(line, FIELD_SRCCODE) && location->mapping &&
	    image_line_at(location->mapping->image, location->offset, &source))
		source_text_print(&line->memory->sources, line->sample->tid, &source, line->text);
}

bool frame_is_unwound(const struct script_line *line, unsigned mode)
{
	return line->event->is_unwound && mode == MISC_USER;
}

const struct source_frames *frame_sources(const struct script_line *line,
					  const struct resolved_addr *location, unsigned mode)
{
	const struct script_style *style = &line->event->format->style;
	static const struct source_frames none;

	if (!style->show_inlined && !(style->show_unwound_inlined && frame_is_unwound(line, mode)))
		return &none;
	return inline_cache_find(&line->memory->inlines, location->mapping->image,
				 location->offset);
}

bool frame_has_dwarf_name(const struct script_line *line, const struct resolved_addr *location,
			  unsigned mode, const struct source_frame *outermost)
{
	const char *shown;
	const struct symbol *symbol =
		image_symbol_as_in_perf(location->mapping->image, location->offset, &shown);
	if (!symbol || !outermost->function || !strcmp(outermost->function, shown))
		return false;

	/* Only a function with a linkage name has its parameters in DWARF's name. */
	if (line_has_change(line, CHANGE_INLINE_FRAMES))
		return strstr(shown, " [clone ") && strchr(outermost->function, '(') &&
		       strcmp(outermost->function, "operator()") != 0;
	/* For C++ and Rust, the name that addr2line gives depends on what it was asked before. */
	const char *linked = image_symbol_linkage_name(location->mapping->image, symbol);
	return frame_is_unwound(line, mode) && !has_prefix(linked, "_Z") &&
	       !has_prefix(linked, "_R");
}

void visit_frames(const struct script_line *line, frame_visitor *visit)
{
	struct chain_reader reader = chain_reader_of(line->sample);
	uint64_t most = line->event->format->style.max_stack, left = most;

	for (unsigned mode = MISC_USER; chain_next(&reader); mode = reader.frame.mode) {
		if (line->event->is_unwound && reader.frame.mode != mode)
			left = most;
		if (!left)
			continue;
		left--;
		struct resolved_addr location =
			locate_in_mode(line, reader.frame.address, reader.frame.mode);
		visit(line, &location, reader.frame);
	}
}

struct resolved_addr locate_called(const struct script_line *line)
{
	uint32_t flags = line->detail->flags;

	if (flags & (BRANCH_CALL | BRANCH_TRACE_BEGIN))
		return locate(line, line->sample->addr);
	if (flags & (BRANCH_RETURN | BRANCH_TRACE_END))
		return locate_ip(line);
	return (struct resolved_addr){ 0 };
}

const char *called_function(const struct script_line *line, uint64_t *address)
{
	struct resolved_addr location = locate_called(line);
	uint64_t distance;

	*address = location.address;
	return location_symbol(line, &location, &distance);
}
