// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/power_supply/power_supply_drivers.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

/* Every driver of Linux 6.1 and 6.12 that has current_now or power_now. The first match wins. */
static const struct supply_driver drivers[] = {
	/* USB-C ports. */
	{ "usb/typec/anx7411", "anx7411-source-psy-*", SUPPLY_CONTRACT },
	{ "usb/typec/rt1719", "rt1719-source-psy-*", SUPPLY_CONTRACT },
	{ "usb/typec/tcpm/tcpm", "tcpm-source-psy-*", SUPPLY_CONTRACT },
	/*
	 * Other USB-C port controllers copy this driver's naming, so the pattern matches them too.
	 */
	{ "usb/typec/ucsi/psy", "*-source-psy-*", SUPPLY_CONTRACT },
	{ "power/supply/ucs1002_power", "ucs1002", SUPPLY_OUTPUT },

	/* Chargers. Some of these have the type Battery. */
	{ "power/supply/ab8500_charger", "ab8500_ac", SUPPLY_INPUT },
	{ "power/supply/ab8500_charger", "ab8500_usb", SUPPLY_INPUT },
	{ "power/supply/axp20x_ac_power", "axp20x-ac", SUPPLY_INPUT },
	{ "power/supply/axp20x_usb_power", "axp20x-usb", SUPPLY_INPUT },
	{ "power/supply/bd99954-charger", "bd9995x-charger", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/bq2515x_charger", "bq2515x-battery", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/bq25890_charger", "bq25890-charger*", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/bq25980_charger", "bq25980-battery", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/bq25980_charger", "bq25980-charger", SUPPLY_INPUT },
	{ "power/supply/cpcap-charger", "@cpcap-charger", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/ltc4162-l-charger", "ltc4162-l", SUPPLY_INPUT },
	{ "power/supply/max8925_power", "max8925-battery", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/mp2629_charger", "mp2629_battery", SUPPLY_CHARGE_CURRENT },
	{ "power/supply/mp2629_charger", "mp2629_usb", SUPPLY_INPUT },
	{ "power/supply/qcom_battmgr", "qcom-battmgr-usb", SUPPLY_INPUT },
	{ "power/supply/qcom_battmgr", "qcom-battmgr-wls", SUPPLY_INPUT },
	{ "power/supply/qcom_smbx", "pm660-charger", SUPPLY_INPUT_WHILE_CHARGING },
	{ "power/supply/qcom_smbx", "pmi8998?charger", SUPPLY_INPUT_WHILE_CHARGING },
	{ "power/supply/twl4030_charger", "twl4030_ac", SUPPLY_INPUT_WHILE_CHARGING },
	{ "power/supply/twl4030_charger", "twl4030_usb", SUPPLY_INPUT_WHILE_CHARGING },
	{ "power/supply/twl4030_madc_battery", "twl4030_battery", SUPPLY_CHARGE_CURRENT },

	/* These read a fuel gauge that is a supply of its own. */
	{ "power/supply/ab8500_chargalg", "ab8500_chargalg", SUPPLY_COPY },
	{ "power/supply/charger-manager", "@charger-manager", SUPPLY_COPY },

	/* Batteries. */
	{ "acpi/sbs", "@sbs", SUPPLY_BATTERY, BATTERY_UNSIGNED | BATTERY_PACK, 1000 },
	{ "power/supply/surface_battery", "@surface_battery", SUPPLY_BATTERY,
	  BATTERY_UNSIGNED | BATTERY_PACK, 1000 },
	{ "acpi/battery", "BAT*", SUPPLY_BATTERY, BATTERY_UNSIGNED | BATTERY_PACK, 1000 },
	{ "platform/arm64/acer-aspire1-ec", "aspire-ec-bat", SUPPLY_BATTERY },
	{ "platform/x86/compal-laptop", "compal-laptop", SUPPLY_BATTERY, BATTERY_COARSE_POWER },
	{ "power/supply/88pm860x_battery", "@88pm860x-battery", SUPPLY_BATTERY, BATTERY_MILLIAMPS },
	{ "power/supply/ab8500_fg", "ab8500_fg", SUPPLY_BATTERY },
	{ "power/supply/acer_a500_battery", "ec-battery", SUPPLY_BATTERY },
	{ "power/supply/axp20x_battery", "axp20x-battery", SUPPLY_BATTERY },
	{ "power/supply/axp288_fuel_gauge", "axp288_fuel_gauge", SUPPLY_BATTERY, 0, 60000 },
	{ "power/supply/bq27xxx_battery", "bq27*", SUPPLY_BATTERY },
	{ "power/supply/bq27xxx_battery", "bq[237][48]z*", SUPPLY_BATTERY },
	{ "power/supply/cpcap-battery", "@cpcap_battery", SUPPLY_BATTERY,
	  BATTERY_INVERTED | BATTERY_BAD_COUNTER },
	{ "power/supply/cw2015_battery", "cw2015-battery", SUPPLY_BATTERY,
	  BATTERY_UNSIGNED | BATTERY_ESTIMATED_CURRENT | BATTERY_BAD_COUNTER },
	{ "power/supply/ds2760_battery", "ds2760-battery.*", SUPPLY_BATTERY, 0, 1000 },
	{ "power/supply/ds2780_battery", "ds2780-battery*", SUPPLY_BATTERY },
	{ "power/supply/ds2781_battery", "ds2781-battery*", SUPPLY_BATTERY },
	{ "power/supply/ds2782_battery", "ds278[26]-*", SUPPLY_BATTERY },
	{ "power/supply/generic-adc-battery", "@generic-adc-battery", SUPPLY_BATTERY },
	{ "power/supply/goldfish_battery", "@goldfish-battery", SUPPLY_BATTERY },
	{ "power/supply/ip5xxx_power", "ip5xxx-battery", SUPPLY_BATTERY },
	{ "power/supply/lego_ev3_battery", "lego-ev3-battery", SUPPLY_BATTERY, BATTERY_INVERTED },
	{ "power/supply/lenovo_yoga_c630_battery", "yoga-c630-battery", SUPPLY_BATTERY, 0, 10000 },
	{ "power/supply/ltc2941-battery-gauge", "@LTC2941", SUPPLY_BATTERY },
	{ "power/supply/max17042_battery", "max170xx_battery", SUPPLY_BATTERY },
	{ "power/supply/max1720x_battery", "max1720x", SUPPLY_BATTERY },
	{ "power/supply/max1721x_battery", "max1721x-*", SUPPLY_BATTERY },
	{ "power/supply/mm8013", "mm8013", SUPPLY_BATTERY },
	{ "power/supply/olpc_battery", "olpc_battery", SUPPLY_BATTERY },
	{ "power/supply/qcom_battmgr", "qcom-battmgr-bat", SUPPLY_BATTERY },
	{ "power/supply/rn5t618_power", "rn5t618-battery", SUPPLY_BATTERY },
	{ "power/supply/s3c_adc_battery", "@s3c-adc-battery", SUPPLY_BATTERY },
	{ "power/supply/sbs-battery", "sbs-*", SUPPLY_BATTERY,
	  BATTERY_PACK | BATTERY_ENERGY_READ_WRITES },
	{ "power/supply/sc27xx_fuel_gauge", "sc27xx-fgu", SUPPLY_BATTERY },
	{ "power/supply/test_power", "test_battery", SUPPLY_BATTERY },
	{ "power/supply/ug3105_battery", "ug3105_battery", SUPPLY_BATTERY },
	{ "staging/greybus/power_supply", "@power_supply", SUPPLY_BATTERY },
	{ "staging/nvec/nvec_power", "@nvec-power", SUPPLY_BATTERY },
};

const struct supply_driver *supply_driver_find(const struct device *device)
{
	AUTO_FREE char *link = xasprintf("%s/device/driver", device->path);
	char target[256] = "";
	const char *driver =
		readlink(link, target, sizeof(target) - 1) > 0 ? path_file_name(target) : "";
	/* Firmware chooses an ACPI battery's name, which is usually BAT0 but may be CMB0. */
	const char *name =
		text_after_prefix(device->address ?: "", "PNP0C0A") ? "BAT" : device->chip;

	FOR_EACH(row, drivers, COUNT_OF(drivers))
		if (*row->match == '@' ? text_equal(row->match + 1, driver)
				       : fnmatch(row->match, name, 0) == 0)
			return row;
	return NULL;
}
