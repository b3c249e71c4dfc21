#include "record/settings.h"

#include <errno.h>
#include <stdio.h>

#include "base/prefix.h"

struct setting setting_read(struct path path)
{
	struct setting setting = { .text = "" };
	FILE *file = fopen(path.text, "re");
	if (!file)
		return setting;
	if (!fgets(setting.text, sizeof(setting.text), file))
		setting.text[0] = '\0';
	fclose(file);
	setting.text[strcspn(setting.text, "\r\n")] = '\0';
	return setting;
}

struct setting setting_find(struct path path, const char *key)
{
	struct setting setting = { .text = "" };
	FILE *file = fopen(path.text, "re");
	if (!file)
		return setting;
	AUTO_FREE char *line = NULL;
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		if (!has_prefix(line, key))
			continue;
		const char *value = line + strlen(key);
		value += strspn(value, " \t");
		if (*value++ != ':')
			continue;
		value += strspn(value, " \t");
		snprintf(setting.text, sizeof(setting.text), "%.*s", (int)strcspn(value, "\n"),
			 value);
		break;
	}
	fclose(file);
	return setting;
}

uint64_t setting_number(struct setting setting, int base, uint64_t otherwise)
{
	char *end;
	uint64_t number = strtoull(setting.text, &end, base);
	return end == setting.text ? otherwise : number;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int listing_read(const char *folder, struct hind_error *err, struct listing *out)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, versionsort);
	if (count < 0 && (errno == ENOMEM || errno == EMFILE))
		return fail_errno(err, "cannot list %s", folder);
	*out = count < 0 ? (struct listing){ 0 }
			 : (struct listing){ .entries = entries, .count = count };
	return 0;
}

void listing_free(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}
