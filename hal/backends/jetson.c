// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/jetson.h"

#include "base/text.h"
#include "hal/pattern.h"

#define INPUT "jetson/input"
#define CARRIER "jetson/carrier"
#define SYSTEM_5V "jetson/5v"

/* The rail hierarchy by label, from arch/arm64/boot/dts/nvidia. The first match applies. */
static const struct {
	const char *labels, *role, *within;
} rails[] = {
	{ "@(VDD_IN|POM_5V_IN)", INPUT },
	/* The carrier board of a TX1 or TX2 has its own input, separate from the module's. */
	{ "VDD_MUX", CARRIER },
	{ "VDD_@(5V*_IO_SYS|3V3_SYS*|3V3_IO*|1V8_IO|M2_IN)", NULL, CARRIER },
	/* AGX Orin measures no input, but feeds its memory from the 5 V rail. */
	{ "VIN_SYS_5V0", SYSTEM_5V, INPUT },
	{ "VDDQ_VDD2_1V8AO", NULL, SYSTEM_5V },
	{ "@(POM_5V_*|VDD_@(SYS_*|CPU*|GPU*|SOC|*WIFI|*DDR))", NULL, INPUT },
};

/* AGX Thor measures its input with an ina238, which need not have a label. */
static bool is_agx_thor(const struct inventory *inventory)
{
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count)
			if (text_equal(channel->label, "VDD_CPU_SOC_MSS"))
				return true;
	return false;
}

static void set_role_and_parent_by_label(struct channel *channel)
{
	FOR_EACH(rail, rails, channel->label ? COUNT_OF(rails) : 0) {
		if (pattern_matches(rail->labels, channel->label)) {
			channel->role = rail->role;
			channel->within = rail->within;
			return;
		}
	}
}

void jetson_link_rails(struct inventory *inventory)
{
	bool thor = is_agx_thor(inventory);

	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count) {
			if (text_after_prefix((*meter)->chip, "ina3221"))
				set_role_and_parent_by_label(channel);
			else if (text_equal((*meter)->chip, "ina238") &&
				 (channel->label ? text_equal(channel->label, "VIN") : thor))
				channel->role = INPUT;
		}
	}

	const struct meter *module = inventory_find_role(inventory, INPUT);

	/* Other rails on the input's chip become its children. Those elsewhere may overlap it. */
	FOR_EACH(meter, inventory->meters, module ? inventory->meter_count : 0) {
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count) {
			if (!text_after_prefix((*meter)->chip, "ina3221") || channel->role ||
			    channel->within)
				continue;
			channel->within = *meter == module ? INPUT : NULL;
			channel->may_overlap = *meter != module;
		}
	}
}
