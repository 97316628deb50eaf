// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/named_meter.h"

#include "base/text.h"

#define YES_WORDS "yes on true 1"

static const struct meter_option *find_option(const struct named_meter *named, const char *key)
{
	FOR_EACH(option, named->options, named->option_count)
		if (text_equal(option->key->key, key))
			return option;
	return NULL;
}

const char *named_meter_text(const struct named_meter *named, const char *key)
{
	const struct meter_option *option = find_option(named, key);

	return option ? option->text : NULL;
}

double named_meter_amount(const struct named_meter *named, const char *key)
{
	const struct meter_option *option = find_option(named, key);

	return option ? amount_parse(option->text, option->key->quantity) : NAN;
}

bool named_meter_switch(const struct named_meter *named, const char *key, bool by_default)
{
	const char *text = named_meter_text(named, key);

	return text ? text_is_one_of(text, YES_WORDS) : by_default;
}

const char *named_meter_check_switch(const char *key, const char *text)
{
	return text_is_one_of(text, YES_WORDS " no off false 0") ? NULL : "write yes or no";
}

void *named_meter_new(const struct named_meter *named, size_t size, const struct meter_ops *ops,
		      const char *chip)
{
	AUTO_FREE char *path = named_meter_path(named), *key = named_meter_key(named);
	struct device device = { .chip = chip, .path = path, .bus = key };

	/* The address becomes part of a rail's name, and a command may hold a password. */
	device.address = named->kind->takes_whole_line ? NULL : named->target;
	return meter_new(size, ops, named->kind->name, &device);
}

struct named_meter named_meter_copy(const struct named_meter *named)
{
	struct named_meter copy = { named->kind, xstrdup(named->target), xstrdup(named->name) };

	FOR_EACH(option, named->options, named->option_count)
		APPEND(copy.options, copy.option_count) =
			(struct meter_option){ option->key, xstrdup(option->text) };
	return copy;
}

void named_meter_done(struct named_meter *named)
{
	FOR_EACH(option, named->options, named->option_count)
		free(option->text);
	free(named->options);
	free(named->target);
	free(named->name);
}

char *named_meter_path(const struct named_meter *named)
{
	return xasprintf("%s:%s", named->kind->name, named->target);
}

char *named_meter_key(const struct named_meter *named)
{
	AUTO_FREE char *path = named_meter_path(named);

	return xasprintf(NAMED_KEY_PREFIX "%s", named->name ?: path);
}

char *named_meter_id(const struct named_meter *named)
{
	char *id = named_meter_path(named);

	text_append(&id, "\n", "%s", named->name ?: "");
	FOR_EACH(option, named->options, named->option_count)
		text_append(&id, "\n", "%s=%s", option->key->key, option->text);
	return id;
}

static void name_rail(struct meter *meter, struct channel *channel, const char *name)
{
	if (meter->channel_count > 1) {
		channel->label = pool_take(&meter->pool, xasprintf("%s.%s", name, channel->id));
		return;
	}
	/* It stays the same rail, with the same name, if a reload chooses another channel. */
	channel->id = "";
	channel->label = meter_strdup(meter, name);
}

struct meter *named_meter_open(const struct named_meter *named, char **problem)
{
	struct meter *meter = named->kind->open(named, problem);

	if (!meter)
		return NULL;
	meter->key = pool_take(&meter->pool, named_meter_key(named));
	meter->named_id = pool_take(&meter->pool, named_meter_id(named));
	FOR_EACH(channel, meter->channels, meter->channel_count) {
		if (named->name)
			name_rail(meter, channel, named->name);
		/* Only the user knows how it is wired: it may feed what another meter measures. */
		channel->may_overlap = true;
	}
	return meter;
}
