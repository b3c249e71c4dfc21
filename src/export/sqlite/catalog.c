#include "export/sqlite/catalog.h"

#include "base/build_id.h"

void catalog_free(struct catalog *catalog)
{
	vec_free(&catalog->events);
	vec_free(&catalog->threads);
	vec_free(&catalog->images);
	vec_free(&catalog->paths);
	vec_free(&catalog->new_paths);
	table_free(&catalog->symbols_by_function);
}

/* The place for the id of the thing with this @index. Without memory, one that is not 0. */
static uint64_t *place_in(struct catalog *catalog, id_list *list, size_t index)
{
	if (vec_extend_to(list, index + 1))
		return &list->items[index];
	database_need(catalog->database, false);
	catalog->no_place = 1;
	return &catalog->no_place;
}

/* Gives the first value of @row the next id, and returns that. */
static uint64_t add_row(struct catalog *catalog, enum schema_table table, struct datum *row)
{
	row[0] = datum_number(catalog_next_id(catalog, table));
	database_add_row(catalog->database, table, row);
	return row[0].number;
}

uint64_t catalog_event(struct catalog *catalog, const struct perf_event *event)
{
	uint64_t *id = place_in(catalog, &catalog->events, event->index);
	if (*id)
		return *id;

	/* Two events of one recording may have one name. */
	uint64_t name = hash_bytes(event->name, strlen(event->name));
	struct table_entry *entry = table_insert(&catalog->ids->events, name, event->index);
	database_need(catalog->database, entry);
	if (entry && !entry->number)
		entry->number = add_row(catalog, SQL_EVENTS,
					(struct datum[]){ { 0 }, datum_string(event->name) });
	return *id = entry ? entry->number : 0;
}

static uint64_t add_thread(struct catalog *catalog, const struct thread *thread, uint64_t process)
{
	return add_row(catalog, SQL_THREADS,
		       (struct datum[]){ { 0 },
					 datum_number(catalog->machine),
					 datum_number(process),
					 datum_number(thread->pid),
					 datum_number(thread->tid) });
}

static void add_name(struct catalog *catalog, struct thread_name *name, uint64_t thread)
{
	name->row = add_row(catalog, SQL_COMMS,
			    (struct datum[]){ { 0 },
					      datum_string(name->text),
					      datum_number(thread),
					      datum_number(name->since),
					      datum_number(name->by_exec) });
}

static void add_member(struct catalog *catalog, const struct thread_name *program, uint64_t thread)
{
	add_row(catalog, SQL_COMM_THREADS,
		(struct datum[]){ { 0 }, datum_number(program->row), datum_number(thread) });
}

static uint64_t catalog_process(struct catalog *catalog, const struct thread *leader,
				struct thread_name *program)
{
	uint64_t *id = place_in(catalog, &catalog->threads, leader->index);

	if (!*id)
		*id = add_thread(catalog, leader, catalog->ids->last[SQL_THREADS] + 1);
	if (!program->row) {
		add_name(catalog, program, *id);
		add_member(catalog, program, *id);
	}
	return *id;
}

struct thread_ids catalog_thread_in(struct catalog *catalog, const struct thread *thread,
				    struct thread_name *program)
{
	const struct thread *leader = name_book_find(catalog->names, thread)->leader;
	uint64_t process = program ? catalog_process(catalog, leader, program) : 0;
	uint64_t *id = place_in(catalog, &catalog->threads, thread->index);

	if (!*id) {
		*id = add_thread(catalog, thread, process);
		if (program)
			add_member(catalog, program, *id);
	}
	return (struct thread_ids){ .thread = *id, .comm = program ? program->row : 0 };
}

struct thread_ids catalog_thread(struct catalog *catalog, const struct thread *thread)
{
	struct thread_ids ids =
		catalog_thread_in(catalog, thread, name_book_program(catalog->names, thread));
	struct thread_name *name = name_book_find(catalog->names, thread)->current;

	if (!name->row)
		add_name(catalog, name, ids.thread);
	return ids;
}

static uint64_t catalog_image(struct catalog *catalog, struct image *image)
{
	const struct image_description *about = image_describe(image);
	uint64_t *id = place_in(catalog, &catalog->images, about->index);

	if (!*id) {
		struct build_id_text build_id = build_id_text(image_build_id(image));
		*id = add_row(catalog, SQL_DSOS,
			      (struct datum[]){ { 0 },
						datum_number(catalog->machine),
						datum_string(about->short_name),
						datum_string(about->path),
						datum_string(build_id.digits) });
	}
	return *id;
}

/* The first symbol with a function's own name stands for it in call paths. */
static uint64_t add_symbol(struct catalog *catalog, const struct symbol_range *range, uint64_t dso)
{
	uint64_t id = add_row(catalog, SQL_SYMBOLS,
			      (struct datum[]){ { 0 },
						datum_number(dso),
						datum_number(range->start),
						datum_number(range->end),
						datum_number(range->binding),
						datum_string(range->own.name) });
	if (range->function != range->owner)
		return id;

	struct table_entry *entry =
		table_insert(&catalog->symbols_by_function, (uintptr_t)range->function, 0);
	database_need(catalog->database, entry);
	if (entry && !entry->number)
		entry->number = id;
	return id;
}

struct location_ids catalog_symbol_range(struct catalog *catalog, struct symbol_range *range)
{
	if (!range->own.image)
		return (struct location_ids){ 0 };

	uint64_t dso = catalog_image(catalog, range->own.image);
	if (!range->row)
		range->row = add_symbol(catalog, range, dso);
	return (struct location_ids){ .dso = dso, .symbol = range->row };
}

static uint64_t catalog_function(struct catalog *catalog, const struct function *function)
{
	uint64_t id = table_number(&catalog->symbols_by_function, (uintptr_t)function, 0);
	if (id)
		return id;
	/* No sample that passed the filter was in it. */
	struct symbol_range range = { .own = *function, .function = function, .owner = function };
	return function == function_truncation_mark()
		       ? add_symbol(catalog, &range, 0)
		       : catalog_symbol_range(catalog, &range).symbol;
}

static void add_path(struct catalog *catalog, const struct call_tree *tree, uint32_t path,
		     bool as_in_perf)
{
	const struct call_node *node = &tree->nodes.items[path];
	uint64_t *ids = catalog->paths.items, symbol = 0, ip = 0;

	if (path == CALL_TREE_ROOT && (ids[path] = catalog->ids->root_path))
		return;
	if (node->function && as_in_perf) {
		const struct symbol_range *range = symbol_range_of(node->function);
		symbol = range->row;
		ip = range->is_symbol ? 0 : range->start;
	} else if (node->function) {
		symbol = catalog_function(catalog, node->function);
	}
	uint64_t row[] = { catalog_next_id(catalog, SQL_CALL_PATHS), ids[node->parent], symbol,
			   ip };
	database_add_numbers(catalog->database, SQL_CALL_PATHS, row);
	ids[path] = row[0];
	if (path == CALL_TREE_ROOT)
		catalog->ids->root_path = row[0];
}

uint64_t catalog_path(struct catalog *catalog, const struct call_tree *tree, uint32_t path,
		      bool as_in_perf)
{
	const uint64_t *id = place_in(catalog, &catalog->paths, path);
	if (*id)
		return *id;

	for (uint32_t at = path; !catalog->paths.items[at]; at = tree->nodes.items[at].parent) {
		database_need(catalog->database, vec_push(&catalog->new_paths, at));
		if (at == CALL_TREE_ROOT)
			break;
	}
	while (catalog->new_paths.count)
		add_path(catalog, tree, catalog->new_paths.items[--catalog->new_paths.count],
			 as_in_perf);
	return *id;
}
