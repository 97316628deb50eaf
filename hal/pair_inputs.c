// SPDX-License-Identifier: Apache-2.0
#include "hal/pair_inputs.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

void pair_inputs_close(struct pair_inputs *inputs)
{
	FOR_EACH(input, inputs->all, inputs->count) {
		controls_free(input->controls);
		input->controls = NULL;
	}
}

void pair_inputs_done(struct pair_inputs *inputs)
{
	pair_inputs_close(inputs);
	pool_done(&inputs->pool);
	free(inputs->all);
	*inputs = (struct pair_inputs){};
}

/* Identical chips that have no address can only be distinguished by their order. */
static char *make_unique_input_name(const struct pair_inputs *inputs,
				    const struct pair_input *input)
{
	const char *address = input->address ?: "";
	size_t twins = 0;

	FOR_EACH(other, inputs->all, inputs->count)
		twins += text_equal(other->id, input->id) && text_equal(other->chip, input->chip) &&
			 text_equal(other->address ?: "", address);

	AUTO_FREE char *ordinal = twins ? xasprintf("#%zu", twins + 1) : NULL;

	return xasprintf("%s%s%s.%s%s", input->chip, *address ? "@" : "", address, input->id,
			 ordinal ?: "");
}

void pair_inputs_add(struct pair_inputs *inputs, const struct device *device,
		     const struct pair_input *input)
{
	struct pair_input copy = *input;
	const char **texts[] = { &copy.id,	&copy.label, &copy.chip,
				 &copy.address, &copy.path,  &copy.bus };

	/* Identify a power supply by its name, which is unique and survives ACPI renumbering. */
	copy.chip = input->is_supply ? path_file_name(device->path) : device->chip;
	copy.address = input->is_supply ? NULL : device->address;
	copy.path = device->path;
	copy.bus = device->bus;
	copy.controls = device->new_controls(device);
	copy.is_remote = !copy.controls->folder;
	/*
	 * Check for suspend only in hwmon, so as not to wake a GPU. IIO devices normally suspend
	 * between reads.
	 */
	if (!copy.is_remote && text_after_prefix(path_file_name(device->path), "hwmon"))
		copy.runtime_status = "device/power/runtime_status";
	copy.name = pool_take(&inputs->pool, make_unique_input_name(inputs, &copy));
	copy.term = term_copy(&input->term, &inputs->pool);
	FOR_EACH(text, texts, COUNT_OF(texts))
		**text = pool_strdup(&inputs->pool, **text);
	APPEND(inputs->all, inputs->count) = copy;
}

void pair_inputs_mark_unpaired(struct pair_inputs *inputs, const struct device *device,
			       const char *id, const char *skipped_as)
{
	FOR_EACH(input, inputs->all, inputs->count)
		if (text_equal(input->id, id) && text_equal(input->path, device->path))
			input->skipped_as = pool_strdup(&inputs->pool, skipped_as);
}

static bool equals_joined_parts(const char *name, const char *first, char separator,
				const char *second)
{
	size_t length = first ? strlen(first) : 0;

	return first && second && strncasecmp(name, first, length) == 0 &&
	       name[length] == separator && strcasecmp(name + length + 1, second) == 0;
}

bool pair_input_matches(const struct pair_input *input, const char *name)
{
	return strcasecmp(name, input->name) == 0 ||
	       equals_joined_parts(name, input->chip, '.', input->id) ||
	       (input->label && strcasecmp(name, input->label) == 0) ||
	       equals_joined_parts(name, input->label, '@', input->address);
}
