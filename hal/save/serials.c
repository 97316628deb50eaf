// SPDX-License-Identifier: Apache-2.0
#include "hal/save/serials.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "hal/attribute.h"

#define HEX "[[:xdigit:]][[:xdigit:]]"
#define MAC_LENGTH 17
/* A shorter serial number, such as 0000, would also match parts of addresses and names. */
#define MIN_SERIAL_LENGTH 5

/* A serial number and its placeholder. Placeholders differ, so two devices keep distinct names. */
struct serial {
	char *text, *replacement;
};

struct serials {
	struct serial *all;
	size_t count;
};

static void add_serial(struct serials *serials, const char *text, size_t length, bool is_mac)
{
	size_t number = serials->count + 1;

	FOR_EACH(known, serials->all, serials->count)
		if (strlen(known->text) == length && strncmp(known->text, text, length) == 0)
			return;
	APPEND(serials->all, serials->count) = (struct serial){
		xasprintf("%.*s", (int)length, text),
		is_mac ? xasprintf("00:00:00:00:%02zx:%02zx", number / 256, number % 256)
		       : xasprintf("serial%zu", number),
	};
}

static void collect_mac_addresses(struct serials *serials, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (isxdigit((unsigned char)*at) &&
		    fnmatch(HEX "[:_-]" HEX "[:_-]" HEX "[:_-]" HEX "[:_-]" HEX "[:_-]" HEX "*", at,
			    0) == 0) {
			add_serial(serials, at, MAC_LENGTH, true);
			at += MAC_LENGTH - 1;
		} else if (text_after_prefix(at, "nx") || text_after_prefix(at, "lx")) {
			/* A USB network adapter is named enx or wlx followed by its MAC address. */
			if (strspn(at + 2, "0123456789abcdef") == 12)
				add_serial(serials, at + 2, 12, false);
		}
	}
}

/* These drivers name a battery after the device's serial number, or else its place on the bus. */
static void collect_serial_from_hid_name(struct serials *serials, const char *name)
{
	const char *serial = text_after_prefix(name, "hid-")
				     ?: (text_after_prefix(name, "steam-controller-")
						 ?: text_after_prefix(name, "asus-keyboard-"));
	const char *end = serial ? strstr(serial, "-battery") : NULL;

	if (end && end > serial && fnmatch("????:????:????.*", serial, 0) != 0)
		add_serial(serials, serial, (size_t)(end - serial), false);
}

static void collect_serial_from_attribute(struct serials *serials, char *text)
{
	size_t length = strlen(text_trim(text));

	/* Some firmware puts a word such as "Battery" or "Unknown" in the attribute. */
	if (length >= MIN_SERIAL_LENGTH && strpbrk(text, "123456789"))
		add_serial(serials, text, length, false);
}

/* A power supply's hwmon device has the same name, with underscores for dashes and spaces. */
static int fold_case_and_separators(char c)
{
	return c == '-' || c == ' ' ? '_' : tolower((unsigned char)c);
}

static const struct serial *longest_serial_at(const struct serials *serials, const char *text,
					      const char *at)
{
	const struct serial *longest = NULL;

	FOR_EACH(serial, serials->all, serials->count) {
		size_t i = 0;

		while (serial->text[i] &&
		       fold_case_and_separators(serial->text[i]) == fold_case_and_separators(at[i]))
			i++;
		if (serial->text[i] || (longest && strlen(longest->text) >= i))
			continue;
		/* A short serial number is replaced only within a battery's name. */
		if (i >= MIN_SERIAL_LENGTH ||
		    (at > text && fold_case_and_separators(at[-1]) == '_' &&
		     fold_case_and_separators(at[i]) == '_' &&
		     text_after_prefix(at + i + 1, "battery")))
			longest = serial;
	}
	return longest;
}

static void replace_serials(const struct serials *serials, char **text)
{
	char *result = NULL;
	size_t length = 0, capacity = 0;

	for (const char *at = *text; *at;) {
		const struct serial *serial = longest_serial_at(serials, *text, at);

		if (!serial) {
			PUSH(result, length, capacity) = *at++;
			continue;
		}
		for (const char *c = serial->replacement; *c; c++)
			PUSH(result, length, capacity) = *c;
		at += strlen(serial->text);
	}
	PUSH(result, length, capacity) = '\0';
	free(*text);
	*text = result;
}

/* A number is a measurement, even if it happens to hold a serial number's digits. */
static bool may_contain_serial(const struct saved_entry *entry)
{
	double number;

	return strlen(entry->data) == entry->size &&
	       (S_ISLNK(entry->mode) || attribute_parse_number(entry->data, &number) != 0) &&
	       !text_equal(path_file_name(entry->path), "energy_value");
}

/* A peripheral's model_name is private, as it is often a name that its owner chose. */
static bool is_peripheral_model_name(const struct saved_tree *tree, const struct saved_entry *entry)
{
	const char *name = path_file_name(entry->path);

	if (!text_equal(name, "model_name"))
		return false;

	AUTO_FREE char *scope = xasprintf("%.*sscope", (int)(name - entry->path), entry->path);

	FOR_EACH(other, tree->entries, tree->count)
		if (text_equal(other->path, scope))
			return !text_after_prefix(other->data, "System");
	return false;
}

void saved_tree_remove_serials(struct saved_tree *tree)
{
	struct serials serials = {};

	FOR_EACH(entry, tree->entries, tree->count) {
		const char *name = path_file_name(entry->path);

		if (is_peripheral_model_name(tree, entry))
			entry->data[entry->size = 0] = '\0';
		collect_mac_addresses(&serials, entry->path);
		collect_mac_addresses(&serials, entry->data);
		collect_serial_from_hid_name(&serials, name);
		entry->dropped = S_ISREG(entry->mode) &&
				 (strstr(name, "serial") || text_equal(name, "uevent"));
		if (entry->dropped)
			collect_serial_from_attribute(&serials, entry->data);
	}
	FOR_EACH(entry, tree->entries, tree->count) {
		if (may_contain_serial(entry)) {
			replace_serials(&serials, &entry->data);
			entry->size = strlen(entry->data);
		}
		replace_serials(&serials, &entry->path);
	}
	FOR_EACH(line, tree->unread.all, tree->unread.count)
		replace_serials(&serials, line);
	FOR_EACH(serial, serials.all, serials.count) {
		free(serial->text);
		free(serial->replacement);
	}
	free(serials.all);
}
