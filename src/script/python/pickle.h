/* Writes Python's objects in protocol 4 of its module pickle, which builds them faster than calls
 * into the interpreter would. One reader takes all of a writer's pickles in order, so what is
 * remembered in one can be recalled in any later one. A failure shows in `bytes.failed`. */
#ifndef SCRIPT_PYTHON_PICKLE_H
#define SCRIPT_PYTHON_PICKLE_H

#include "base/name_pool.h"
#include "base/text.h"

/* All zero is a new one. */
struct pickle {
	struct text bytes;
	struct table memo;
	struct table series; /* by the same keys: the last values of each */
	struct arena last_values;
	struct name_pool words;
	struct text escaped;
};

/* The objects of a tuple, a list or a dictionary come between a start and an end. */
enum pickle_opcode {
	PICKLE_MARK = '(',
	PICKLE_TUPLE = 't',
	PICKLE_EMPTY_LIST = ']',
	PICKLE_APPENDS = 'e',
	PICKLE_EMPTY_DICT = '}',
	PICKLE_SETITEM = 's',
	PICKLE_SETITEMS = 'u',
	PICKLE_NONE = 'N',
	PICKLE_TRUE = 0x88,
	PICKLE_FALSE = 0x89,
};

static inline void pickle_opcode(struct pickle *pickle, unsigned opcode)
{
	text_char(&pickle->bytes, (char)opcode);
}

static inline void pickle_none(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_NONE);
}

static inline void pickle_bool(struct pickle *pickle, bool value)
{
	pickle_opcode(pickle, value ? PICKLE_TRUE : PICKLE_FALSE);
}

static inline void pickle_start_tuple(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_MARK);
}

static inline void pickle_end_tuple(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_TUPLE);
}

static inline void pickle_start_list(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_EMPTY_LIST);
	pickle_opcode(pickle, PICKLE_MARK);
}

static inline void pickle_end_list(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_APPENDS);
}

/* Keys and values take turns in it. */
static inline void pickle_start_dict(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_EMPTY_DICT);
	pickle_opcode(pickle, PICKLE_MARK);
}

static inline void pickle_end_dict(struct pickle *pickle)
{
	pickle_opcode(pickle, PICKLE_SETITEMS);
}

/* A pickle holds one object. The first empties `bytes`. */
void pickle_start(struct pickle *pickle);
void pickle_end(struct pickle *pickle);
void pickle_free(struct pickle *pickle);

void pickle_signed(struct pickle *pickle, int64_t value);
void pickle_unsigned(struct pickle *pickle, uint64_t value);
void pickle_bytes(struct pickle *pickle, const void *bytes, size_t size);
void pickle_bytearray(struct pickle *pickle, const void *bytes, size_t size);
/* @text is valid UTF-8. */
void pickle_string(struct pickle *pickle, const char *text, size_t size);
/* Any bytes, escaped as by text_name(). */
void pickle_escaped(struct pickle *pickle, const char *text);

/* The rest are for objects that come again and again. Each is made once, and then shared. */

/* Writes the object that was remembered under these keys. False if there is none. @key is the
 * address of something that outlives the writer. */
bool pickle_recall(struct pickle *pickle, const void *key, uint64_t subkey);
/* Remembers the object that was just written, which nothing may change later. */
void pickle_remember(struct pickle *pickle, const void *key, uint64_t subkey);

/* As pickle_escaped(). @name outlives the writer and never changes. */
void pickle_name(struct pickle *pickle, const char *name);
/* A copy of @word that is fit for that. */
const char *pickle_keep_word(struct pickle *pickle, const char *word);
/* What a module has under @name, which outlives the writer. */
void pickle_global(struct pickle *pickle, const char *module, const char *name);

/* Gives a shallow copy of the dictionary that is written or recalled between these two. That is
 * several times as fast as filling a new one. */
void pickle_start_copy(struct pickle *pickle);
void pickle_end_copy(struct pickle *pickle);

/* One of a series of dictionaries that have the same keys in the same order. The reader keeps a
 * dictionary for the series and copies it, so only the values that have changed are written. */
struct pickle_series {
	struct pickle *pickle;
	uint64_t *last; /* for the next key; NULL after a failure */
	bool is_first;
};

enum { MOST_SERIES_KEYS = 40 };

/* @key and @subkey stand for the series, as for pickle_recall(). */
struct pickle_series pickle_start_series(struct pickle *pickle, const void *key, uint64_t subkey);
void pickle_end_series(struct pickle_series *series);

/* Goes on to the key @name. If that has a new @identity, which is any number that tells its values
 * apart, it writes the key, and the caller then writes the value. One that a script could change
 * is always written, with pickle_name() for its key. */
static inline bool pickle_series_changes(struct pickle_series *series, const char *name,
					 uint64_t identity)
{
	if (!series->last)
		return false;
	bool changes = series->is_first || *series->last != identity;
	*series->last++ = identity;
	if (changes)
		pickle_name(series->pickle, name);
	return changes;
}

#endif
