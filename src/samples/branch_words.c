#include "samples/branch_words.h"

/* One letter for each bit of a sample's flags, lowest first. */
static const char flag_letters[] = "bcrosyiABExghDt";

static const char *flags_name(const char *letters)
{
	static const char *const names[][2] = {
		{ "bo", "jcc" },      { "bc", "call" },	    { "br", "return" },
		{ "b", "jmp" },	      { "bB", "tr strt" },  { "bE", "tr end" },
		{ "bcs", "syscall" }, { "brs", "sysret" },  { "bci", "int" },
		{ "bri", "iret" },    { "by", "async" },    { "bcyi", "hw int" },
		{ "bA", "tx abrt" },  { "bcg", "vmentry" }, { "bch", "vmexit" },
	};
	for (size_t at = 0; at < COUNT_OF(names); at++) {
		if (strcmp(names[at][0], letters) == 0)
			return names[at][1];
	}
	return NULL;
}

struct letters {
	char text[sizeof(flag_letters)];
};

static struct letters spell(uint32_t flags)
{
	struct letters letters = { .text = "" };
	for (size_t bit = 0, length = 0; flag_letters[bit]; bit++) {
		if (flags >> bit & 1)
			letters.text[length++] = flag_letters[bit];
	}
	return letters;
}

static uint32_t flags_of(const char *letters)
{
	uint32_t flags = 0;
	for (; *letters; letters++)
		flags |= 1U << (strchr(flag_letters, *letters) - flag_letters);
	return flags;
}

/* False if the flags have no name. */
static bool print_flags_name(uint32_t flags, struct text *text)
{
	static const char *const prefixes[][2] = { { "", "" },
						   { "B", "tr strt " },
						   { "E", "tr end  " } };
	for (size_t at = 0; at < COUNT_OF(prefixes); at++) {
		const char *name = flags_name(spell(flags & ~flags_of(prefixes[at][0])).text);
		if (name) {
			text_string(text, prefixes[at][1]);
			text_string(text, name);
			return true;
		}
	}
	return false;
}

void branch_flags_letters(uint32_t flags, struct text *text)
{
	text_string(text, spell(flags).text);
}

void branch_flags_name(uint32_t flags, struct text *text)
{
	if (!print_flags_name(flags, text))
		text_string(text, spell(flags).text);
}

enum { FLAGS_WIDTH = 21 };

static void print_flags(uint32_t flags, struct text *text)
{
	size_t start = text->size;
	uint32_t state = flags & BRANCH_STATE_FLAGS;

	if (!print_flags_name(flags & ~state, text)) {
		text_string(text, spell(flags).text);
	} else if (state) {
		text_pad(text, start, -15);
		size_t bracket = text->size;
		text_char(text, '(');
		text_string(text, spell(state).text);
		text_char(text, ')');
		text_pad(text, bracket, 6);
	}
}

/* The brackets for the state are empty in perf 7.2, and placed by the length of what it printed
 * last. */
static void print_flags_with_outcome(uint32_t flags, struct text *text)
{
	static const char *const outcomes[] = { "", "/miss/", "/not_taken/", "/miss,not_taken/" };
	const uint32_t apart = BRANCH_STATE_FLAGS | BRANCH_TRACE_BEGIN | BRANCH_TRACE_END;
	const char *name = flags_name(spell(flags & ~apart).text);
	const char *outcome = outcomes[flags / BRANCH_MISSED % COUNT_OF(outcomes)];
	size_t start = text->size;

	text_string(text, flags & BRANCH_TRACE_BEGIN ? "tr strt "
			  : flags & BRANCH_TRACE_END ? "tr end  "
						     : "");
	size_t last_length = *outcome ? 1 : name ? strlen(name) : text->size - start;
	text_string(text, name ? name : "");
	text_string(text, outcome);
	if (flags & BRANCH_STATE_FLAGS) {
		bool fits = text->size - start + strlen("()") < FLAGS_WIDTH;
		text_printf(text, "%*s", fits ? FLAGS_WIDTH - (int)last_length : 3, "()");
	}
	if (text->size == start)
		text_string(text, spell(flags).text);
}

void branch_flags_column(uint32_t flags, perf_changes changes, struct text *text)
{
	text_string(text, "  ");
	size_t start = text->size;
	(changes & CHANGE_FLAGS ? print_flags_with_outcome : print_flags)(flags, text);
	text_pad(text, start, -FLAGS_WIDTH);
	text_char(text, ' ');
}

const char *branch_speculation_name(const struct perf_branch *branch)
{
	static const char *const names[] = { "-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
					     "SPEC_CORRECT_PATH" };
	return names[branch->speculation];
}

const char *branch_type_name(const struct perf_branch *branch)
{
	enum { EXTENDED = 15 };
	static const char *const types[EXTENDED] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const char *const extended_types[] = {
		"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
		"ARCH_2",     "ARCH_3",	    "ARCH_4",	  "ARCH_5",
	};
	if (branch->type != EXTENDED)
		return types[branch->type];
	return branch->new_type < COUNT_OF(extended_types) ? extended_types[branch->new_type] : "";
}
