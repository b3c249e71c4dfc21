#include "image/archived.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "image/elf_symbols.h"
#include "image/internal.h"

#define ROLE_CODE "code"
#define ROLE_KCORE "kcore"
#define ROLE_DEBUG "debug"
#define ROLE_DWZ "dwz"
#define ROLE_LIST "list"
#define ROLE_SYMBOLS "symbols"
/* A list that the user gave counts for more than one that was found. */
#define GIVEN_KALLSYMS "given-kallsyms"
/* A file that is not ELF and was mapped only as data. Nothing is read from those. */
#define STATE_DATA "data"

static const char *const state_names[] = {
	[IMAGE_MISSING] = "missing",
	[IMAGE_OTHER_BUILD] = "other-build",
	[IMAGE_UNUSABLE] = "unusable",
};

/* Two files that had one path and no build id differ in their version, which takes the
 * id's place. */
static struct build_id key_of(const struct image *image)
{
	const struct image_description *wanted = &image->description;
	return wanted->file_version
		       ? build_id_of(&wanted->file_version, sizeof(wanted->file_version))
		       : wanted->build_id;
}

/* Reading */

static const struct manifest_entry *entry_of(const struct image_set *set, const char *role,
					     const char *path, const struct build_id *id)
{
	if (!set->archive)
		return NULL;
	return manifest_find(&set->archive->entries, role, path,
			     id ? build_id_text(id).digits : "");
}

static const struct manifest_entry *entry_of_image(const struct image *image, const char *role)
{
	struct build_id id = key_of(image);
	return entry_of(image->set, role, image->description.path, &id);
}

void image_set_use_archive(struct image_set *set, const struct open_archive *archive)
{
	set->archive = archive;
	set->is_sealed = archive && !*set->symfs && !set->has_chosen_cache;
	set->keeps_symbol_findings = set->is_sealed && !set->kallsyms_path && !set->vmlinux;
	if (!set->kallsyms_path && entry_of(set, ROLE_LIST, GIVEN_KALLSYMS, NULL))
		set->kallsyms_path = GIVEN_KALLSYMS;
}

void image_set_use_packed_cache(struct image_set *set, const struct open_archive *archive)
{
	set->packed_cache = archive;
}

int unpack_chosen_cache(struct image_set *set, struct hind_error *err)
{
	struct stat status;
	struct input input;
	if (!set->has_chosen_cache || !set->build_id_cache ||
	    stat(set->build_id_cache, &status) < 0 ||
	    !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
		return 0;

	TRY(input_open(set->build_id_cache, err, &input));
	int opened = archive_open(&input, err, &set->chosen_packed_cache);
	close(input.fd);
	TRY(opened);
	if (set->chosen_packed_cache->is_ours || !set->chosen_packed_cache->members.count)
		return fail(
			err, HIND_ERR_FORMAT,
			"%s is neither a build id cache nor a file of perf archive. To read it, use -i",
			input.name);
	const struct hind_error *damage = &set->chosen_packed_cache->damage;
	return damage->status ? fail_at(err, HIND_ERR_FORMAT, damage->offset, "%s", damage->message)
			      : 0;
}

static const struct archive_member *cached_member(const struct image_set *set,
						  const struct build_id *id, const char *kind)
{
	const struct open_archive *const caches[] = { set->chosen_packed_cache, set->packed_cache };
	const struct archive_member *member = NULL;

	for (size_t i = 0; i < COUNT_OF(caches) && id->size && !member; i++)
		member = caches[i]
				 ? archive_cached_member(caches[i], build_id_text(id).digits, kind)
				 : NULL;
	return member;
}

static bool open_member(struct image_set *set, const struct archive_member *member,
			struct binary *out)
{
	int error = member ? binary_open_within(member->fd, member->position, member->size, out)
			   : ENOENT;

	if (error == ENOMEM)
		set->out_of_memory = true;
	return !error;
}

static bool open_entry(struct image_set *set, const struct manifest_entry *entry,
		       struct binary *out)
{
	return open_member(set, archive_member_of(set->archive, entry), out);
}

/* Unlike our own archives, a cache may hold a wrong file, or only a debug file. */
static bool open_cached(struct image_set *set, const struct build_id *id, const char *kind,
			struct binary *out)
{
	if (!open_member(set, cached_member(set, id, kind), out))
		return false;
	bool has_contents =
		!strcmp(kind, "debug")
			? binary_symbols(out, SHT_SYMTAB).count > 0
			: binary_section_named(out, ".text").header.sh_type != SHT_NOBITS;
	if (has_contents && !out->is_cut && build_id_equal(id, &out->build_id))
		return true;
	binary_close(out);
	return false;
}

static bool restore_finding(struct image_set *set, const struct manifest_entry *entry,
			    struct finding *finding)
{
	for (size_t state = IMAGE_MISSING; entry && state < COUNT_OF(state_names); state++) {
		if (strcmp(entry->state, state_names[state]) == 0) {
			finding_set(set, finding, state, "%s", entry->value);
			return true;
		}
	}
	return false;
}

bool unpack_code(struct image *image)
{
	const struct manifest_entry *entry = entry_of_image(image, ROLE_CODE);

	if (entry && strcmp(entry->state, STATE_DATA) == 0)
		return image->description.kind == IMAGE_FILE;
	if (image->set->is_sealed)
		restore_finding(image->set, entry, &image->code_finding);
	return open_entry(image->set, entry, &image->code) ||
	       open_cached(image->set, &image->description.build_id,
			   image->description.kind == IMAGE_VDSO ? "vdso" : "elf", &image->code);
}

int binary_open_image(struct image *image, struct binary *out)
{
	const char *path = image_file_path(image);

	if (path)
		return binary_open(path, out);
	/* Only a member of an archive is a part of a file. */
	return image->code.mapping ? binary_open_again(&image->code, out) : ENOENT;
}

bool unpack_kcore(struct image *kernel)
{
	if (!open_entry(kernel->set, entry_of_image(kernel, ROLE_KCORE), &kernel->code))
		return false;
	kernel->code_finding.state = IMAGE_FOUND;
	return kernel->is_kcore = kernel->searched = true;
}

bool unpack_debug_file(struct image *image)
{
	return open_entry(image->set, entry_of_image(image, ROLE_DEBUG), &image->debug) ||
	       open_cached(image->set, &image->code.build_id, "debug", &image->debug);
}

bool unpack_shared_debug_file(struct image_set *set, const struct build_id *id, struct binary *out)
{
	return open_entry(set, entry_of(set, ROLE_DWZ, "", id), out);
}

bool unpack_lack_of_symbols(struct image *image)
{
	return image->set->keeps_symbol_findings &&
	       restore_finding(image->set, entry_of_image(image, ROLE_SYMBOLS),
			       &image->symbol_finding);
}

static const struct archive_member *cached_kallsyms(const struct image_set *set)
{
	return set->kernel ? cached_member(set, &set->kernel->description.build_id, "kallsyms")
			   : NULL;
}

bool has_archived_kallsyms(const struct image_set *set)
{
	return set->archive || cached_kallsyms(set);
}

bool symbol_list_exists(const struct image_set *set, const char *path)
{
	return entry_of(set, ROLE_LIST, path, NULL) || (!set->is_sealed && access(path, F_OK) == 0);
}

int read_symbol_list(const struct image_set *set, const char *path, struct text *contents)
{
	const struct archive_member *member =
		archive_member_of(set->archive, entry_of(set, ROLE_LIST, path, NULL));
	bool is_given = path == set->kallsyms_path && strcmp(path, GIVEN_KALLSYMS) != 0;

	if (!member && !strcmp(path, ARCHIVED_KALLSYMS))
		member = cached_kallsyms(set);
	if (!member || is_given)
		return set->is_sealed && !is_given ? ENOENT : read_regular(path, contents);
	if (member->size > LARGEST_TEXT_FILE)
		return EFBIG;
	contents->size = 0;
	char *bytes = text_reserve(contents, member->size + 1);
	if (!bytes)
		return ENOMEM;
	if (read_exactly(member->fd, path, member->position, bytes, member->size, NULL) < 0)
		return EIO;
	contents->size = member->size;
	bytes[member->size] = '\0';
	return 0;
}

/* Writing */

struct planner {
	struct image_set *set;
	struct archive_plan *plan;
	struct table shared_files; /* the build ids of those that have been added */
	struct text *lacking;
	bool needs_code;
};

static void plan_binary(struct planner *planner, const struct image *image, const char *role,
			const struct binary *binary)
{
	struct build_id image_key = key_of(image);
	struct build_id_text id = build_id_text(&image_key);
	struct manifest_entry key = { .role = role,
				      .path = image->description.path,
				      .build_id = id.digits };

	archive_plan_file(planner->plan, key, binary->bytes, binary->size);
}

static void plan_state(struct planner *planner, const struct image *image, const char *role,
		       const char *state, const char *problem)
{
	struct build_id image_key = key_of(image);
	struct build_id_text id = build_id_text(&image_key);
	struct manifest_entry entry = { .role = role,
					.path = image->description.path,
					.build_id = id.digits,
					.state = state,
					.value = problem ? problem : "" };

	manifest_add(&planner->plan->entries, &entry);
}

/* The problem, or NULL if there was none. */
static const char *plan_finding(struct planner *planner, const struct image *image,
				const char *role, const struct finding *finding)
{
	if (finding->state < IMAGE_MISSING)
		return NULL;
	plan_state(planner, image, role, state_names[finding->state], finding->problem);
	return finding->problem;
}

/* It is read again, since parsing cut the first copy up. */
static void plan_list(struct planner *planner, const char *name, const char *path)
{
	AUTO_TEXT struct text contents = { 0 };
	int error = read_symbol_list(planner->set, path, &contents);
	void *copy =
		error ? NULL : arena_copy(&planner->plan->arena, contents.bytes, contents.size);

	if (copy)
		archive_plan_file(
			planner->plan,
			(struct manifest_entry){ .role = ROLE_LIST, .path = name, .build_id = "" },
			copy, contents.size);
	else if (!error || error == ENOMEM)
		planner->plan->failed = true;
}

static void note_lack(struct planner *planner, const struct image *image, const char *problem)
{
	text_name(planner->lacking, image->description.path, 0);
	text_string(planner->lacking, ": ");
	text_name(planner->lacking, problem, 0);
	text_char(planner->lacking, '\n');
}

static void plan_shared_file(struct planner *planner, struct image *image,
			     const struct binary *debug)
{
	struct section section = binary_section_named(debug, ".gnu_debugaltlink");
	struct span in = binary_section_bytes(debug, &section);
	const char *link = span_string(&in);
	struct build_id id = build_id_of(in.at, in.left);
	if (!id.size)
		return;
	uint64_t key = hash_bytes(id.bytes, id.size);
	if (table_number(&planner->shared_files, key, 0))
		return;

	AUTO(binary_close) struct binary shared = { 0 };
	if (!find_shared_debug_file(image, link, &id, &shared)) {
		note_lack(planner, image,
			  path_of("its source lines need the dwz file %s: give a folder that holds "
				  "it with --symfs",
				  link)
				  .text);
		return;
	}
	struct build_id_text text = build_id_text(&id);
	void *copy = arena_copy(&planner->plan->arena, shared.bytes, shared.size);
	if (copy && table_intern(&planner->shared_files, key, 0))
		archive_plan_file(planner->plan,
				  (struct manifest_entry){
					  .role = ROLE_DWZ, .path = "", .build_id = text.digits },
				  copy, shared.size);
	else
		planner->plan->failed = true;
}

static void plan_code(struct planner *planner, struct image *image, bool may_have_run)
{
	const struct binary *code = &image->code;

	if (!code->bytes || (!may_have_run && !code->machine)) {
		plan_state(planner, image, ROLE_CODE, STATE_DATA, NULL);
		return;
	}
	plan_binary(planner, image, image->is_kcore ? ROLE_KCORE : ROLE_CODE, code);
	const struct binary *debug = find_debug_file(image);
	if (debug->elf)
		plan_binary(planner, image, ROLE_DEBUG, debug);
	plan_shared_file(planner, image, debug->elf ? debug : code);
}

static void plan_image(struct planner *planner, struct image *image)
{
	const struct image_description *wanted = &image->description;
	bool has_own_symbols = wanted->kind == IMAGE_FILE || wanted->kind == IMAGE_VDSO;
	/* Only a jitdump or saved code has been read before anything is decoded. */
	bool may_have_run =
		image->is_executable || image->sought_code || wanted->kind != IMAGE_FILE;

	image_binary(image);
	if (image->code_finding.state == IMAGE_FOUND)
		plan_code(planner, image, may_have_run);
	const char *problem = plan_finding(planner, image, ROLE_CODE, &image->code_finding);
	if (!may_have_run || wanted->kind == IMAGE_ANONYMOUS ||
	    !(has_own_symbols || planner->needs_code))
		problem = NULL;

	if (!has_own_symbols) {
		size_t count;
		image_symbols(image, &count);
		const char *lack =
			plan_finding(planner, image, ROLE_SYMBOLS, &image->symbol_finding);
		problem = problem ? problem : lack;
		if (count && wanted->kind == IMAGE_ANONYMOUS)
			plan_list(planner, wanted->path,
				  perf_map_source(planner->set, wanted->path).text);
	}
	if (problem && !image->is_optional)
		note_lack(planner, image, problem);
}

int image_set_plan_archive(struct image_set *set, bool needs_code, struct progress progress,
			   struct archive_plan *plan, struct text *lacking, struct hind_error *err)
{
	struct planner planner = {
		.set = set, .plan = plan, .lacking = lacking, .needs_code = needs_code
	};
	bool has_kernel_code = false;
	int status = 0;

	for (size_t i = 0; i < set->images.count && !status; i++) {
		struct image *image = set->images.items[i];
		enum image_kind kind = image->description.kind;
		has_kernel_code |= kind == IMAGE_KERNEL || kind == IMAGE_MODULE;
		if (kind != IMAGE_JIT)
			plan_image(&planner, image);
		status = progress_report(progress, i, set->images.count, err);
	}
	table_free(&planner.shared_files);
	TRY(status);

	const char *list = has_kernel_code ? kallsyms_source(set) : NULL;
	if (list)
		plan_list(&planner, set->kallsyms_path ? GIVEN_KALLSYMS : ARCHIVED_KALLSYMS,
			  set->kallsyms_path ? set->kallsyms_path : list);
	return lacking->failed ? fail_memory(err) : image_set_check(set, err);
}
