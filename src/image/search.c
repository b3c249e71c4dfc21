/* Where an image's code and its debug file are looked for. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "image/files.h"
#include "image/internal.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct path path_of(const char *format, ...)
{
	struct path path;
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

static struct path build_id_path(const char *root, const char *folder, const struct build_id *id,
				 const char *suffix)
{
	struct build_id_text text = build_id_text(id);
	return path_of("%s%s/.build-id/%.2s/%s%s", root, folder, text.digits, text.digits + 2,
		       suffix);
}

/* Since perf 4.8 an entry is a folder; before that it was the file itself. */
static struct path cache_path(const char *root, const char *folder, const struct build_id *id,
			      const char *member)
{
	struct path entry = build_id_path(root, folder, id, "");
	bool is_folder = access(path_of("%s/", entry.text).text, F_OK) == 0;
	return is_folder ? path_of("%s/%s", entry.text, member) : entry;
}

bool try_caches(const struct image_set *set, const struct build_id *id, const char *member,
		bool (*attempt)(void *context, const char *path), void *context)
{
	if (!id->size)
		return false;
	if (set->build_id_cache &&
	    attempt(context, cache_path(set->build_id_cache, "", id, member).text))
		return true;
	return *set->symfs && attempt(context, cache_path(set->symfs, "/.debug", id, member).text);
}

/* The kernel marks a file that was deleted or replaced while it was mapped. */
static struct path undeleted(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);
	if (length > strlen(mark) && strcmp(path + length - strlen(mark), mark) == 0)
		length -= strlen(mark);
	return path_of("%.*s", (int)length, path);
}

static struct path under(const char *root, const char *path)
{
	return path_of("%s%s%s", root, *root && *path != '/' ? "/" : "", path);
}

int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 - path : 0;
}

/* Code */

static const char advice[] =
	"give the recorded file with --symfs, or add it with 'perf buildid-cache --add'";

static bool is_recorded_build(const struct image *image, const struct binary *binary)
{
	const struct build_id *recorded = &image->description.build_id;
	return !recorded->size || build_id_equal(recorded, &binary->build_id);
}

static void reject_unusable(struct image *image, const char *path, const char *cause)
{
	if (image->code_finding.state == IMAGE_UNTOUCHED)
		finding_set(image->set, &image->code_finding, IMAGE_UNUSABLE,
			    "cannot use %s (%s): %s", path, cause, advice);
}

static void reject_other_build(struct image *image, const char *path, const struct build_id *found)
{
	if (image->code_finding.state != IMAGE_OTHER_BUILD)
		finding_set(image->set, &image->code_finding, IMAGE_OTHER_BUILD,
			    "%s has %s%s, but the recording needs %s: %s", path,
			    found->size ? "build id " : "no build id", build_id_text(found).digits,
			    build_id_text(&image->description.build_id).digits, advice);
}

bool try_code(void *context, const char *path)
{
	struct image *image = context;
	struct binary binary;
	int error = image->description.kind == IMAGE_MODULE ? binary_open_compressed(path, &binary)
							    : binary_open(path, &binary);
	if (error == ENOMEM)
		image->set->out_of_memory = true;
	if (error && !is_absence(error))
		reject_unusable(image, path, file_error_text(error));
	if (error)
		return false;

	if (image->description.kind == IMAGE_KERNEL && !binary.segments.count) {
		reject_unusable(image, path, "not an uncompressed ELF kernel");
	} else if (!is_recorded_build(image, &binary)) {
		reject_other_build(image, path, &binary.build_id);
	} else if (binary_section_named(&binary, ".text").header.sh_type == SHT_NOBITS) {
		reject_unusable(image, path, "a debug file, with no code");
	} else if ((image->code_path = strdup(path))) {
		image->code = binary;
		return true;
	} else {
		image->set->out_of_memory = true;
	}
	binary_close(&binary);
	return false;
}

/* These places may well hold an unrelated file, so only a build id makes them safe to try. */
static bool try_unlikely_places(struct image *image, const char *path)
{
	const char *symfs = image->set->symfs, *slash = strrchr(path, '/');
	const struct build_id *id = &image->description.build_id;
	if (try_code(image, build_id_path(symfs, DEBUG_ROOT, id, "").text) ||
	    try_code(image, build_id_path(symfs, "/usr/lib", id, "").text))
		return true;
	return *symfs &&
	       ((slash && try_code(image, under(symfs, slash).text)) || try_code(image, path));
}

static bool find_local_file(struct image *image)
{
	const struct image_description *wanted = &image->description;
	const char *symfs = image->set->symfs;
	if (try_caches(image->set, &wanted->build_id, "elf", try_code, image) ||
	    try_code(image, under(symfs, wanted->path).text))
		return true;

	/* What now has a deleted file's name is its successor, unless it is a copy under --symfs or
	 * the build id proves otherwise. */
	struct path path = undeleted(wanted->path);
	if (strcmp(path.text, wanted->path) != 0 && (wanted->build_id.size || *symfs) &&
	    try_code(image, under(symfs, path.text).text))
		return true;
	return wanted->build_id.size && try_unlikely_places(image, path.text);
}

static bool find_served_file(struct image *image)
{
	return try_code(image,
			ask_debuginfod(image->set, SERVED_CODE, &image->description.build_id).text);
}

bool find_file(struct image *image)
{
	return unpack_code(image) || (!image->set->is_sealed && find_local_file(image)) ||
	       find_served_file(image);
}

static bool find_local_vdso(struct image *image)
{
	const struct image_description *wanted = &image->description;
	const char *symfs = image->set->symfs;
	if (try_caches(image->set, &wanted->build_id, "vdso", try_code, image) ||
	    (*symfs && try_code(image, under(symfs, wanted->path).text)))
		return true;
	if (!wanted->build_id.size && (!image->set->is_running_kernel || image->anchor))
		return false;

	int error = binary_open_own_vdso(&image->code);
	if (error == ENOMEM)
		image->set->out_of_memory = true;
	if (!error && is_recorded_build(image, &image->code))
		return true;
	binary_close(&image->code);
	return false;
}

static void report_missing(struct image *image)
{
	const struct image_description *wanted = &image->description;
	struct image_set *set = image->set;
	struct finding *finding = &image->code_finding;
	struct build_id_text id = build_id_text(&wanted->build_id);
	if (wanted->kind == IMAGE_ANONYMOUS)
		finding_set(
			set, finding, IMAGE_MISSING,
			"the code ran from memory with no file behind it, and was not recorded: "
			"%s",
			perf_map_process(wanted->path)
				? "have the JIT compiler write a jitdump, and keep that file"
				: "for the kernel's, record with perf record --kcore");
	else if (wanted->kind == IMAGE_KERNEL)
		finding_set(set, finding, IMAGE_MISSING,
			    "the kernel's code was not found: record with perf record --kcore, or "
			    "give its file with --vmlinux");
	else if (wanted->kind == IMAGE_MODULE)
		finding_set(set, finding, IMAGE_MISSING,
			    "the module's code was not found: record with perf record --kcore, or "
			    "give a folder that holds it with --symfs");
	else if (wanted->kind == IMAGE_VDSO && *id.digits)
		finding_set(
			set, finding, IMAGE_MISSING,
			"the vdso with build id %s is not this kernel's: copy ~/.debug from the "
			"machine that recorded, or use 'hindtrace archive' there",
			id.digits);
	else if (*id.digits)
		finding_set(set, finding, IMAGE_MISSING, "no file has build id %s: %s", id.digits,
			    advice);
	else
		finding_set(
			set, finding, IMAGE_MISSING,
			"%s does not exist, and has no build id in the recording: give a folder "
			"that holds it with --symfs",
			under(set->symfs, wanted->path).text);
}

static bool search_code(struct image *image)
{
	switch (image->description.kind) {
	case IMAGE_FILE:
		return find_file(image);
	case IMAGE_VDSO:
		return unpack_code(image) || (!image->set->is_sealed && find_local_vdso(image)) ||
		       find_served_file(image);
	case IMAGE_KERNEL:
		return find_vmlinux(image);
	case IMAGE_MODULE:
		return find_module(image);
	default:
		return false;
	}
}

void find_code(struct image *image)
{
	if (image->searched)
		return;
	image->searched = true;
	if (search_code(image))
		image->code_finding.state = IMAGE_FOUND;
	else if (image->code_finding.state == IMAGE_UNTOUCHED)
		report_missing(image);

	const struct text *linked = &image->linked_code;
	image->bytes = image->places ? span_of(linked->bytes, linked->size, false)
				     : span_of(image->code.bytes, image->code.size, false);
}

/* Debug files */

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
	struct path path = undeleted(search->image->description.path);
	return (id->size &&
		try_debug(search, build_id_path(root, DEBUG_ROOT, id, ".debug").text)) ||
	       try_debug_link(search, root, path.text) ||
	       try_debug(search, path_of("%s" DEBUG_ROOT "%s.debug", root, path.text).text) ||
	       try_debug(search, path_of("%s" DEBUG_ROOT "%s", root, path.text).text);
}

static bool find_local_debug_file(struct image *image)
{
	struct debug_search search = { image };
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
	struct debug_search search = { image, "" };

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
		under(symfs, link),
		path_of("%.*s%s", *link == '/' ? 0 : folder_length(code_path), code_path, link),
	};
	if (unpack_shared_debug_file(image->set, id, out))
		return true;
	for (size_t i = 0; i < COUNT_OF(places) && !image->set->is_sealed; i++)
		if (try_shared(places[i].text, id, out))
			return true;
	return try_shared(ask_debuginfod(image->set, SERVED_DEBUG_FILE, id).text, id, out);
}
