#include "base/error.h"
#include "spe/fields.h"

int hind_spe_fields(const void *raw, size_t raw_size, struct hind_field *fields, size_t count,
		    char *text, size_t text_size, struct hind_error *err)
{
	struct spe_payload payload;
	if (!raw ||
	    !spe_payload_parse(&(struct perf_sample){ .raw = raw, .raw_size = raw_size }, &payload))
		return 0;

	AUTO_TEXT struct text words = { 0 };
	struct datum values[SPE_FIELDS];
	spe_fields(&payload, &words, values);
	if (words.failed)
		return fail_memory(err);

	size_t filled = 0, used = 0;
	for (size_t i = 0; i < SPE_FIELDS; i++) {
		if (!values[i].present)
			continue;
		bool is_text = spe_columns[i].type == DATUM_TEXT;
		size_t size = is_text ? strlen(values[i].text) + 1 : 0;
		if (filled == count || size > text_size - used)
			return fail(err, HIND_ERR_LIMIT,
				    "hind_spe_fields() needs more room for fields or for text");

		struct hind_field *field = &fields[filled++];
		*field = (struct hind_field){ .name = spe_columns[i].name };
		if (is_text) {
			field->type = HIND_FIELD_STRING;
			field->data = memcpy(text + used, values[i].text, size);
			field->size = size - 1;
			used += size;
		} else {
			field->number = values[i].number;
		}
	}
	return (int)filled;
}
