// SPDX-License-Identifier: Apache-2.0
/* A Jetson's meters do not say that one rail feeds the others. Its labels do. */
#include "base/text.h"
#include "hal/backends.h"

#define INPUT_ROLE "jetson/input"
#define SYSTEM_5V_ROLE "jetson/5v"

static bool is_ina3221(const struct meter *meter)
{
	return text_after(meter->chip, "ina3221");
}

/* AGX Thor measures its input with an ina238, which need not have a label. */
static bool is_thor(const struct inventory *inventory)
{
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count)
			if (text_equal(channel->label, "VDD_CPU_SOC_MSS"))
				return true;
	return false;
}

static bool is_input(const struct meter *meter, const struct channel *channel, bool thor)
{
	if (text_equal(meter->chip, "ina238"))
		return channel->label ? text_equal(channel->label, "VIN") : thor;
	return is_ina3221(meter) &&
	       (text_equal(channel->label, "VDD_IN") || text_equal(channel->label, "POM_5V_IN"));
}

/* AGX Orin measures no input, but feeds its memory from the 5 V rail. */
static void link_part(struct channel *channel)
{
	bool memory = text_equal(channel->label, "VDDQ_VDD2_1V8AO");

	channel->within = memory ? SYSTEM_5V_ROLE : INPUT_ROLE;
	if (text_equal(channel->label, "VIN_SYS_5V0"))
		channel->role = SYSTEM_5V_ROLE;
}

void jetson_link_rails(struct inventory *inventory)
{
	bool thor = is_thor(inventory);

	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count) {
			if (is_input(*meter, channel, thor))
				channel->role = INPUT_ROLE;
			else if (is_ina3221(*meter))
				link_part(channel);
		}
	}
}
