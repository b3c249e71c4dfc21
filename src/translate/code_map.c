#include "translate/code_map.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "image/binary.h"
#include "image/companions.h"
#include "image/files.h"
#include "record/existing.h"
#include "record/functions/functions.h"
#include "translate/tracee.h"

#define VDSO_NAME "[vdso]"

/* An executable mapping, and the ELF file behind it if there is one. */
struct code_mapping {
	struct perf_mmap map;
	bool is_followed_by_code;
	bool is_elf, is_go;
	const char *obstacle; /* why readers cannot be sent to its file, or NULL */
	struct path path, source;
};

static uint64_t end_of(const struct perf_mmap *map)
{
	return map->start + map->length;
}

/* A change that replaces code belongs to the latest version. Any other can be dated to the start of
 * the program, which suits every thread. A process that shares the memory has its own mappings in
 * the recording, and inherits those from before it began, unless the one that owned the memory
 * has ended. A snapshot may hold it without the owner, so there it inherits none. */
static void record_change(struct tasks *tasks, const struct address_space *space,
			  const struct code_change *change)
{
	uint64_t tsc = change->replaces_code ? *vec_last(&space->versions) : space->program_time;
	bool each_has_own = tasks->trace.snapshot_size ||
			    space->processes.items[0]->start_time > space->program_time;
	vec_for_each(process, &space->processes) {
		uint64_t start = (*process)->start_time;
		if (tsc > start || each_has_own || process == space->processes.items)
			code_record_change(&tasks->code, (*process)->pid, change,
					   each_has_own ? max_u64(tsc, start + MARGIN / 2) : tsc);
	}
}

int add_generated_code(struct tasks *tasks, struct address_space *space,
		       const struct process_message *message, struct hind_error *err)
{
	struct code_change change;
	if (message->type == TELL_PAGE)
		TRY(code_add_page(&tasks->code, &space->code, message->code.address,
				  message->code.bytes, err, &change));
	else
		TRY(code_add_bytes(&tasks->code, &space->code, message->code.address,
				   message->code.bytes, message->code.size,
				   message->code.starts_page_afresh, err, &change));
	record_change(tasks, space, &change);
	return 0;
}

/* Files */

/* A name by which the very file opens, even if it has been deleted or replaced. */
static struct path find_source(const struct perf_mmap *map, int fd)
{
	if (fd >= 0)
		return path_of("/proc/%d/fd/%d", map->pid, fd);
	struct path program = path_of("/proc/%d/exe", map->pid), target = { .text = "" };
	if (readlink(program.text, target.text, sizeof(target.text) - 1) > 0 &&
	    !strcmp(target.text, map->path))
		return program;
	return mapped_file_path(map);
}

/* A file that is gone can be found again only in the build-id cache. */
static void identify_file(const struct tasks *tasks, struct code_mapping *code, int fd)
{
	AUTO(binary_close) struct binary binary = { 0 };
	code->path = path_undeleted(code->map.path);
	code->is_elf = !strcmp(code->map.path, VDSO_NAME);
	if (code->map.path[0] != '/' || !code->map.inode)
		return;
	code->source = find_source(&code->map, fd);
	bool is_gone = strcmp(code->path.text, code->map.path) != 0;
	if (binary_open(code->source.text, &binary) || !binary.elf || !binary.segments.count) {
		if (access(code->source.text, R_OK))
			code->obstacle = is_gone ? "it has been deleted or replaced, and only root "
						   "can open the file that is still mapped"
						 : "the recorder may not read it";
		return;
	}
	const struct software_options *options = tasks->options->software;
	code->is_elf = !is_gone ||
		       (binary.build_id.size && options->build_id_cache && !options->no_build_ids);
	if (!code->is_elf)
		code->obstacle = binary.build_id.size
					 ? "it has been deleted or replaced, and no copies are kept"
					 : "it has been deleted or replaced, and has no build id";
	code->is_go = options->slower_than && binary_section_named(&binary, ".gopclntab").handle;
}

bool has_restartable_sequences(const struct perf_mmap *map)
{
	AUTO(binary_close) struct binary binary = { 0 };
	elf_version(EV_CURRENT);
	return map->executable && map->inode && !binary_open(mapped_file_path(map).text, &binary) &&
	       binary.elf && binary_section_named(&binary, "__rseq_cs").handle;
}

static struct mapped_file part_of(const struct code_mapping *code, uint64_t start, uint64_t end)
{
	return (struct mapped_file){ .start = start,
				     .size = end - start,
				     .offset = code->map.offset + (start - code->map.start),
				     .path = code->path.text,
				     .source = code->source.text[0] ? code->source.text : NULL };
}

/* Whether each page is the process's own copy, which it is once anyone has written to it. */
static bool read_patched_pages(const struct perf_mmap *map, uint64_t *pages, size_t count)
{
	enum { PRESENT = 63, SWAPPED = 62, OF_FILE = 61 };
	AUTO_CLOSE int fd = open(path_of("/proc/%d/pagemap", map->pid).text, O_RDONLY | O_CLOEXEC);
	size_t size = count * sizeof(*pages);
	if (fd < 0 ||
	    pread(fd, pages, size, map->start / CODE_PAGE_SIZE * sizeof(*pages)) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < count; i++)
		pages[i] = (pages[i] >> PRESENT | pages[i] >> SWAPPED) & ~(pages[i] >> OF_FILE) & 1;
	return true;
}

/* Narrows the answer to the pages around the address that are alike. An instruction can reach into
 * the next page, so a page before other code is saved as generated code is. */
static int narrow_to_like_pages(const struct code_mapping *code,
				const struct mapping_question *question,
				struct mapping_answer *answer, struct hind_error *err)
{
	size_t count = code->map.length / CODE_PAGE_SIZE;
	size_t asked = (question->address - code->map.start) / CODE_PAGE_SIZE, first = asked,
	       last = asked;
	AUTO_FREE uint64_t *is_saved = calloc(count + 1, sizeof(*is_saved));
	if (!is_saved)
		return fail_memory(err);
	if (question->fd < 0 && !read_patched_pages(&code->map, is_saved, count))
		return 0;
	answer->is_patched = is_saved[asked];
	is_saved[count] = code->is_followed_by_code;
	for (size_t i = 0; i < count; i++)
		is_saved[i] |= is_saved[i + 1];

	while (first && is_saved[first - 1] == is_saved[asked])
		first--;
	while (last + 1 < count && is_saved[last + 1] == is_saved[asked])
		last++;
	answer->kind = is_saved[asked] ? MAPPING_GENERATED : MAPPING_FILE;
	answer->start = code->map.start + first * CODE_PAGE_SIZE;
	answer->end = code->map.start + (last + 1) * CODE_PAGE_SIZE;
	return 0;
}

/* Triggers */

static int triggers_in(struct tasks *tasks, const struct perf_mmap *map, const char *source,
		       struct hind_error *err, const trigger_list **out)
{
	uint64_t file = hash_bytes(map->path, strlen(map->path)) ^ map->minor;
	trigger_list *list = table_pointer(&tasks->triggers_by_file, map->inode, file);
	if (!list) {
		list = calloc(1, sizeof(*list));
		struct table_entry *entry =
			list ? table_insert(&tasks->triggers_by_file, map->inode, file) : NULL;
		if (!entry) {
			free(list);
			return fail_memory(err);
		}
		entry->pointer = list;
		TRY(find_trigger_functions(source, tasks->options->software->trigger, err, list));
	}
	tasks->has_found_trigger |= list->count > 0;
	*out = list;
	return 0;
}

int look_for_trigger(struct tasks *tasks, const struct perf_mmap *map, struct hind_error *err)
{
	const trigger_list *list;
	if (!tasks->options->software->trigger || !map->executable || !map->inode)
		return 0;
	return triggers_in(tasks, map, find_source(map, -1).text, err, &list);
}

void forget_triggers(struct tasks *tasks)
{
	for (struct table_entry *entry = NULL;
	     (entry = table_next(&tasks->triggers_by_file, entry));) {
		trigger_list_free(entry->pointer);
		free(entry->pointer);
	}
	table_free(&tasks->triggers_by_file);
}

static void add_trigger(struct mapping_answer *answer, struct trigger_range range)
{
	if (answer->trigger_count < MOST_TRIGGERS)
		answer->triggers[answer->trigger_count++] = range;
}

static int add_triggers(struct tasks *tasks, struct address_space *space,
			const struct code_mapping *code, struct mapping_answer *answer,
			struct hind_error *err)
{
	const struct software_options *options = tasks->options->software;
	const trigger_list *list;
	if (!options->trigger || !code->source.text[0] ||
	    (!options->slower_than && tasks->result->software.trigger == TRIGGER_REACHED))
		return 0;
	TRY(triggers_in(tasks, &code->map, code->source.text, err, &list));
	vec_for_each(function, list) {
		uint64_t bias = code->map.start - code->map.offset;
		struct chosen_routine chosen = { 0 };
		if (function->start - code->map.offset >= code->map.length)
			continue;
		space->moves_stacks |= code->is_go;
		add_trigger(answer, (struct trigger_range){ .start = bias + function->start,
							    .end = bias + function->end,
							    .is_resolver = function->is_resolver });
		/* In a process that was already running, the resolver has had its turn. */
		if (function->is_resolver && space->was_attached &&
		    !read_chosen_routine(code->map.pid, &code->map, code->source.text, function,
					 NULL, &chosen) &&
		    chosen.start)
			add_trigger(answer, (struct trigger_range){ .start = chosen.start,
								    .end = chosen.end });
	}
	return 0;
}

/* The answer */

static int record_code(struct tasks *tasks, struct address_space *space,
		       const struct code_mapping *code, uint64_t tsc, struct mapping_answer *answer,
		       struct hind_error *err)
{
	struct mapped_file file = part_of(code, answer->start, answer->end);
	struct code_change change = { 0 };
	bool is_file = answer->kind == MAPPING_FILE;
	if (names_jitdump(file.path))
		code_record_marker(&tasks->code, space->processes.items[0]->pid, &file,
				   code_space_had_code(&space->code, file.start, file.size)
					   ? tsc
					   : space->program_time);

	/* A patched page takes its names from the file below it. */
	if (is_file || (code->is_elf && !code_space_had_code(&space->code, file.start, file.size)))
		TRY(code_add_file(&tasks->code, &space->code, &file, err, &change));
	if (change.replaces_code && !start_version(space, tsc))
		return fail_memory(err);
	record_change(tasks, space, &change);
	answer->had_other_code = is_file ? change.replaces_code
					 : code_space_had_code(&space->code, file.start, file.size);
	return add_triggers(tasks, space, code, answer, err);
}

static int describe_code(struct tasks *tasks, struct address_space *space,
			 struct code_mapping *code, const struct process_message *message,
			 struct mapping_answer *answer, struct hind_error *err)
{
	const struct mapping_question *question = &message->mapping;
	answer->kind = MAPPING_GENERATED;
	answer->start = code->map.start;
	answer->end = end_of(&code->map);
	identify_file(tasks, code, question->fd);
	answer->is_over_file = code->is_elf;
	bool is_steady = code->is_elf && code->map.flags == MAP_PRIVATE &&
			 !(code->map.prot & PROT_WRITE) && !question->distrusts_files;
	/* The injection has written to the vdso, and put it back. */
	if (is_steady && !code->map.inode)
		answer->kind = MAPPING_FILE;
	else if (is_steady)
		TRY(narrow_to_like_pages(code, question, answer, err));
	return question->only_looks ? 0
				    : record_code(tasks, space, code, message->time, answer, err);
}

/* By its header in memory. Any other file is a compiler's, which has no names to lose. */
static bool is_mapped_elf(const struct map_list *maps, const struct perf_mmap *code)
{
	char magic[SELFMAG];
	vec_for_each(map, &maps->all)
		if (!map->offset && map->inode == code->inode && !strcmp(map->path, code->path))
			return tracee_read(map->pid, map->start, magic, sizeof(magic)) &&
			       !memcmp(magic, ELFMAG, SELFMAG);
	return false;
}

int answer_mapping(struct tasks *tasks, struct address_space *space, int32_t tid,
		   const struct process_message *message, struct hind_error *err)
{
	/* By the thread's id, since a leader that has exited shows no mappings. */
	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read(&maps, &(struct host){ .proc = "/proc" }, tid, err));
	struct mapping_answer answer = { .kind = maps.all.count ? MAPPING_NONE : MAPPING_HIDDEN };

	vec_for_each(map, &maps.all) {
		if (message->mapping.address - map->start >= map->length)
			continue;
		bool is_last = map == vec_last(&maps.all);
		struct code_mapping code = { .map = *map,
					     .is_followed_by_code = !is_last &&
								    map[1].start == end_of(map) &&
								    map[1].executable };
		answer.kind = map->executable ? MAPPING_EXECUTE_ONLY : MAPPING_DATA;
		if (space->was_attached && has_restartable_sequences(map))
			answer.kind = MAPPING_RESTARTABLE;
		else if (map->executable && map->prot & (PROT_READ | PROT_WRITE))
			TRY(describe_code(tasks, space, &code, message, &answer, err));
		if (code.obstacle && is_mapped_elf(&maps, map))
			add_warning(tasks, "the code of %s is recorded without its names: %s",
				    code.path.text, code.obstacle);
	}
	space->slot->mapping = answer;
	return 0;
}
