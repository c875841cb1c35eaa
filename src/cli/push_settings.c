// SPDX-License-Identifier: GPL-2.0-or-later
/* No message here shows a value, or a line that may hold one. */
#include "cli/push_settings.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define PREFIX "SAMPLETOP_PUSH_"
#define FILE_MAX (64 * KIB)

static const char *const names[PUSH_SETTINGS] = {
	[PUSH_USER] = PREFIX "USER",	   [PUSH_PASSWORD] = PREFIX "PASSWORD",
	[PUSH_TOKEN] = PREFIX "TOKEN",	   [PUSH_TENANT] = PREFIX "TENANT",
	[PUSH_CA_FILE] = PREFIX "CA_FILE",
};

static void setting_replace(char **setting, const char *value)
{
	AUTO_FREE char *copy = mem_strdup(value);
	const char *plain = text_trim(copy);

	free(*setting);
	*setting = *plain ? mem_strdup(plain) : NULL;
}

/* NAME=VALUE, as a shell or systemd would take it. */
static bool settings_take_line(char **settings, char *line)
{
	char *value = line, *name = text_trim(strsep(&value, "="));

	if (*name == '#' || (!*name && !value))
		return true;
	if (!value)
		return false;
	if (text_starts_with(name, "export "))
		name = text_trim(name + strlen("export "));
	value = text_trim(value);

	size_t length = strlen(value);

	if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value) {
		value[length - 1] = '\0';
		value++;
	}
	for (enum push_setting id = 0; id < PUSH_SETTINGS; id++) {
		if (!strcasecmp(name, names[id])) {
			setting_replace(&settings[id], value);
			return true;
		}
	}
	return false;
}

static bool settings_read_file(char **settings, const char *path, struct error *err)
{
	AUTO_FREE char *text = mem_alloc(FILE_MAX + 2, 1);
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, FILE_MAX + 1, file) : 0, number = 1;
	bool ok = (file && !ferror(file)) || error_errno(err, "cannot read %s", path);
	char *rest = text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);

	if (file)
		fclose(file);
	if (ok && (size > FILE_MAX || strlen(text) != size))
		return error_set(err, "%s is not text of at most %s", path,
				 text_size(FILE_MAX).text);
	for (char *line; ok && (line = strsep(&rest, "\n")); number++)
		ok = settings_take_line(settings, line) ||
		     error_set(err,
			       "%s, line %zu: expected " PREFIX
			       "USER, _PASSWORD, _TOKEN, _TENANT or _CA_FILE, then = and a value",
			       path, number);
	return ok;
}

static bool settings_check(char **settings, struct error *err)
{
	for (enum push_setting id = 0; id < PUSH_SETTINGS; id++)
		if (settings[id] && strpbrk(settings[id], "\r\n"))
			return error_set(err, "%s has a line break in it", names[id]);
	if (!settings[PUSH_USER] != !settings[PUSH_PASSWORD])
		return error_set(err, "set both %s and %s, or neither", names[PUSH_USER],
				 names[PUSH_PASSWORD]);
	if (settings[PUSH_USER] && settings[PUSH_TOKEN])
		return error_set(err, "set %s or %s, not both", names[PUSH_USER],
				 names[PUSH_TOKEN]);
	return !settings[PUSH_CA_FILE] || !access(settings[PUSH_CA_FILE], R_OK) ||
	       error_errno(err, "cannot read %s, which %s names", settings[PUSH_CA_FILE],
			   names[PUSH_CA_FILE]);
}

bool push_settings_read(char *settings[PUSH_SETTINGS], const char *path, struct error *err)
{
	bool ok = !path || settings_read_file(settings, path, err);
	/* One kind of credentials in the file also wins over the other kind. */
	const bool is_overruled[PUSH_SETTINGS] = { [PUSH_USER] = settings[PUSH_TOKEN],
						   [PUSH_PASSWORD] = settings[PUSH_TOKEN],
						   [PUSH_TOKEN] = settings[PUSH_USER] };

	for (enum push_setting id = 0; id < PUSH_SETTINGS; id++) {
		const char *value = getenv(names[id]);

		if (value && !settings[id] && !is_overruled[id])
			setting_replace(&settings[id], value);
		unsetenv(names[id]);
	}
	return ok && settings_check(settings, err);
}
