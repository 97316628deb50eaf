// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/sensor.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

void sensors_add(struct sensors *sensors, const struct sensor *sensor)
{
	APPEND(sensors->all, sensors->count) = *sensor;
	sensors->count_of[sensor->quantity]++;
}

/* Returns the label's length without the quantity: that of "Fan 1" for "Fan 1 current". */
static size_t label_length_without_quantity(const struct sensor *sensor)
{
	static const char *const words[QUANTITY_COUNT] = { "energy", "power", "voltage",
							   "current" };
	size_t length = strlen(sensor->label), word = strlen(words[sensor->quantity]);

	if (length < word ||
	    strcasecmp(sensor->label + length - word, words[sensor->quantity]) != 0)
		return length;
	return length - word - (length > word && strchr(" _", sensor->label[length - word - 1]));
}

static bool labels_equal_without_quantity(const struct sensor *a, const struct sensor *b)
{
	size_t length = label_length_without_quantity(a);

	return text_equal(a->label, b->label) || (length == label_length_without_quantity(b) &&
						  strncmp(a->label, b->label, length) == 0);
}

bool sensors_pairing_is_guess(const struct sensor *a, const struct sensor *b)
{
	return !a->rule && !(a->label && b->label);
}

static bool are_on_same_rail(const struct sensors *sensors, const struct sensor *a,
			     const struct sensor *b)
{
	bool alone = sensors->count_of[a->quantity] == 1 && sensors->count_of[b->quantity] == 1;

	if (a->rule || b->rule)
		return a->rule == b->rule && text_equal(a->key, b->key);
	if (!sensors_pairing_is_guess(a, b))
		return labels_equal_without_quantity(a, b);
	if (!sensors->numbered_by_channel)
		return alone;
	if (a->differential || b->differential)
		return false;
	if (sensors->unrelated_voltages && (a->quantity == VOLTAGE || b->quantity == VOLTAGE))
		return false;
	return a->index == b->index || (alone && (a->index == NO_INDEX || b->index == NO_INDEX));
}

static const struct sensor *find_unique_on_same_rail(const struct sensors *sensors,
						     const struct sensor *sensor,
						     enum quantity quantity)
{
	const struct sensor *found = NULL;

	FOR_EACH(other, sensors->all, sensors->count) {
		if (other->quantity != quantity || !are_on_same_rail(sensors, sensor, other))
			continue;
		if (found)
			return NULL;
		found = other;
	}
	return found;
}

const struct sensor *sensors_find_on_same_rail(const struct sensors *sensors,
					       const struct sensor *sensor, enum quantity quantity)
{
	const struct sensor *partner =
		sensor ? find_unique_on_same_rail(sensors, sensor, quantity) : NULL;

	return partner && find_unique_on_same_rail(sensors, partner, sensor->quantity) ? partner
										       : NULL;
}
