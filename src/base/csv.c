#include "base/csv.h"

#include "base/escape.h"

/* A column's last text: most rows repeat it, and comparing is cheaper than escaping. */
struct csv_memo {
	struct text given, field;
};

static void end_field(struct csv *csv, size_t column)
{
	text_char(&csv->lines, column + 1 < csv->count ? ',' : '\n');
}

int csv_open(struct csv *csv, const struct column *columns, size_t count, struct output *output,
	     struct hind_error *err)
{
	struct csv_memo *memos = calloc(count, sizeof(*memos));
	if (!memos)
		return fail_memory(err);

	*csv = (struct csv){ .columns = columns, .count = count, .output = output, .memos = memos };
	for (size_t i = 0; i < count; i++) {
		text_string(&csv->lines, columns[i].name);
		end_field(csv, i);
	}
	return 0;
}

void csv_close(struct csv *csv)
{
	for (size_t i = 0; i < csv->count; i++) {
		text_free(&csv->memos[i].given);
		text_free(&csv->memos[i].field);
	}
	free(csv->memos);
	text_free(&csv->lines);
}

static void add_text(struct text *lines, struct csv_memo *memo, const char *text)
{
	if (!memo->given.size || strcmp(memo->given.bytes, text) != 0) {
		memo->given.size = memo->field.size = 0;
		text_bytes(&memo->given, text, strlen(text) + 1);
		text_csv_field(&memo->field, text);
		lines->failed |= memo->given.failed || memo->field.failed;
	}
	text_bytes(lines, memo->field.bytes, memo->field.size);
}

int csv_add_row(struct csv *csv, const struct datum *values, struct hind_error *err)
{
	for (size_t i = 0; i < csv->count; i++) {
		enum datum_type type = csv->columns[i].type;
		if (values[i].present && type == DATUM_TEXT)
			add_text(&csv->lines, &csv->memos[i], values[i].text);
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
