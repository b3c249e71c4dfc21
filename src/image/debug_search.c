/* Where the debug files of an image's code are looked for. */
#include <errno.h>
#include <zlib.h>

#include "image/internal.h"

struct debug_search {
	struct image *image;
	const char *link; /* the file name in .gnu_debuglink, or "" */
	uint32_t checksum;
};

static bool belongs_to_code(const struct debug_search *search, const struct binary *debug)
{
	const struct build_id *id = &search->image->code.build_id;
	if (id->size)
		return build_id_equal(id, &debug->build_id);
	return *search->link && crc32_z(0, debug->bytes, debug->size) == search->checksum;
}

static bool try_debug(void *context, const char *path)
{
	struct debug_search *search = context;
	struct binary *debug = &search->image->debug;
	if (binary_open(path, debug) == ENOMEM)
		search->image->set->out_of_memory = true;
	if (binary_symbols(debug, SHT_SYMTAB).count && belongs_to_code(search, debug))
		return true;
	binary_close(debug);
	return false;
}

static void read_debug_link(struct debug_search *search)
{
	const struct binary *code = &search->image->code;
	struct section section = binary_section_named(code, ".gnu_debuglink");
	struct span in = binary_section_bytes(code, &section);
	const char *link = span_string(&in);
	span_bytes(&in, -(strlen(link) + 1) % 4);
	search->checksum = span_u32(&in);
	search->link = in.overrun ? "" : link;
}

/* Beside the file at @path, as gdb looks for it. */
static bool try_debug_link(struct debug_search *search, const char *root, const char *path)
{
	const char *link = search->link;
	int folder = folder_length(path);
	return *link &&
	       (try_debug(search, path_of("%s%.*s%s", root, folder, path, link).text) ||
		try_debug(search, path_of("%s%.*s.debug/%s", root, folder, path, link).text) ||
		try_debug(search,
			  path_of("%s" DEBUG_ROOT "%.*s%s", root, folder, path, link).text));
}

static bool try_debug_under(struct debug_search *search, const char *root)
{
	const struct build_id *id = &search->image->code.build_id;
	struct path path = path_undeleted(search->image->description.path);
	return (id->size &&
		try_debug(search, build_id_path(root, DEBUG_ROOT, id, ".debug").text)) ||
	       try_debug_link(search, root, path.text) ||
	       try_debug(search, path_of("%s" DEBUG_ROOT "%s.debug", root, path.text).text) ||
	       try_debug(search, path_of("%s" DEBUG_ROOT "%s", root, path.text).text);
}

static bool find_local_debug_file(struct image *image)
{
	struct debug_search search = { .image = image };
	read_debug_link(&search);
	const char *symfs = image->set->symfs;
	return try_caches(image->set, &image->code.build_id, "debug", try_debug, &search) ||
	       try_debug_under(&search, symfs) ||
	       (image->code_path && try_debug_link(&search, "", image->code_path)) ||
	       (*symfs && try_debug_under(&search, ""));
}

static bool search_debug_file(struct image *image)
{
	struct image_set *set = image->set;
	struct debug_search search = { .image = image, .link = "" };

	if (unpack_debug_file(image) || (!set->is_sealed && find_local_debug_file(image)))
		return true;
	return !binary_section_named(&image->code, ".debug_info").handle &&
	       try_debug(&search,
			 ask_debuginfod(set, SERVED_DEBUG_FILE, &image->code.build_id).text);
}

const struct binary *find_debug_file(struct image *image)
{
	if (!image->sought_debug)
		search_debug_file(image);
	image->sought_debug = true;
	return &image->debug;
}

static bool try_shared(const char *path, const struct build_id *id, struct binary *out)
{
	if (binary_open(path, out) == 0 && build_id_equal(id, &out->build_id))
		return true;
	binary_close(out);
	return false;
}

bool find_shared_debug_file(struct image *image, const char *link, const struct build_id *id,
			    struct binary *out)
{
	const char *symfs = image->set->symfs,
		   *code_path = image->code_path ? image->code_path : "";
	const struct path places[] = {
		build_id_path(symfs, DEBUG_ROOT, id, ".debug"),
		build_id_path("", DEBUG_ROOT, id, ".debug"),
		path_under(symfs, link),
		path_of("%.*s%s", *link == '/' ? 0 : folder_length(code_path), code_path, link),
	};
	if (unpack_shared_debug_file(image->set, id, out))
		return true;
	for (size_t i = 0; i < COUNT_OF(places) && !image->set->is_sealed; i++)
		if (try_shared(places[i].text, id, out))
			return true;
	return try_shared(ask_debuginfod(image->set, SERVED_DEBUG_FILE, id).text, id, out);
}
