/* The symbols of the kernel and its modules, from lines of "ADDRESS TYPE NAME [MODULE]". */
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>

#include "archive/inflater.h"
#include "image/internal.h"

enum { KERNEL_PAGE = 4096 };

struct kernel_symbol {
	uint64_t address;
	const char *name;
	char type; /* as nm prints it */
};

/* Consecutive lines of one owner, so that a module need not go through everyone's. */
struct symbol_run {
	const char *module; /* with its brackets; "" for the kernel */
	size_t first, end;
};

struct kallsyms {
	struct image_set *set;
	struct finding finding;
	bool is_live; /* the running kernel's */
	struct path source;
	struct text contents;
	VEC(struct kernel_symbol) symbols;
	VEC(struct symbol_run) runs;
	uint64_t slide; /* from its addresses to the recording's, which may be of another boot */
};

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	free(kallsyms->finding.problem);
	text_free(&kallsyms->contents);
	vec_free(&kallsyms->symbols);
	vec_free(&kallsyms->runs);
	free(kallsyms);
}

/* False when out of memory. A line of any other form is passed over. */
static bool add_line(struct kallsyms *all, char *line)
{
	struct kernel_symbol symbol;
	/* A reader without privilege sees every address as 0. */
	if (!take_hex_field(&line, &symbol.address) || !symbol.address ||
	    !isblank((uint8_t)line[1]))
		return true;
	symbol.type = *line++;
	symbol.name = line += strspn(line, " \t");
	line += strcspn(line, " \t");
	const char *module = line + strspn(line, " \t");
	*line = '\0';

	size_t index = all->symbols.count;
	bool continues = all->runs.count && strcmp(vec_last(&all->runs)->module, module) == 0;
	if (!vec_push(&all->symbols, symbol) ||
	    (!continues &&
	     !vec_push(&all->runs, (struct symbol_run){ .module = module, .first = index })))
		return false;
	vec_last(&all->runs)->end = index + 1;
	return true;
}

static int parse_file(struct kallsyms *all, const char *path)
{
	all->symbols.count = all->runs.count = 0;
	all->source = path_of("%s", path);
	int error = read_symbol_list(all->set, path, &all->contents);
	if (!error && all->contents.size >= sizeof(uint32_t) &&
	    inflater_knows((const uint8_t *)all->contents.bytes))
		return EILSEQ;
	size_t position = 0;
	for (char *line; !error && (line = next_line(&all->contents, &position));)
		error = add_line(all, line) ? 0 : ENOMEM;
	return error || all->symbols.count ? error : ENODATA;
}

/* False if the symbol that the recording gives the address of is not there. */
static bool find_slide(struct kallsyms *all)
{
	const struct image *kernel = all->set->kernel;
	if (!kernel || !kernel->anchor || !*kernel->anchor_symbol)
		return true;
	vec_for_each(symbol, &all->symbols) {
		if (strcmp(symbol->name, kernel->anchor_symbol) == 0) {
			all->slide = kernel->anchor - symbol->address;
			return true;
		}
	}
	return false;
}

static const char advice[] = "copy /proc/kallsyms as root on the machine that recorded, and give "
			     "it with --kallsyms";

static bool try_kallsyms(void *context, const char *path)
{
	struct kallsyms *all = context;
	struct image_set *set = all->set;
	int error = parse_file(all, path);
	if (error == ENOMEM)
		set->out_of_memory = true;
	if (error && (set->kallsyms_path || !is_absence(error)))
		finding_set(set, &all->finding, IMAGE_UNUSABLE, "cannot use %s (%s): %s", path,
			    file_error_text(error), advice);
	if (error)
		return false;
	if (find_slide(all))
		return true;
	finding_set(set, &all->finding, IMAGE_UNUSABLE, "cannot use %s (it lacks %s): %s", path,
		    set->kernel->anchor_symbol, advice);
	return false;
}

struct build_id live_build_id(const char *notes_path)
{
	AUTO_TEXT struct text notes = { 0 };
	if (read_regular(notes_path, &notes))
		return (struct build_id){ 0 };
	return build_id_in_notes(span_of(notes.bytes, notes.size, false), 4);
}

static bool may_be_of_this_boot(const struct image_set *set)
{
	struct utsname host;
	struct sysinfo system;
	struct stat file;

	if (!set->kernel || !set->kernel->anchor || !*set->kernel->anchor_symbol)
		return false;
	if (set->release && (uname(&host) || strcmp(set->release, host.release) != 0))
		return false;
	return !set->recording_path || stat(set->recording_path, &file) || sysinfo(&system) ||
	       file.st_mtime >= time(NULL) - system.uptime;
}

/* perf ends the kernel's mapping at one or the other, by its version. */
static bool has_recorded_end(const struct kallsyms *all)
{
	vec_for_each(symbol, &all->symbols)
		if (symbol->address == all->set->kernel->mapped_end &&
		    (!strcmp(symbol->name, "_etext") || !strcmp(symbol->name, "_edata")))
			return true;
	return false;
}

/* With no build id to go by, the kernel must be where it was. Without KASLR all kernels are, so
 * the host or the kernel's size must agree too. */
static bool try_this_boot(struct kallsyms *all)
{
	if (!may_be_of_this_boot(all->set))
		return false;
	int error = parse_file(all, "/proc/kallsyms");
	if (error == ENOMEM)
		all->set->out_of_memory = true;
	return all->is_live = !error && find_slide(all) && !all->slide &&
			      (all->set->is_running_kernel || has_recorded_end(all));
}

static bool find_kallsyms(struct kallsyms *all, const struct build_id *id)
{
	if (all->set->kallsyms_path)
		return try_kallsyms(all, all->set->kallsyms_path);
	if (has_archived_kallsyms(all->set) && try_kallsyms(all, ARCHIVED_KALLSYMS))
		return true;
	if (all->set->kcore_kallsyms && try_kallsyms(all, all->set->kcore_kallsyms))
		return true;
	const char *folder = all->set->kcore_folder;
	if (folder && try_kallsyms(all, path_of("%s/kallsyms", folder).text))
		return true;
	if (!id->size)
		return try_this_boot(all);
	if (try_caches(all->set, id, "kallsyms", try_kallsyms, all))
		return true;
	struct build_id running = live_build_id("/sys/kernel/notes");
	all->is_live = build_id_equal(id, &running);
	return all->is_live && try_kallsyms(all, "/proc/kallsyms");
}

bool kallsyms_is_of_this_boot(struct image_set *set, const char *path)
{
	struct kallsyms *all = calloc(1, sizeof(*all));
	if (!all) {
		set->out_of_memory = true;
		return false;
	}
	all->set = set;
	bool fits = try_kallsyms(all, path) && !all->slide;
	kallsyms_destroy(all);
	return fits;
}

static struct kallsyms *load_kallsyms(struct image_set *set)
{
	struct kallsyms *all = calloc(1, sizeof(*all));
	if (!all) {
		set->out_of_memory = true;
		return NULL;
	}
	all->set = set;
	struct build_id id =
		set->kernel ? set->kernel->description.build_id : (struct build_id){ 0 };
	if (find_kallsyms(all, &id))
		all->finding.state = IMAGE_FOUND;
	else if (all->finding.state == IMAGE_UNTOUCHED)
		finding_set(set, &all->finding, IMAGE_MISSING,
			    "no symbols for the kernel with %s%s: %s",
			    id.size ? "build id " : "no build id", build_id_text(&id).digits,
			    advice);
	return all;
}

static const struct kallsyms *kallsyms_of(struct image_set *set)
{
	pthread_mutex_lock(&set->kallsyms_lock);
	if (!set->kallsyms)
		set->kallsyms = load_kallsyms(set);
	const struct kallsyms *all = set->kallsyms;
	pthread_mutex_unlock(&set->kallsyms_lock);
	return all;
}

const char *kallsyms_source(struct image_set *set)
{
	const struct kallsyms *all = kallsyms_of(set);
	return all && all->finding.state == IMAGE_FOUND ? all->source.text : NULL;
}

const char *image_set_kallsyms_problem(struct image_set *set)
{
	const struct kallsyms *all = set->kallsyms_path ? kallsyms_of(set) : NULL;
	return all && all->finding.state != IMAGE_FOUND ? all->finding.problem : NULL;
}

bool visit_kallsyms(struct image_set *set, symbol_visitor *visit, void *context)
{
	const struct kallsyms *all = kallsyms_of(set);
	if (!all || all->finding.state != IMAGE_FOUND)
		return false;

	vec_for_each(run, &all->runs) {
		/* In another boot, modules were somewhere else. */
		for (size_t i = run->first; i < run->end && !(*run->module && all->slide); i++) {
			const struct kernel_symbol *symbol = &all->symbols.items[i];
			visit(context, symbol->name, symbol->address + all->slide,
			      isupper((uint8_t)symbol->type));
		}
	}
	return true;
}

static bool is_code(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

static void add_run(struct image *image, const struct kallsyms *all, const struct symbol_run *run,
		    uint64_t base)
{
	for (size_t i = run->first; i < run->end; i++) {
		const struct kernel_symbol *symbol = &all->symbols.items[i];
		char type = symbol->type;
		if (!(is_code(type) || strchr("dDbB", type)) || *symbol->name == '$')
			continue;
		uint8_t binding = type == 'W' ? STB_WEAK : type <= 'Z' ? STB_GLOBAL : STB_LOCAL;
		symbol_table_add(&image->symbols, symbol->address - base, 0, binding, symbol->name);
	}
}

/* Where the module starts in the list. Modules move at each load, so the recorded address holds
 * only for a list that the user took from the same boot. Otherwise, a module starts with code. */
static uint64_t module_base(const struct image *image, const struct kallsyms *all)
{
	if (all->set->kallsyms_path && !all->slide && image->anchor)
		return image->anchor;
	uint64_t lowest = UINT64_MAX;
	vec_for_each(run, &all->runs) {
		if (strcmp(run->module, image->description.short_name) != 0)
			continue;
		for (size_t i = run->first; i < run->end; i++)
			if (is_code(all->symbols.items[i].type))
				lowest = min_u64(lowest, all->symbols.items[i].address);
	}
	return lowest - lowest % KERNEL_PAGE;
}

/* A module can be rebuilt and loaded again while the kernel stays. */
static bool reject_reloaded_module(struct image *image)
{
	const struct image_description *wanted = &image->description;
	if (!wanted->build_id.size || *wanted->short_name != '[')
		return false;
	const char *name = wanted->short_name + 1;
	struct path notes = path_of("/sys/module/%.*s/notes/.note.gnu.build-id",
				    (int)strcspn(name, "]/"), name);
	struct build_id loaded = live_build_id(notes.text);
	if (!loaded.size || build_id_equal(&loaded, &wanted->build_id))
		return false;
	finding_set(image->set, &image->symbol_finding, IMAGE_OTHER_BUILD,
		    "the loaded module has build id %s, but the recording needs %s: %s",
		    build_id_text(&loaded).digits, build_id_text(&wanted->build_id).digits, advice);
	return true;
}

static void add_own_symbols(struct image *image, const struct kallsyms *all)
{
	bool is_module = image->description.kind == IMAGE_MODULE;
	if (is_module && all->is_live && reject_reloaded_module(image))
		return;
	const char *owner = is_module ? image->description.short_name : "";
	uint64_t base = is_module ? module_base(image, all) : -all->slide;
	vec_for_each(run, &all->runs)
		if (image->is_kcore || strcmp(run->module, owner) == 0)
			add_run(image, all, run, base);
	symbol_table_settle(&image->symbols);

	if (image->symbols.entries.count)
		image->symbol_finding.state = IMAGE_FOUND;
	else
		finding_set(image->set, &image->symbol_finding, IMAGE_MISSING,
			    "the kernel's symbol list has nothing for %s: %s",
			    image->description.short_name, advice);
}

void add_kallsyms_symbols(struct image *image)
{
	struct image_set *set = image->set;
	const struct kallsyms *all = kallsyms_of(set);

	/* A guest's kernel is a second one, which the list does not describe. */
	if (image->description.kind == IMAGE_KERNEL && image != set->kernel)
		finding_set(set, &image->symbol_finding, IMAGE_MISSING,
			    "only the first kernel of a recording is given symbols");
	else if (all && all->finding.state == IMAGE_FOUND)
		add_own_symbols(image, all);
	else if (all && all->finding.problem)
		finding_set(set, &image->symbol_finding, all->finding.state, "%s",
			    all->finding.problem);
}
