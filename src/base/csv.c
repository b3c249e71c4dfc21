#include "base/csv.h"

#include "base/escape.h"

/* A column's last text: most rows repeat it, and comparing is cheaper than escaping. */
struct csv_last_text {
	struct text given, field;
};

static void end_field(struct csv *csv, size_t column)
{
	text_char(&csv->lines, column + 1 < csv->count ? ',' : '\n');
}

int csv_open(struct csv *csv, const struct column *columns, size_t count, struct output *output,
	     struct hind_error *err)
{
	struct csv_last_text *last_texts = calloc(count, sizeof(*last_texts));
	if (!last_texts)
		return fail_memory(err);

	*csv = (struct csv){
		.columns = columns, .count = count, .output = output, .last_texts = last_texts
	};
	for (size_t i = 0; i < count; i++) {
		text_string(&csv->lines, columns[i].name);
		end_field(csv, i);
	}
	return 0;
}

void csv_close(struct csv *csv)
{
	for (size_t i = 0; i < csv->count; i++) {
		text_free(&csv->last_texts[i].given);
		text_free(&csv->last_texts[i].field);
	}
	free(csv->last_texts);
	text_free(&csv->lines);
}

static void add_text(struct text *lines, struct csv_last_text *last, const char *text)
{
	if (!last->given.size || strcmp(last->given.bytes, text) != 0) {
		last->given.size = last->field.size = 0;
		text_bytes(&last->given, text, strlen(text) + 1);
		text_csv_field(&last->field, text);
		lines->failed |= last->given.failed || last->field.failed;
	}
	text_bytes(lines, last->field.bytes, last->field.size);
}

int csv_add_row(struct csv *csv, const struct datum *values, struct hind_error *err)
{
	for (size_t i = 0; i < csv->count; i++) {
		enum datum_type type = csv->columns[i].type;
		if (values[i].present && type == DATUM_TEXT)
			add_text(&csv->lines, &csv->last_texts[i], values[i].text);
		else if (values[i].present)
			text_datum_number(&csv->lines, type, values[i].number);
		end_field(csv, i);
	}
	return output_drain(csv->output, &csv->lines, err);
}

int csv_finish(struct csv *csv, struct hind_error *err)
{
	return output_flush(csv->output, &csv->lines, err);
}
