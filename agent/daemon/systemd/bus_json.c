// SPDX-License-Identifier: Apache-2.0
// NOLINTBEGIN(misc-no-recursion): D-Bus limits how deep a message goes
#include "agent/daemon/systemd/bus_json.h"

#include <errno.h>
#include <stdbool.h>

#include "base/text.h"

static const char *dbus_signature_of(const json_t *value)
{
	static const char *const signatures[] = {
		[JSON_OBJECT] = "a{sv}", [JSON_ARRAY] = "aa{sv}", [JSON_STRING] = "s",
		[JSON_INTEGER] = "x",	 [JSON_REAL] = "d",	  [JSON_TRUE] = "b",
		[JSON_FALSE] = "b",	 [JSON_NULL] = "",
	};

	return signatures[json_typeof(value)];
}

/* sd-bus refuses Unicode's noncharacters, which a label may hold. */
static int append_string(sd_bus_message *message, const char *text)
{
	int result = sd_bus_message_append(message, "s", text);
	AUTO_FREE char *escaped = result == -EINVAL ? text_for_terminal(text) : NULL;

	return escaped ? sd_bus_message_append(message, "s", escaped) : result;
}

static int append_dict_entry(sd_bus_message *message, const char *key, json_t *value)
{
	if (sd_bus_message_open_container(message, 'e', "sv") < 0 ||
	    append_string(message, key) < 0 ||
	    sd_bus_message_open_container(message, 'v', dbus_signature_of(value)) < 0 ||
	    bus_json_append(message, value) < 0 || sd_bus_message_close_container(message) < 0)
		return -EINVAL;
	return sd_bus_message_close_container(message);
}

static int append_array_or_object(sd_bus_message *message, json_t *container)
{
	int result = sd_bus_message_open_container(message, 'a', dbus_signature_of(container) + 1);

	for (size_t i = 0; i < json_array_size(container) && result >= 0; i++)
		result = bus_json_append(message, json_array_get(container, i));
	for (void *at = json_object_iter(container); at && result >= 0;
	     at = json_object_iter_next(container, at))
		result = append_dict_entry(message, json_object_iter_key(at),
					   json_object_iter_value(at));
	return result < 0 ? result : sd_bus_message_close_container(message);
}

int bus_json_append(sd_bus_message *message, json_t *value)
{
	switch (*dbus_signature_of(value)) {
	case 's':
		return append_string(message, json_string_value(value));
	case 'x':
		return sd_bus_message_append(message, "x", (int64_t)json_integer_value(value));
	case 'd':
		return sd_bus_message_append(message, "d", json_real_value(value));
	case 'b':
		return sd_bus_message_append(message, "b", json_is_true(value));
	default:
		return append_array_or_object(message, value);
	}
}

static bool read_dict_entry(sd_bus_message *message, json_t *object)
{
	const char *key;

	return sd_bus_message_enter_container(message, 'e', "sv") > 0 &&
	       sd_bus_message_read(message, "s", &key) > 0 &&
	       json_object_set_new(object, key, bus_json_read(message)) == 0 &&
	       sd_bus_message_exit_container(message) > 0;
}

static json_t *read_array_or_object(sd_bus_message *message, bool is_object)
{
	json_t *container = is_object ? json_object() : json_array();

	while (sd_bus_message_at_end(message, false) == 0) {
		if (is_object ? !read_dict_entry(message, container)
			      : json_array_append_new(container, bus_json_read(message)) < 0) {
			json_decref(container);
			return NULL;
		}
	}
	return container;
}

json_t *bus_json_read(sd_bus_message *message)
{
	union {
		const char *text;
		int64_t integer;
		double real;
		int flag;
	} basic;
	const char *contents;
	char type;

	if (sd_bus_message_peek_type(message, &type, &contents) <= 0)
		return NULL;
	if (type == 'v' || type == 'a') {
		bool is_object = *contents == '{';

		if (sd_bus_message_enter_container(message, type, contents) <= 0)
			return NULL;

		json_t *value = type == 'v' ? bus_json_read(message)
					    : read_array_or_object(message, is_object);

		sd_bus_message_exit_container(message);
		return value;
	}
	if (sd_bus_message_read_basic(message, type, &basic) <= 0)
		return NULL;
	switch (type) {
	case 's':
		return json_string(basic.text);
	case 'x':
		return json_integer(basic.integer);
	case 'd':
		return json_real(basic.real);
	default:
		return type == 'b' ? json_boolean(basic.flag) : NULL;
	}
}
// NOLINTEND(misc-no-recursion)
