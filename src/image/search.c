/* Where an image's code is looked for. */
#include <errno.h>

#include "base/prefix.h"
#include "image/internal.h"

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

	if (binary.is_cut) {
		reject_unusable(image, path, "it is cut short");
	} else if (image->description.kind == IMAGE_KERNEL && !binary.segments.count) {
		reject_unusable(image, path, "not an uncompressed ELF kernel");
	} else if (is_newer_code_file(&binary)) {
		finding_set(image->set, &image->code_finding, IMAGE_UNUSABLE,
			    "%s was written by a newer hindtrace: use that version", path);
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
	       ((slash && try_code(image, path_under(symfs, slash).text)) || try_code(image, path));
}

static bool try_cached_version(struct image *image)
{
	const struct image_set *set = image->set;
	uint64_t version = image->description.file_version;
	if (!version)
		return false;
	return (set->build_id_cache &&
		try_code(image, file_version_path(set->build_id_cache, "", version).text)) ||
	       (*set->symfs &&
		try_code(image, file_version_path(set->symfs, "/.debug", version).text));
}

static bool find_local_file(struct image *image)
{
	const struct image_description *wanted = &image->description;
	const char *symfs = image->set->symfs;
	if (try_caches(image->set, &wanted->build_id, "elf", try_code, image) ||
	    try_cached_version(image) || try_code(image, path_under(symfs, wanted->path).text))
		return true;

	/* The name of such a file is all but unique, so it needs no build id. */
	if ((names_code_file(wanted->path) || names_jitdump(wanted->path)) &&
	    (try_moved_companion(image->set, wanted->path, try_code, image) ||
	     (*symfs && try_code(image, wanted->path))))
		return true;

	/* What now has a deleted file's name is its successor, unless it is a copy under --symfs or
	 * the build id proves otherwise. */
	struct path path = path_undeleted(wanted->path);
	if (strcmp(path.text, wanted->path) != 0 && (wanted->build_id.size || *symfs) &&
	    try_code(image, path_under(symfs, path.text).text))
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
	const char *folder = image->set->kcore_folder;
	if ((folder && try_code(image, path_of("%s/vdso", folder).text)) ||
	    try_caches(image->set, &wanted->build_id, "vdso", try_code, image) ||
	    (*symfs && try_code(image, path_under(symfs, wanted->path).text)))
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

static const char *advice_on_anonymous(const struct image *image)
{
	const struct image *kernel = image->set->kernel;

	if (perf_map_process(image->description.path))
		return "have the JIT compiler write a jitdump, and keep that file";
	if (has_prefix(image->description.path, "bpf_prog_"))
		return "use 'hindtrace record --kcore', which also keeps BPF programs that come later";
	return kernel && kernel->is_kcore
		       ? "the kcore lacks it too; have the kernel make it before the recording starts"
		       : "for the kernel's, record with perf record --kcore";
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
			advice_on_anonymous(image));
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
	else if (names_code_file(wanted->path))
		finding_set(set, finding, IMAGE_MISSING,
			    "the code that the recorder saved was not found: put %s beside the "
			    "recording, or give its folder with --symfs",
			    wanted->short_name);
	else if (*id.digits)
		finding_set(set, finding, IMAGE_MISSING, "no file has build id %s: %s", id.digits,
			    advice);
	else
		finding_set(
			set, finding, IMAGE_MISSING,
			"%s does not exist, and has no build id in the recording: give a folder "
			"that holds it with --symfs",
			path_under(set->symfs, wanted->path).text);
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
