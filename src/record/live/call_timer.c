#include "record/live/call_timer.h"

#include <sys/stat.h>

#include "arch/x86/decode.h"
#include "record/existing.h"

enum {
	/* Each takes a descriptor for every thread and CPU. */
	MOST_LEARNED_SITES = 32,
	MOST_KNOWN_SITES = 4096,
};

int call_timer_open(const struct kernel *kernel, const struct plan *plan, int32_t program,
		    struct hind_error *err, struct call_timer *out)
{
	*out = (struct call_timer){ .open = running_calls_create() };
	return out->open ? uprobes_open(kernel, plan, program, err, &out->uprobes)
			 : fail_memory(err);
}

void call_timer_close(struct call_timer *timer)
{
	uprobes_close(&timer->uprobes);
	free(timer->open);
	table_free(&timer->watched);
	table_free(&timer->probed);
	table_free(&timer->known_sites);
	vec_free(&timer->new_sites);
	vec_free(&timer->returned);
	*timer = (struct call_timer){ 0 };
}

/* It is held open, so that the probes go into the very file that was read. */
struct probed_file {
	int fd;
	uint64_t identity;
	struct lone_file contents;
};

static bool probed_file_open(const char *path, struct probed_file *out)
{
	struct stat status;
	if (open_regular(path, &out->fd) || fstat(out->fd, &status))
		return false;
	out->identity = hash_pair(status.st_dev, status.st_ino);
	return true;
}

static int probed_file_read(struct probed_file *file, struct hind_error *err)
{
	return lone_file_open(path_of("/proc/self/fd/%d", file->fd).text, err, &file->contents);
}

static void probed_file_close(struct probed_file *file)
{
	lone_file_close(&file->contents);
	if (file->fd >= 0)
		close(file->fd);
}

/* Leaves out of @points what already has a probe. */
static int add_probes(struct call_timer *timer, const struct probed_file *file,
		      probe_point_list *points, struct hind_error *err)
{
	size_t kept = 0;
	vec_for_each(point, points) {
		struct table_entry *entry =
			table_insert(&timer->probed, file->identity, point->offset);
		if (!entry)
			return fail_memory(err);
		point->roles &= ~entry->number | PROBE_IN_GO;
		entry->number |= point->roles;
		if (point->roles & ~PROBE_IN_GO)
			points->items[kept++] = *point;
	}
	points->count = kept;
	return kept ? uprobes_add(&timer->uprobes, file->fd, points, err) : 0;
}

int call_timer_watch(struct call_timer *timer, const char *path, const trigger_list *functions,
		     struct hind_error *err)
{
	AUTO(probed_file_close) struct probed_file file = { .fd = -1 };
	if (!probed_file_open(path, &file))
		return 0;
	size_t known = timer->watched.count;
	vec_for_each(function, functions)
		if (!table_intern(&timer->watched, file.identity, function->start))
			return fail_memory(err);
	if (timer->watched.count == known)
		return 0;

	AUTO_PROBE_POINT_LIST probe_point_list points = { 0 };
	TRY(probed_file_read(&file, err));
	TRY(find_probe_points(&file.contents, functions, err, &points));
	size_t entries = 0;
	vec_for_each(point, &points)
		entries += (point->roles & PROBE_ENTRY) != 0;
	timer->watches_part |= entries < functions->count;
	return add_probes(timer, &file, &points, err);
}

static bool end_call(struct call_timer *timer, const struct uprobe_hit *hit, struct call_key key)
{
	struct running_call *call = running_calls_find(timer->open, key);
	if (!call)
		return true;
	struct slow_call returned = {
		.pid = hit->pid, .tid = hit->tid, .start_ns = call->start_ns, .end_ns = hit->time
	};
	running_calls_remove(timer->open, call);
	/* An earlier call may have returned unseen, and this be the end of something else. */
	return hit->data.number >= timer->uprobes.sets.count ||
	       returned.start_ns <= timer->uprobes.sets.items[hit->data.number].complete_since ||
	       vec_push(&timer->returned, returned);
}

static bool note_site(struct call_timer *timer, struct call_key key)
{
	if (timer->known_sites.count == MOST_KNOWN_SITES)
		table_clear(&timer->known_sites);
	size_t known = timer->known_sites.count;
	return table_intern(&timer->known_sites, key.pid, key.return_address) &&
	       (timer->known_sites.count == known || vec_push(&timer->new_sites, key));
}

/* Another with the same stack pointer has been abandoned, but in Go it is an outer one. */
static bool begin_call(struct call_timer *timer, const struct uprobe_hit *hit, struct call_key key)
{
	struct running_call *earlier = running_calls_find(timer->open, key);
	if (earlier && earlier->loops) {
		earlier->loops = false;
		return true;
	}
	if (earlier && !(hit->data.roles & PROBE_IN_GO))
		running_calls_remove(timer->open, earlier);
	timer->begun++;
	if (hit->time > timer->lost_until)
		running_calls_add(timer->open, key, hit->time);
	return !(hit->data.roles & PROBE_NEEDS_SITE) ||
	       timer->learned_sites == MOST_LEARNED_SITES || note_site(timer, key);
}

static void set_looping(struct call_timer *timer, struct call_key key, bool loops)
{
	struct running_call *call = running_calls_find(timer->open, key);
	if (call)
		call->loops = loops;
}

/* False when out of memory. */
static bool follow_hit(struct call_timer *timer, const struct uprobe_hit *hit)
{
	const struct uprobe_data *data = &hit->data;
	struct call_key key = { .pid = hit->pid,
				.frame = data->frame,
				.return_address = data->top };
	bool complete = true;
	if (!data->roles) {
		/* One call's entry must not be taken with the next one's return. */
		running_calls_clear(timer->open);
		timer->lost_until = data->frame;
		timer->losses++;
	}
	/* After a return, its address is still just below the stack. */
	if (data->roles & PROBE_RETURN_SITE && data->below == data->ip)
		complete &= end_call(timer, hit,
				     (struct call_key){ .pid = hit->pid,
							.frame = data->frame - sizeof(uint64_t),
							.return_address = data->ip });
	if (data->roles & PROBE_LOOP_END)
		set_looping(timer, key, false);
	if (data->roles & PROBE_ENTRY)
		complete &= begin_call(timer, hit, key);
	if (data->roles & PROBE_RETURN)
		complete &= end_call(timer, hit, key);
	if (data->roles & PROBE_LOOP)
		set_looping(timer, key, true);
	return complete;
}

int call_timer_read(struct call_timer *timer, struct hind_error *err)
{
	struct uprobes *uprobes = &timer->uprobes;
	TRY(uprobes_read(uprobes, err));
	timer->returned.count = 0;
	for (size_t i = 0; i < uprobes->ready; i++)
		if (!follow_hit(timer, &uprobes->hits.items[i]))
			return fail_memory(err);
	return 0;
}

/* A handler or a coroutine starts with a made-up return address, which may be anything. */
static bool follows_call(const struct lone_file *file, uint64_t offset)
{
	for (uint64_t length = 2; length <= min_u64(offset, X86_LONGEST_INSTRUCTION); length++) {
		size_t size;
		const uint8_t *code = image_code(file->image, offset - length, &size);
		struct insn last;
		if (code && x86_decode(code, size, CODE_MODE_64, &last) && last.length == length &&
		    (last.class == INSN_CALL || last.class == INSN_INDIRECT_CALL))
			return true;
	}
	return false;
}

static int learn_site(struct call_timer *timer, const struct perf_mmap *map, uint64_t address,
		      struct hind_error *err)
{
	struct probe_point point = { .offset = address - map->start + map->offset,
				     .roles = PROBE_RETURN_SITE };
	AUTO(probed_file_close) struct probed_file file = { .fd = -1 };
	if (!probed_file_open(mapped_file_path(map).text, &file) ||
	    table_number(&timer->probed, file.identity, point.offset) & PROBE_RETURN_SITE)
		return 0;
	TRY(probed_file_read(&file, err));
	if (!follows_call(&file.contents, point.offset) || !can_probe(&file.contents, point.offset))
		return 0;
	timer->learned_sites++;
	/* The recording is still of use if the kernel refuses this one. */
	int status =
		add_probes(timer, &file, &(probe_point_list){ .items = &point, .count = 1 }, NULL);
	return status == HIND_ERR_MEMORY ? fail_memory(err) : 0;
}

int call_timer_learn(struct call_timer *timer, struct hind_error *err)
{
	AUTO_MAP_LIST struct map_list maps = { 0 };
	while (timer->new_sites.count) {
		struct call_key site = timer->new_sites.items[--timer->new_sites.count];
		if (timer->learned_sites == MOST_LEARNED_SITES)
			continue;
		TRY(map_list_read(&maps, timer->uprobes.plan->host, site.pid, err));
		vec_for_each(map, &maps.all)
			if (site.return_address - map->start < map->length && map->executable &&
			    map->path[0] == '/')
				TRY(learn_site(timer, map, site.return_address, err));
	}
	return 0;
}
