#include "api/sample_copy.h"

#include "api/sized.h"

/* With NULL `bytes` it only measures. */
struct room {
	uint8_t *bytes;
	size_t used;
};

static void *place(struct room *room, const void *part, size_t size)
{
	if (!part)
		return NULL;

	uint8_t *copy = room->bytes ? room->bytes + room->used : NULL;
	room->used += align_up(size + 1, 8);
	if (copy) {
		memcpy(copy, part, size);
		copy[size] = 0;
	}
	return copy;
}

static const char *place_string(struct room *room, const char *string)
{
	return place(room, string, string ? strlen(string) : 0);
}

static const struct hind_field *place_fields(struct room *room, const struct hind_field *fields,
					     size_t count)
{
	struct hind_field *copies = place(room, fields, count * sizeof(*fields));

	for (size_t i = 0; i < count; i++) {
		struct hind_field copy = fields[i];
		copy.name = place_string(room, copy.name);
		copy.data = place(room, copy.data, copy.size);
		if (copies)
			copies[i] = copy;
	}
	return copies;
}

static void place_parts(struct room *room, struct hind_sample *sample)
{
	sample->event = place_string(room, sample->event);
	sample->comm = place_string(room, sample->comm);
	sample->callchain = place(room, sample->callchain,
				  sample->callchain_count * sizeof(*sample->callchain));
	sample->branches =
		place(room, sample->branches, sample->branch_count * sizeof(*sample->branches));
	sample->raw = place(room, sample->raw, sample->raw_size);
	sample->fields = place_fields(room, sample->fields, sample->field_count);
	sample->spe.packets = place(room, sample->spe.packets, sample->spe.packets_size);
	sample->user_registers = place(room, sample->user_registers,
				       sample->user_register_count * sizeof(struct hind_register));
	sample->interrupt_registers =
		place(room, sample->interrupt_registers,
		      sample->interrupt_register_count * sizeof(struct hind_register));
}

size_t sample_parts_size(const struct hind_sample *sample)
{
	struct hind_sample measured = *sample;
	struct room room = { 0 };

	place_parts(&room, &measured);
	return room.used;
}

void sample_move_parts(struct hind_sample *sample, void *room)
{
	place_parts(&(struct room){ .bytes = room }, sample);
}

int hind_sample_copy(const struct hind_sample *sample, size_t size, struct hind_error *err,
		     struct hind_sample **out)
{
	TRY(sized_room_check(sample, 1, size, "hind_sample", FIRST_SAMPLE_SIZE, err));
	struct hind_sample whole = { 0 };
	memcpy(&whole, sample, size < sizeof(whole) ? FIRST_SAMPLE_SIZE : sizeof(whole));
	size = align_up(max_u64(size, sizeof(whole)), 8);
	struct hind_sample *copy = calloc(1, size + sample_parts_size(&whole));
	if (!copy)
		return fail_memory(err);

	*copy = whole;
	sample_move_parts(copy, (uint8_t *)copy + size);
	*out = copy;
	return 0;
}

void hind_sample_free(struct hind_sample *sample)
{
	free(sample);
}

const struct hind_field *hind_sample_field(const struct hind_sample *sample, const char *name)
{
	for (size_t i = 0; i < sample->field_count; i++)
		if (strcmp(sample->fields[i].name, name) == 0)
			return &sample->fields[i];
	return NULL;
}
