#include "script/python/pickle.h"

#include "base/escape.h"

/* As Python's module pickletools describes them. */
enum {
	PROTO = 0x80,
	FRAME = 0x95,
	STOP = '.',
	BININT1 = 'K',
	BININT = 'J',
	LONG1 = 0x8a,
	BINBYTES = 'B',
	BINUNICODE = 'X',
	GLOBAL = 'c',
	TUPLE1 = 0x85,
	REDUCE = 'R',
	BINGET = 'h',
	LONG_BINGET = 'j',
	MEMOIZE = 0x94,
};

enum { HEADER_SIZE = 11, MOST_REMEMBERED = 1 << 20 };

/* Subkeys that no caller uses with the same key. */
enum { AS_NAME = -1, AS_GLOBAL = -2 };

/* An opcode, and the low @size bytes of @operand. */
static inline void put(struct pickle *pickle, unsigned opcode, uint64_t operand, size_t size)
{
	char *end = text_reserve(&pickle->bytes, 1 + sizeof(operand));
	if (!end)
		return;
	*end = (char)opcode;
	memcpy(end + 1, &operand, sizeof(operand));
	pickle->bytes.size += 1 + size;
}

void pickle_start(struct pickle *pickle)
{
	pickle->bytes.size = 0;
	put(pickle, PROTO, 4, 1);
	put(pickle, FRAME, 0, 8);
}

void pickle_end(struct pickle *pickle)
{
	pickle_opcode(pickle, STOP);
	uint64_t size = pickle->bytes.size - HEADER_SIZE;
	if (!pickle->bytes.failed)
		memcpy(pickle->bytes.bytes + HEADER_SIZE - sizeof(size), &size, sizeof(size));
}

void pickle_free(struct pickle *pickle)
{
	text_free(&pickle->bytes);
	table_free(&pickle->memo);
	table_free(&pickle->series);
	arena_free(&pickle->last_values);
	name_pool_free(&pickle->words);
	text_free(&pickle->escaped);
}

void pickle_signed(struct pickle *pickle, int64_t value)
{
	if ((uint64_t)value <= UINT8_MAX) {
		put(pickle, BININT1, value, 1);
	} else if (value == (int32_t)value) {
		put(pickle, BININT, value, 4);
	} else {
		pickle_opcode(pickle, LONG1);
		put(pickle, 8, value, 8);
	}
}

void pickle_unsigned(struct pickle *pickle, uint64_t value)
{
	if (value <= INT64_MAX) {
		pickle_signed(pickle, (int64_t)value);
		return;
	}
	/* The ninth byte has the sign. */
	pickle_opcode(pickle, LONG1);
	put(pickle, 9, value, 8);
	text_char(&pickle->bytes, 0);
}

void pickle_bytes(struct pickle *pickle, const void *bytes, size_t size)
{
	put(pickle, BINBYTES, size, 4);
	text_bytes(&pickle->bytes, bytes, size);
}

/* Calls the function that lies under the last object with that object. */
static void call_with_last(struct pickle *pickle)
{
	pickle_opcode(pickle, TUPLE1);
	pickle_opcode(pickle, REDUCE);
}

void pickle_bytearray(struct pickle *pickle, const void *bytes, size_t size)
{
	pickle_global(pickle, "builtins", "bytearray");
	pickle_bytes(pickle, bytes, size);
	call_with_last(pickle);
}

void pickle_string(struct pickle *pickle, const char *text, size_t size)
{
	put(pickle, BINUNICODE, size, 4);
	text_bytes(&pickle->bytes, text, size);
}

void pickle_escaped(struct pickle *pickle, const char *text)
{
	pickle->escaped.size = 0;
	text_name(&pickle->escaped, text, 0);
	pickle->bytes.failed |= pickle->escaped.failed;
	pickle_string(pickle, pickle->escaped.bytes, pickle->escaped.size);
}

bool pickle_recall(struct pickle *pickle, const void *key, uint64_t subkey)
{
	uint64_t number = table_number(&pickle->memo, (uintptr_t)key, subkey);
	if (!number)
		return false;
	if (number - 1 <= UINT8_MAX)
		put(pickle, BINGET, number - 1, 1);
	else
		put(pickle, LONG_BINGET, number - 1, 4);
	return true;
}

void pickle_remember(struct pickle *pickle, const void *key, uint64_t subkey)
{
	if (pickle->memo.count == MOST_REMEMBERED)
		return;
	pickle->bytes.failed |= !table_intern(&pickle->memo, (uintptr_t)key, subkey);
	pickle_opcode(pickle, MEMOIZE);
}

void pickle_name(struct pickle *pickle, const char *name)
{
	if (pickle_recall(pickle, name, (uint64_t)AS_NAME))
		return;
	/* A script's own constants are interned, so it then finds a key by its address. */
	pickle_global(pickle, "sys", "intern");
	pickle_escaped(pickle, name);
	call_with_last(pickle);
	pickle_remember(pickle, name, (uint64_t)AS_NAME);
}

const char *pickle_keep_word(struct pickle *pickle, const char *word)
{
	const char *kept = name_pool_intern(&pickle->words, word);

	pickle->bytes.failed |= !kept;
	return kept ? kept : "";
}

void pickle_global(struct pickle *pickle, const char *module, const char *name)
{
	if (pickle_recall(pickle, name, (uint64_t)AS_GLOBAL))
		return;
	text_printf(&pickle->bytes, "%c%s\n%s\n", GLOBAL, module, name);
	pickle_remember(pickle, name, (uint64_t)AS_GLOBAL);
}

void pickle_start_copy(struct pickle *pickle)
{
	pickle_global(pickle, "builtins", "dict.copy");
}

void pickle_end_copy(struct pickle *pickle)
{
	call_with_last(pickle);
}

struct pickle_series pickle_start_series(struct pickle *pickle, const void *key, uint64_t subkey)
{
	struct pickle_series series = {
		.pickle = pickle, .last = table_pointer(&pickle->series, (uintptr_t)key, subkey)
	};
	if (!series.last) {
		uint64_t *last =
			arena_alloc(&pickle->last_values, MOST_SERIES_KEYS * sizeof(*last));
		struct table_entry *entry =
			last ? table_insert(&pickle->series, (uintptr_t)key, subkey) : NULL;
		if (entry)
			entry->pointer = series.last = last;
		pickle->bytes.failed |= !entry;
	}

	pickle_start_copy(pickle);
	series.is_first = !pickle_recall(pickle, key, subkey);
	if (series.is_first) {
		pickle_opcode(pickle, PICKLE_EMPTY_DICT);
		pickle_remember(pickle, key, subkey);
	}
	pickle_opcode(pickle, PICKLE_MARK);
	return series;
}

void pickle_end_series(struct pickle_series *series)
{
	pickle_end_dict(series->pickle);
	pickle_end_copy(series->pickle);
}
