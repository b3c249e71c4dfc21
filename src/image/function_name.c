#include "image/function_name.h"

#include <ctype.h>
#include <limits.h>

#include "base/prefix.h"
#include "image/demangle.h"

enum { VERSION_INDEX_MASK = 0x7fff };

static const char *version_in(const char *symbol)
{
	const char *at = strchr(symbol, '@');
	return at ? at + strspn(at, "@") : NULL;
}

/* Demangling every symbol is slow. Mangling keeps an identifier as it is, unless it is not ASCII,
 * or is an operator or one of a few that have abbreviations. */
static void choose_word(struct function_name *name)
{
	static const char abbreviated[] =
		"std allocator basic_string basic_istream basic_ostream basic_iostream decltype";
	const char *end = name->text + strcspn(name->text, "@(<[{"), *word = end;

	while (word > name->text && (isalnum((uint8_t)word[-1]) || word[-1] == '_'))
		word--;
	bool is_kept = !strstr(name->text, "operator") && !strstr(name->text, "(*") &&
		       (word == name->text || word[-1] == ':' || word[-1] == '.') &&
		       !memmem(abbreviated, strlen(abbreviated), word, end - word);
	name->word = word;
	name->word_length = is_kept ? end - word : 0;
}

struct function_name function_name_of(const char *text)
{
	struct function_name name = { .text = text,
				      .length = strcspn(text, "@"),
				      .version = version_in(text) };
	choose_word(&name);
	return name;
}

void function_name_free(struct function_name *name)
{
	text_free(&name->bare);
	text_free(&name->scratch);
}

/* Only known suffixes count, because Go's main.serve is no copy of main. */
static bool is_suffix_of_copy(const char *rest)
{
	static const char *const numbered[] = {
		".isra.", ".constprop.", ".part.",	  ".lto_priv.", ".clone.",
		".llvm.", ".__uniq.",	 ".specialized.", ".abi",	".",
	};
	/* Clang's name for the IFUNC that chooses among a function's target_clones. */
	if (!strcmp(rest, ".ifunc"))
		return true;
	while (*rest) {
		size_t kind = 0;
		while (kind < COUNT_OF(numbered) && !take_prefix(&rest, numbered[kind]))
			kind++;
		size_t digits = strspn(rest, "0123456789");
		if (kind == COUNT_OF(numbered) || !digits)
			return false;
		rest += digits;
	}
	return true;
}

/* Cuts off such a suffix, if it has one. */
static bool drop_suffix_of_copy(char *symbol)
{
	char *dot = strchr(symbol, '.');
	while (dot && !is_suffix_of_copy(dot))
		dot = strchr(dot + 1, '.');
	if (dot)
		*dot = '\0';
	return dot;
}

static bool is_exactly(const struct function_name *name, const char *symbol)
{
	return !strncmp(symbol, name->text, name->length) && !symbol[name->length];
}

/* Past the group in @brackets that @text starts with, or NULL. An arrow closes none. */
static const char *past_group(const char *text, const char brackets[2])
{
	for (int depth = 0; depth ? *text : *text == brackets[0]; text++) {
		depth += (*text == brackets[0]) - (*text == brackets[1] && text[-1] != '-');
		if (!depth)
			return text + 1;
	}
	return NULL;
}

/* Past "<int>", or Rust's "::<u8>". @name itself if it starts with neither. */
static const char *past_template_arguments(const char *name)
{
	const char *end = past_group(has_prefix(name, "::<") ? name + 2 : name, "<>");
	return end ? end : name;
}

/* An instance of main.max is main.max[go.shape.int], and in Go's backtraces main.max[...]. */
static bool is_go_instance(const struct function_name *name, const char *symbol)
{
	for (const char *given = name->text;; given++, symbol++) {
		if (has_prefix(symbol, "[go.shape.") && past_group(symbol, "[]")) {
			symbol = past_group(symbol, "[]");
			take_prefix(&given, "[...]");
		}
		if (given == name->text + name->length)
			return !*symbol;
		if (*given != *symbol)
			return false;
	}
}

static bool is_spelt_as(const struct function_name *name, const char *demangled)
{
	const char *given = name->text, *end = given + name->length;
	for (char last = 0;; last = *given++, demangled++) {
		while (given < end && *given == ' ')
			given++;
		demangled += strspn(demangled, " ");
		while (*given != '[' && !strncmp(demangled, "[abi:", 5) && strchr(demangled, ']'))
			demangled = strchr(demangled, ']') + 1;
		if (last && *given != '<' && !has_prefix(given, "::<"))
			demangled = past_template_arguments(demangled);
		if (given == end)
			return !*demangled || (last == ')' && !strpbrk(demangled, "(:"));
		if (*given != *demangled)
			return false;
	}
}

static void cut_out(char *text, size_t length)
{
	memmove(text, text + length, strlen(text + length) + 1);
}

/* Drops what a compiler adds to the name in the source: the number of OCaml's List.map_123, the
 * brackets of Rust's <app::Map>::at, and unnamed namespaces. */
static void spell_as_in_source(char *demangled, const char *symbol)
{
	static const char unnamed[] = "(anonymous namespace)::";
	const char *type_end = past_group(demangled, "<>");
	char *stamp = has_prefix(symbol, "caml") ? strrchr(demangled, '_') : NULL;

	if (stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, "0123456789")]) {
		*stamp = '\0';
	} else if (type_end) {
		cut_out(demangled + (type_end - 1 - demangled), 1);
		cut_out(demangled, 1);
	}
	for (char *at = demangled; (at = strstr(at, unnamed));)
		cut_out(at, strlen(unnamed));
}

/* Uses up the demangled name in `scratch`. */
static bool matches_spelling(struct function_name *name, const char *symbol)
{
	if (is_spelt_as(name, text_terminated(&name->scratch)))
		return true;
	if (name->scratch.failed)
		return false;
	spell_as_in_source(name->scratch.bytes, symbol);
	return is_spelt_as(name, name->scratch.bytes);
}

static bool matches_demangled(struct function_name *name, const char *symbol)
{
	/* The demangler would overlook a suffix such as .cold. Rust has dots before its last E. */
	if (symbol[0] == '_' && strchr(symbol, '.') && symbol[strlen(symbol) - 1] != 'E')
		return false;
	struct text *spelling = &name->scratch;
	spelling->size = 0;
	if (!demangle(spelling, symbol))
		return false;
	if (matches_spelling(name, symbol))
		return true;
	bool says_more = strchr(name->text, '(') || strstr(name->text, "::h");
	for (int with_result = 0; with_result < 2 && says_more; with_result++) {
		spelling->size = 0;
		if (demangle_signature(spelling, symbol, with_result) &&
		    matches_spelling(name, symbol))
			return true;
	}
	return false;
}

enum name_match function_name_match(struct function_name *name, const char *symbol,
				    const char *version)
{
	if (!name->length || !memmem(symbol, strlen(symbol), name->word, name->word_length))
		return NAME_DIFFERS;
	version = version ? version : version_in(symbol);
	if (name->version && (!version || strcmp(version, name->version) != 0))
		return NAME_DIFFERS;
	name->bare.size = 0;
	text_bytes(&name->bare, symbol, strcspn(symbol, "@"));
	if (is_exactly(name, text_terminated(&name->bare)))
		return NAME_OF_FUNCTION;
	name->scratch.failed |= name->bare.failed;
	if (name->scratch.failed)
		return NAME_DIFFERS;
	bool is_copy = drop_suffix_of_copy(name->bare.bytes);
	if (!is_exactly(name, name->bare.bytes) && !is_go_instance(name, name->bare.bytes) &&
	    !matches_demangled(name, name->bare.bytes))
		return NAME_DIFFERS;
	return is_copy ? NAME_OF_COPY : NAME_OF_FUNCTION;
}

struct symbol_versions symbol_versions_of(const struct binary *binary)
{
	struct section definitions = binary_section_named(binary, ".gnu.version_d");
	return (struct symbol_versions){
		.elf = binary->elf,
		.indexes = elf_getdata(binary_section_named(binary, ".gnu.version").handle, NULL),
		.definitions = elf_getdata(definitions.handle, NULL),
		.strings = definitions.header.sh_link,
	};
}

const char *symbol_version(const struct symbol_versions *versions, size_t index)
{
	GElf_Versym wanted;
	GElf_Verdef definition;
	GElf_Verdaux name;
	if (!gelf_getversym(versions->indexes, index, &wanted))
		return NULL;
	for (uint64_t at = 0;
	     at < INT_MAX && gelf_getverdef(versions->definitions, at, &definition);
	     at += definition.vd_next) {
		if (definition.vd_ndx == (wanted & VERSION_INDEX_MASK) &&
		    gelf_getverdaux(versions->definitions, at + definition.vd_aux, &name))
			return elf_strptr(versions->elf, versions->strings, name.vda_name);
		if (!definition.vd_next)
			break;
	}
	return NULL;
}
