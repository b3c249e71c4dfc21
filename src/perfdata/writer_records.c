/* The layout of each kind of record. */
#include "perfdata/writer_state.h"

enum { IDS_PER_RECORD = (RECORD_MAX_SIZE - 16) / ID_INDEX_ENTRY_SIZE, LONGEST_POKE = 32 << 10 };

static void put_string(struct text *body, const char *string)
{
	put_padded(body, string, strlen(string) + 1, 8);
}

static void end_with_trailer(struct perf_writer *writer, const struct perf_origin *origin)
{
	struct perf_sample_id id = origin->id;
	if (!id.id && origin->event->id_count)
		id.id = origin->event->ids[0];
	uint64_t trailer[SAMPLE_ID_MAX_SIZE / 8];
	size_t size = perf_sample_id_encode(&origin->event->attr, &id, trailer);
	text_bytes(&writer->buffer, trailer, size);
	writer_end_record(writer);
}

void perf_write_sideband(struct perf_writer *writer, const struct perf_origin *origin,
			 enum record_type type, uint16_t misc, const void *body, size_t size)
{
	put_padded(writer_begin_record(writer, type, misc), body, size, 8);
	end_with_trailer(writer, origin);
}

static void begin_mmap(struct perf_writer *writer, uint16_t cpumode, const struct perf_mmap *map)
{
	uint16_t misc = cpumode | (map->executable ? 0 : MISC_MMAP_DATA) |
			(map->build_id.size ? MISC_MMAP_BUILD_ID : 0);
	struct text *body = writer_begin_record(writer, RECORD_MMAP2, misc);
	put_u32(body, map->pid);
	put_u32(body, map->tid);
	put_u64(body, map->start);
	put_u64(body, map->length);
	put_u64(body, map->offset);
	if (map->build_id.size) {
		put_u32(body, map->build_id.size);
		text_bytes(body, map->build_id.bytes, BUILD_ID_LONGEST);
	} else {
		put_u32(body, map->major);
		put_u32(body, map->minor);
		put_u64(body, map->inode);
		put_u64(body, map->inode_generation);
	}
	put_u32(body, map->prot);
	put_u32(body, map->flags);
	put_string(body, map->path);
}

void perf_write_mmap(struct perf_writer *writer, const struct perf_origin *origin, uint16_t cpumode,
		     const struct perf_mmap *map)
{
	begin_mmap(writer, cpumode, map);
	end_with_trailer(writer, origin);
}

void perf_rewrite_mmap(struct perf_writer *writer, uint16_t cpumode, const struct perf_mmap *map,
		       const void *trailer, size_t trailer_size)
{
	begin_mmap(writer, cpumode, map);
	text_bytes(&writer->buffer, trailer, trailer_size);
	writer_end_record(writer);
}

void perf_write_comm(struct perf_writer *writer, const struct perf_origin *origin,
		     const struct perf_comm *comm)
{
	struct text *body =
		writer_begin_record(writer, RECORD_COMM, comm->exec ? MISC_COMM_EXEC : 0);
	put_u32(body, comm->pid);
	put_u32(body, comm->tid);
	put_string(body, comm->name);
	end_with_trailer(writer, origin);
}

void perf_write_task(struct perf_writer *writer, const struct perf_origin *origin,
		     enum record_type type, const struct perf_task *task)
{
	struct text *body = writer_begin_record(writer, type, 0);
	put_u32(body, task->pid);
	put_u32(body, task->parent_pid);
	put_u32(body, task->tid);
	put_u32(body, task->parent_tid);
	put_u64(body, task->time);
	end_with_trailer(writer, origin);
}

void perf_write_switch(struct perf_writer *writer, const struct perf_origin *origin,
		       enum record_type type, const struct perf_switch *change)
{
	uint16_t misc = (change->out ? MISC_SWITCH_OUT : 0) |
			(change->preempted ? MISC_SWITCH_OUT_PREEMPT : 0);
	int32_t other[] = { change->other_pid, change->other_tid };
	perf_write_sideband(writer, origin, type, misc, other,
			    type == RECORD_SWITCH_CPU_WIDE ? sizeof(other) : 0);
}

/* As TEXT_POKE records with no old bytes. */
void perf_write_kernel_code(struct perf_writer *writer, const struct perf_origin *origin,
			    uint64_t address, const uint8_t *code, size_t size)
{
	for (size_t done = 0; done < size; done += LONGEST_POKE) {
		uint16_t lengths[] = { 0, min_u64(size - done, LONGEST_POKE) };
		struct text *body = writer_begin_record(writer, RECORD_TEXT_POKE, MISC_KERNEL);
		put_u64(body, address + done);
		text_bytes(body, lengths, sizeof(lengths));
		text_bytes(body, code + done, lengths[1]);
		text_repeat(body, 0, -(sizeof(lengths) + lengths[1]) % 8);
		end_with_trailer(writer, origin);
	}
}

void perf_write_itrace_start(struct perf_writer *writer, const struct perf_origin *origin)
{
	int32_t thread[] = { origin->id.pid, origin->id.tid };
	perf_write_sideband(writer, origin, RECORD_ITRACE_START, 0, thread, sizeof(thread));
}

void perf_write_aux(struct perf_writer *writer, const struct perf_origin *origin,
		    const struct perf_aux *aux)
{
	uint64_t body[] = { aux->offset, aux->size, aux->flags };
	perf_write_sideband(writer, origin, RECORD_AUX, 0, body, sizeof(body));
}

void perf_write_user_record(struct perf_writer *writer, enum record_type type, uint16_t misc,
			    const void *body, size_t size)
{
	put_padded(writer_begin_record(writer, type, misc), body, size, 8);
	writer_end_record(writer);
}

void perf_write_finished_round(struct perf_writer *writer)
{
	perf_write_user_record(writer, RECORD_FINISHED_ROUND, 0, NULL, 0);
}

void perf_write_time_conv(struct perf_writer *writer, const struct perf_time_conv *conv)
{
	uint64_t capabilities = conv->cap_user_time_zero | conv->cap_user_time_short << 8;
	uint64_t body[] = {
		conv->shift, conv->mult, conv->zero, conv->cycles, conv->mask, capabilities,
	};
	perf_write_user_record(writer, RECORD_TIME_CONV, 0, body, sizeof(body));
}

void perf_write_id_index(struct perf_writer *writer, const struct perf_id_place *places,
			 size_t count)
{
	for (size_t first = 0; first < count; first += IDS_PER_RECORD) {
		size_t end = min_u64(count, first + IDS_PER_RECORD);
		struct text *body = writer_begin_record(writer, RECORD_ID_INDEX, 0);
		put_u64(body, end - first);
		for (size_t i = first; i < end; i++) {
			put_u64(body, places[i].id);
			put_u64(body, (int64_t)places[i].idx);
			put_u64(body, (int64_t)places[i].cpu);
			put_u64(body, (int64_t)places[i].tid);
		}
		writer_end_record(writer);
	}
}

void perf_write_auxtrace_info(struct perf_writer *writer, enum auxtrace_type type,
			      const uint64_t *words, size_t count)
{
	struct text *body = writer_begin_record(writer, RECORD_AUXTRACE_INFO, 0);
	put_u32(body, type);
	put_u32(body, 0);
	text_bytes(body, words, count * sizeof(*words));
	writer_end_record(writer);
}
