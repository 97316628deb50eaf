// SPDX-License-Identifier: Apache-2.0
/*
 * Every hwmon and IIO driver with a power, energy or current attribute. driver.h explains the
 * columns, and tests/tools/check-drivers lists the drivers of a kernel that have no row.
 */
#include "hal/backends/driver_table.h"

// clang-format off

#define RULES(...) .rules = (const struct rule[]){ __VA_ARGS__, {} }
#define NO_RAIL(reason) .use = USE_NONE, .measures = (reason)
#define UNPAIRED(reason) .use = USE_UNPAIRED, .measures = (reason)
#define DUPLICATE .use = USE_DUPLICATE

#define SHUNT "the rail through its shunt"
#define FIXED_SHUNT SHUNT ", whose value the driver assumes"
#define FIRMWARE "a sensor of the firmware's, which lists totals beside their parts"
#define ANY_PIN "its voltage pins may be wired to anything"
#define CHARGER_ADC "a charger's ADC, whose voltages and currents are at different points"
#define PACKAGE "rapl/package-$"
#define OUTPUT_ONLY NO_RAIL("it drives a current, and measures none")

/*
 * The PMBus core labels a sensor v, i or p, then "in", "in2", "out1", or one phase, "out1.0". An
 * output's parent is the input with the same number, or else the chip's only input.
 */
static const struct rule pmbus_rules[] = {
	{ .labels = "iin#.*", UNPAIRED("@ is one phase of iin$") },
	{ .labels = "iout#.*", UNPAIRED("@ is one phase of iout$") },
	{ .labels = "pin#.*", "one phase of pin$", .within = "in$" },
	{ .labels = "pout#.*", "one phase of pout$", .within = "out$" },
	{ .labels = "vin#|iin#|pin#", "the input", "in$", .flags = MAYBE_MAINS },
	{ .labels = "vout#|iout#|pout#", "output $", "out$", "in$|in|in1" },
	{},
};

/* Regulators, converters and hot-swap controllers feed rails that other meters see too. */
#define PMBUS_REGULATOR SCOPE_BOARD, .flags = MAY_OVERLAP, .rules = pmbus_rules
#define PMBUS_SUPPLY SCOPE_SUPPLY, .flags = MAY_OVERLAP, .rules = pmbus_rules
#define PMBUS_UNKNOWN SCOPE_UNKNOWN, .flags = MAY_OVERLAP, .rules = pmbus_rules

/* Uses in1, the bus voltage, because in0 is the voltage across the shunt. */
static const struct rule ina2xx_rules[] = { { "in1|curr1|power1|energy1" }, {} };

static const struct rule amd_energy_rules[] = {
	{ .labels = "Esocket#", "CPU socket $", PACKAGE },
	{ .labels = "Ecore#", "one CPU core", .within = PACKAGE, .flags = KEY_IS_CORE },
	{},
};

/* power2, where it exists, is the same rail over a shorter window. */
static const struct rule gpu_rules[] = { { "power1" }, { "power*", DUPLICATE }, {} };

static const struct rule intel_gpu_rules[] = {
	{ .labels = "pkg", "the GPU's package", .within = "card" },
	{ "energy1", .measures = "the whole card", "card" },
	{ "energy*", .measures = "a part of the card", .within = "card" },
	{},
};

static const struct rule sfp_rules[] = {
	{ "power*", NO_RAIL("the power of the light in the fibre, not a load") },
	{ "curr*", NO_RAIL("the laser's bias current, not the module's supply") },
	{ "in*" },
	{},
};

static const struct rule sfc_rules[] = {
	{ "power*", .measures = "the whole network card" },
	{ "curr*", UNPAIRED("a rail inside the network card") },
	{},
};

const struct driver hwmon_drivers[] = {
	/* Copies of other devices. iio_hwmon can have any name, so its row must come first. */
	{ "hwmon/iio_hwmon", "iio_hwmon*", .bound = "iio_hwmon",
	  NO_RAIL("it mirrors an IIO device, which is read directly") },
	/* iiod hides sysfs links, so match these copies by name. They would read a steady 100 W. */
	{ "power/supply/power_supply_hwmon", "*_source_psy*", NO_RAIL(MIRRORS_SUPPLY) },

	/* Shunt monitors and hot-swap controllers */
	{ "hwmon/adm1177", "adm1177", SCOPE_BOARD, .measures = SHUNT, RULES({ "in0|curr1" }) },
	{ "hwmon/ina209", "ina209", SCOPE_BOARD, .flags = SIGN_FROM_CURRENT, SHUNT, ina2xx_rules },
	{ "hwmon/ina2xx", "ina219|ina22[06]|ina23[014]|ina260|sy24655", SCOPE_BOARD,
	  .flags = SIGN_FROM_CURRENT, SHUNT, ina2xx_rules },
	/* The driver makes these average 16 rounds of three conversions, each of 1052 us. */
	{ "hwmon/ina238", "ina23[78]", SCOPE_BOARD, .flags = SIGN_FROM_CURRENT, SHUNT, ina2xx_rules,
	  .update_ms = 50 },
	{ "hwmon/ina238", "ina228|ina7[08]0|sq52206", SCOPE_BOARD,
	  .flags = SIGN_FROM_CURRENT, SHUNT, ina2xx_rules },
	{ "hwmon/ina3221", "ina3221", SCOPE_BOARD,
	  .flags = ID_FROM_VOLTAGE | INTERVAL_TIMES_SAMPLES, SHUNT,
	  RULES({ "in[4-7]", .flags = MICROVOLTS }, { "curr4", DUPLICATE }, { "in#|curr#" }) },
	{ "hwmon/lochnagar-hwmon", "Lochnagar", SCOPE_BOARD, .measures = "a rail of the audio card" },
	{ "hwmon/ltc2945", "ltc2945", SCOPE_BOARD, .measures = SHUNT, ina2xx_rules },
	/* energy2 is the same rail, accumulated in a different mode. */
	{ "hwmon/ltc2947-core", "ltc2947", SCOPE_BOARD, .flags = IGNORE_LABEL | BIPOLAR, SHUNT,
	  RULES({ "in0|curr1|power1|energy1" }, { "energy2", DUPLICATE }), .step_uj = 19.89 },
	{ "hwmon/ltc2990", "ltc2990", UNPAIRED(ANY_PIN) },
	{ "hwmon/ltc2991", "ltc2991", UNPAIRED(ANY_PIN) },
	{ "hwmon/ltc2992", "ltc2992", SCOPE_BOARD, .measures = SHUNT,
	  RULES({ "in0|curr1|power1" }, { "in1|curr2|power2" }) },
	{ "hwmon/ltc4151", "ltc4151", SCOPE_BOARD, .measures = SHUNT, ina2xx_rules,
	  .update_ms = 1000.0 / 6 },
	{ "hwmon/ltc4215", "ltc4215", SCOPE_BOARD, .shunt_milliohms = 4, .measures = FIXED_SHUNT,
	  ina2xx_rules, .update_ms = 100 },
	{ "hwmon/ltc4222", "ltc4222", SCOPE_BOARD, .shunt_milliohms = 1, .measures = FIXED_SHUNT,
	  RULES({ "in1|curr1" }, { "in3|curr2" }) },
	{ "hwmon/ltc4245", "ltc4245", SCOPE_BOARD, .measures = FIXED_SHUNT,
	  RULES({ "in#|curr#|power#" }), .update_ms = 1000 },
	{ "hwmon/ltc4260", "ltc4260", SCOPE_BOARD, .shunt_milliohms = 1, .measures = FIXED_SHUNT,
	  ina2xx_rules },
	{ "hwmon/ltc4261", "ltc4261", UNPAIRED(ANY_PIN), .update_ms = 250 },
	/* The counter's step depends on the shunt and the voltage range, which sysfs does not show. */
	{ "hwmon/ltc4282", "ltc4282", SCOPE_BOARD, .flags = IGNORE_LABEL, SHUNT,
	  RULES({ "in0|curr1|power1|energy1" }), .update_ms = 65.535 },
	{ "hwmon/max16065", "max1606[5-8]|max1607[01]", SCOPE_BOARD, .measures = SHUNT,
	  RULES({ "in12|curr1" }), .update_ms = 1000 },
	{ "regulator/max5970-regulator", "max5970", SCOPE_BOARD, .measures = SHUNT,
	  RULES({ "in0|curr1" }, { "in1|curr2" }) },
	{ "hwmon/powerz", "powerz", SCOPE_BOARD, .flags = MAY_OVERLAP,
	  "whatever is plugged into the USB tester", RULES({ "in0|curr1" }) },
	{ "hwmon/tmp513", "tmp51[23]", SCOPE_BOARD, .flags = SIGN_FROM_CURRENT, SHUNT,
	  RULES({ "in0|curr2|power1" }, { "curr1", DUPLICATE }) },
	{ "hwmon/tps23861", "tps23861", SCOPE_BOARD, .measures = "the device on a PoE port" },

	/* CPUs */
	{ "Linux 5.10:drivers/hwmon/amd_energy.c", "amd_energy", SCOPE_COMPONENT,
	  .rules = amd_energy_rules, .subsystem = "cpu" },
	{ "BoukeHaarsma23/zenergy:zenergy.c", "zenergy", SCOPE_COMPONENT,
	  .rules = amd_energy_rules, .subsystem = "cpu" },
	{ "torvalds/linux:drivers/platform/x86/amd/hsmp/hwmon.c", "amd_hsmp_hwmon", SCOPE_COMPONENT,
	  .flags = PER_SOCKET | NEVER_OFF, "one CPU socket", RULES({ "power1", .role = PACKAGE }),
	  .subsystem = "cpu" },
	{ "hwmon/asus-ec-sensors", "asusec", SCOPE_COMPONENT,
	  .measures = "the CPU's core rail, in steps of 1 A",
	  RULES({ .labels = "CPU Core|CPU", .within = "rapl/package-0" }), .subsystem = "cpu",
	  .update_ms = 1000 },
	{ "hwmon/fam15h_power", "fam15h_power", SCOPE_COMPONENT,
	  .measures = "one CPU socket, by the CPU's own estimate", .subsystem = "cpu" },
	{ "Linux 5.6:drivers/hwmon/k10temp.c", "k10temp", SCOPE_COMPONENT, .flags = PER_SOCKET,
	  RULES({ .labels = "Vcore|Icore", "the CPU's core rail", .within = PACKAGE },
		{ .labels = "Vsoc|Isoc", "the CPU's SoC rail", .within = PACKAGE }),
	  .subsystem = "cpu" },
	{ "hwmon/sbrmi", "sbrmi", SCOPE_COMPONENT, .measures = "a CPU socket of this BMC's host" },
	{ "hwmon/smpro-hwmon", "smpro_hwmon", SCOPE_COMPONENT,
	  .measures = "a CPU or memory rail of this BMC's host",
	  RULES({ "in0|curr1|power1" }, { "in1|curr2|power2" }, { "in2|curr3|power3" },
		{ "in3|curr4|power4" }, { "in4|curr5|power5" }) },
	{ "hwmon/vexpress-hwmon", "vexpress_amp|vexpress_power|vexpress_energy",
	  SCOPE_COMPONENT,
	  .measures = "a cluster of cores",
	  RULES({ .labels = "$ Jcore", .role = "vexpress/$" },
		{ .labels = "$ Pcore", .within = "vexpress/$" }) },
	{ "hwmon/xgene-hwmon", "apm_xgene", SCOPE_COMPONENT,
	  RULES({ "power1", .measures = "the SoC's CPUs" },
		{ "power2", .measures = "the SoC's I/O" }) },
	/* With two sockets, labels start with cpu0 or cpu1. A fork adds the RAPL labels. */
	{ "ocerman/zenpower:zenpower.c", "zenpower", SCOPE_COMPONENT, .flags = PER_SOCKET,
	  RULES({ .labels = "cpu# SVI2*_Core|SVI2*_Core", "the CPU's core rail", .within = PACKAGE },
		{ .labels = "cpu# SVI2*_SoC|SVI2*_SoC", "the CPU's SoC rail", .within = PACKAGE },
		{ .labels = "cpu# RAPL_P_Package|RAPL_P_Package", "one CPU socket", PACKAGE },
		{ .labels = "cpu# *|*", "a part of the CPU", .within = PACKAGE }),
	  .subsystem = "cpu" },

	/* GPUs and other cards. The first row is for APUs, which are recognized by their labels. */
	{ "gpu/drm/amd/pm/amdgpu_pm", "amdgpu", SCOPE_COMPONENT,
	  .flags = READ_WAKES | NEVER_OFF | MAY_OVERLAP, "the whole APU, with its CPU", gpu_rules,
	  .labels = "vddnb|slowPPT", "gpu" },
	{ "gpu/drm/amd/pm/amdgpu_pm", "amdgpu", SCOPE_COMPONENT, .flags = READ_WAKES | NEVER_OFF,
	  "the GPU", gpu_rules, .subsystem = "gpu" },
	{ "gpu/drm/i915/i915_hwmon", "i915", SCOPE_COMPONENT, .flags = READ_WAKES,
	  .rules = intel_gpu_rules, .subsystem = "gpu" },
	{ "gpu/drm/i915/i915_hwmon", "i915_gt*", SCOPE_COMPONENT, .flags = READ_WAKES,
	  "one tile of the card", RULES({ "energy*", .within = "card" }), .subsystem = "gpu" },
	{ "gpu/drm/xe/xe_hwmon", "xe", SCOPE_COMPONENT, .flags = READ_WAKES,
	  .rules = intel_gpu_rules, .subsystem = "gpu" },
	{ "gpu/drm/nouveau/nouveau_hwmon", "nouveau", SCOPE_COMPONENT, .flags = READ_WAKES | NEVER_OFF,
	  "the sum of the card's measured rails", gpu_rules, .subsystem = "gpu" },
	{ "accel/habanalabs/common/hwmon", "HL[0-9]*", SCOPE_COMPONENT, .flags = MAY_OVERLAP,
	  FIRMWARE, .bound = "habanalabs" },
	/* The same driver, where Linux 6.1 has it. */
	{ "misc/habanalabs/common/hwmon" },
	{ "fpga/dfl-fme-main", "dfl_fme_power", SCOPE_COMPONENT, .measures = "the FPGA" },
	{ "hwmon/intel-m10-bmc-hwmon", "n[36]000bmc_hwmon", SCOPE_COMPONENT,
	  RULES({ "power1", .measures = "the whole FPGA card" },
		{ "curr*", UNPAIRED("it lies within the card's Board Power") }) },
	{ "hwmon/intel-m10-bmc-hwmon", "d5005bmc_hwmon|n5010bmc_hwmon", SCOPE_COMPONENT,
	  .measures = "one of the FPGA card's two 12 V inputs",
	  RULES({ .labels = "12v $ Voltage|12v $ Current|$ 12V Voltage|$ 12V Current" },
		{ "curr*", UNPAIRED("it lies within the card's 12 V inputs") }) },
	{ "net/ethernet/netronome/nfp/nfp_hwmon", "nfp", SCOPE_COMPONENT,
	  RULES({ "power1", .measures = "the whole network card", "card" },
		{ "power2", .measures = "the card's 12 V input", .within = "card" },
		{ "power3", .measures = "the card's 3.3 V input", .within = "card" }) },
	{ "net/ethernet/sfc/mcdi_mon", "sfc", SCOPE_COMPONENT, .rules = sfc_rules,
	  .update_ms = 1000 },
	{ "net/ethernet/sfc/siena/mcdi_mon", "sfc_siena", SCOPE_COMPONENT, .rules = sfc_rules,
	  .update_ms = 1000 },
	{ "vdpa/solidrun/snet_hwmon", "snet_*", SCOPE_COMPONENT, .measures = "the DPU's SoC",
	  RULES({ "in0|curr1|power1" }) },

	/* Fans and pumps. Their voltages and currents are paired by label. */
	{ "hwmon/aquacomputer_d5next", "highflownext",
	  NO_RAIL("the heat that the coolant carries, not a load") },
	{ "hwmon/aquacomputer_d5next", "d5next|octo|quadro|aquastreamultimate", SCOPE_COMPONENT,
	  .measures = "a fan or pump", .update_ms = 1000 },
	{ "hwmon/aquacomputer_d5next", "aquaero|aquastreamxt|poweradjust3", SCOPE_COMPONENT,
	  .measures = "a fan or pump", .update_ms = 2000 },
	{ "hwmon/nzxt-smart2", "nzxtsmart2", SCOPE_COMPONENT, .measures = "a fan" },
	{ "acpi/fan_hwmon", "acpi_fan",
	  NO_RAIL("a rating from the firmware's table of fan speeds, not a measurement") },

	/* Whole machines and their firmware. NVIDIA Grace names its meters in power1_oem_info. */
	{ "hwmon/acpi_power_meter", "power_meter", SCOPE_COMPONENT,
	  RULES({ .labels = "Module Power Socket #", "the module, with its GPU", "module/$" },
		{ .labels = "Grace Power Socket #", "the CPU socket, with its memory", "grace/$",
		  "module/$" },
		{ .labels = "CPU Power Socket #", "the CPU rail", .within = "grace/$" },
		{ .labels = "SysIO Power Socket #", "the SoC rail", .within = "grace/$" }),
	  .labels = "* Power Socket [0-9]*", "cpu", .update_ms = 1000 },
	{ "hwmon/acpi_power_meter", "power_meter", SCOPE_SYSTEM,
	  .flags = MAY_OVERLAP | IGNORE_LABEL | NEVER_OFF, "the whole machine",
	  .subsystem = "system", .update_ms = 1000 },
	/* Reading its power would block for a second, and the counter has the same data. */
	{ "hwmon/ibmaem", "aem[12]", SCOPE_SYSTEM, .flags = MAY_OVERLAP, "the whole machine",
	  RULES({ "power[3-7]", NO_RAIL("a power cap, not a measurement") }, { "power#|energy#" }),
	  .update_ms = 1000, .step_uj = 1000 },
	{ "hwmon/ibmpex", "ibmpex", .flags = MAY_OVERLAP, FIRMWARE, .update_ms = 2000 },
	{ "hwmon/ibmpowernv", "ibmpowernv", .flags = MAY_OVERLAP, FIRMWARE },
	{ "torvalds/linux:drivers/hwmon/macsmc-hwmon.c", "macsmc*", .flags = MAY_OVERLAP, FIRMWARE },
	{ "hwmon/occ/common", "occ|*[_-]occ|occ[_-]*", .flags = MAY_OVERLAP, FIRMWARE,
	  RULES({ .labels = "system|*_system", "the whole machine", "occ/system",
		  .scope = SCOPE_SYSTEM },
		{ .labels = "*_proc", "one CPU socket", "cpu", "occ/system",
		  .scope = SCOPE_COMPONENT },
		{ .labels = "*_vd[dn]", "a rail of the CPU", .within = "cpu",
		  .scope = SCOPE_COMPONENT },
		{ "power*" }),
	  .update_ms = 1000 },
	{ "hwmon/scmi-hwmon", "scmi_sensors", .flags = MAY_OVERLAP, FIRMWARE },
	{ "hwmon/scpi-hwmon", "scpi_sensors", .flags = MAY_OVERLAP, FIRMWARE },
	{ "hwmon/asus_wmi_sensors", "asus_wmi_sensors", .update_ms = 1000,
	  UNPAIRED("the firmware does not say which voltage goes with this current") },
	{ "hwmon/hp-wmi-sensors", "hp_wmi_sensors", .update_ms = 1000,
	  UNPAIRED("the firmware does not say which voltage goes with this current") },
	{ "hwmon/da9052-hwmon", "da9052", UNPAIRED(CHARGER_ADC) },
	{ "hwmon/raspberrypi-hwmon", "rpi_volt", .flags = ALWAYS_LISTED,
	  NO_RAIL("it has only an under-voltage alarm") },

	/* Power supply units */
	{ "hwmon/corsair-psu", "corsairpsu", SCOPE_SUPPLY,
	  RULES({ .labels = "v_in|curr in", NO_RAIL(AC_IS_NOT_POWER) },
		{ .labels = "power total", "the whole power supply", "total" },
		{ .labels = "v_out $|curr $|power $", "the supply's $ output", .within = "total" }) },
	{ "hwmon/lineage-pem", "lineage_pem", SCOPE_SUPPLY,
	  RULES({ "power1", .measures = "the supply's input" },
		{ "curr1", UNPAIRED("the driver does not say on which side this current flows") }),
	  .update_ms = 1000 },
	{ "hwmon/pmbus/acbel-fsg032", "acbel_fsg032", PMBUS_SUPPLY },
	{ "hwmon/pmbus/bel-pfe", "pfe1100|pfe3000", PMBUS_SUPPLY },
	{ "hwmon/pmbus/bpa-rs600", "bp[ad]_rs600", PMBUS_SUPPLY },
	{ "hwmon/pmbus/dps920ab", "dps920ab", PMBUS_SUPPLY },
	{ "hwmon/pmbus/fsp-3y", "ym2151e|yh5151e", PMBUS_SUPPLY },
	{ "hwmon/pmbus/ibm-cffps", "*cffps*", PMBUS_SUPPLY },
	{ "hwmon/pmbus/inspur-ipsps", "ipsps1", PMBUS_SUPPLY },
	{ "hwmon/pmbus/pmbus", "dps460|dps650ab|dps800|sgd009", PMBUS_SUPPLY },

	/* PMBus regulators */
	{ "hwmon/pmbus/adm1266", "adm1266", PMBUS_REGULATOR },
	{ "hwmon/pmbus/adm1275", "adm1075|adm127[2568]|adm1281|adm129[34]", PMBUS_REGULATOR },
	{ "hwmon/pmbus/adp1050", "adp1050", PMBUS_REGULATOR },
	{ "hwmon/pmbus/delta-ahe50dc-fan", "ahe50dc_fan", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ir35221", "ir35221", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ir36021", "ir36021", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ir38064", "ir38[0-2]6?", PMBUS_REGULATOR },
	{ "hwmon/pmbus/irps5401", "irps5401", PMBUS_REGULATOR },
	{ "hwmon/pmbus/isl68137", "isl68137|isl6[89]2??|raa22[89]???", PMBUS_REGULATOR },
	{ "hwmon/pmbus/lm25066", "lm250[56]6|lm506[46]|lm5066i", PMBUS_REGULATOR },
	{ "hwmon/pmbus/lt7182s", "lt7182s", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ltc2978", "ltc297?|lt[cm]298?|ltc388?|ltc7132|ltc7880|ltm4[67]??",
	  PMBUS_REGULATOR },
	{ "hwmon/pmbus/ltc3815", "ltc3815", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ltc4286", "ltc428[67]", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max15301", "max15301|bmr461", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max16064", "max16064", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max16601", "max16508|max1660[0-2]", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max20730", "max20710|max2073[04]|max20743", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max20751", "max20751", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max31785", "max31785*", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max34440", "max344[4-6]?", PMBUS_REGULATOR },
	{ "hwmon/pmbus/max8688", "max8688", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp2856", "mp285[67]", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp2888", "mp2888", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp2891", "mp2891", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp2975", "mp297[135]", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp2993", "mp2993", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp5023", "mp5023", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp5920", "mp5920", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp5990", "mp5990", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mp9941", "mp9941", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mpq7932", "mpq2286|mpq7932", PMBUS_REGULATOR },
	{ "hwmon/pmbus/mpq8785", "mpm82504|mpq8785", PMBUS_REGULATOR },
	{ "hwmon/pmbus/pim4328", "pim4???|bmr455", PMBUS_REGULATOR },
	{ "hwmon/pmbus/pli1209bc", "pli1209bc", PMBUS_REGULATOR },
	{ "hwmon/pmbus/pm6764tr", "pm6764tr", PMBUS_REGULATOR },
	{ "hwmon/pmbus/pxe1610", "pxe1[16]10|pxm1310", PMBUS_REGULATOR },
	{ "hwmon/pmbus/q54sj108a2", "q54sj108a2", PMBUS_REGULATOR },
	{ "hwmon/pmbus/stpddc60", "stpddc60|bmr481", PMBUS_REGULATOR },
	{ "hwmon/pmbus/tda38640", "tda38640", PMBUS_REGULATOR },
	{ "hwmon/pmbus/tps40422", "tps40422", PMBUS_REGULATOR },
	{ "hwmon/pmbus/tps53679", "tps536??|bmr474", PMBUS_REGULATOR },
	{ "hwmon/pmbus/tps546d24", "tps546d24", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ucd9000", "ucd90*", PMBUS_REGULATOR },
	{ "hwmon/pmbus/ucd9200", "ucd92??", PMBUS_REGULATOR },
	{ "hwmon/pmbus/xdp710", "xdp710", PMBUS_REGULATOR },
	{ "hwmon/pmbus/xdpe12284", "xdpe11280|xdpe122[58]4", PMBUS_REGULATOR },
	{ "hwmon/pmbus/xdpe152c4", "xdpe152[c8]4", PMBUS_REGULATOR },
	{ "hwmon/pmbus/zl6100", "zl[2689]???|zls[14]00?|bmr45[01]|bmr46?", PMBUS_REGULATOR },
	{ "hwmon/pmbus/pmbus", "adp4000|bmr???|max20796|[mpu]dt0??|ncp420[08]|tps40400|tps544???",
	  PMBUS_REGULATOR },

	/* These drivers' devices can have any name, so they are matched by their labels. */
	{ "hwmon/pmbus/pmbus_core", NULL, PMBUS_UNKNOWN,
	  .labels = "[ip]in|[ip]out|[ip]in[0-9.]*|[ip]out[0-9.]*" },
	{ "net/phy/sfp", .rules = sfp_rules, .labels = "[RT]X_power" },
	{ "evlaV/linux-integration:drivers/hwmon/steamdeck-hwmon.c", .labels = "PD Contract *",
	  NO_RAIL("a USB-PD contract: what the charger offers, not what flows") },
	{},
};

/* Uses voltage1, the bus voltage, because voltage0 is the voltage across the shunt. */
static const struct rule ina2xx_adc_rules[] = { { "voltage1|current3|power2" }, {} };

/* Channels 5 to 8 are means of the first four. */
static const struct rule pac_rules[] = {
	{ "voltage[5-8]|current[5-8]", DUPLICATE },
	{ "voltage#|current#|power#|energy#" },
	{},
};

#define LOOP_INPUT UNPAIRED("an input for a sensor's current loop, not a supply")
#define HEATER NO_RAIL("the setting of its heater, not a measurement")

const struct driver iio_drivers[] = {
	/* Shunt monitors. The PAC drivers repeat a value for 50 ms, in jiffies of up to 10 ms. */
	{ "iio/adc/ina2xx-adc", "ina2[0-9][0-9]", SCOPE_BOARD,
	  .flags = IGNORE_LABEL | SIGN_FROM_CURRENT | SCAN_CURRENT_SIGNED | PERIOD_FROM_SETTINGS,
	  SHUNT, ina2xx_adc_rules },
	{ "iio/adc/rtq6056", "rtq605[369]", SCOPE_BOARD,
	  .flags = IGNORE_LABEL | SIGN_FROM_CURRENT | SCAN_CURRENT_SIGNED, SHUNT, ina2xx_adc_rules },
	{ "OE4T/linux-tegra-4.9:drivers/staging/iio/meter/ina3221.c", "ina3221x", SCOPE_BOARD,
	  .measures = SHUNT, RULES({ "*_trigger", DUPLICATE }, { "voltage#|current#|power#" }) },
	{ "iio/adc/max9611", "max961[12]", SCOPE_BOARD, .measures = SHUNT,
	  RULES({ "voltage1|current|power" }) },
	{ "iio/adc/pac1921", "pac1921", SCOPE_BOARD, .flags = IGNORE_LABEL, SHUNT,
	  RULES({ "voltage0|current|power" }) },
	{ "iio/adc/pac1934", "pac193[1-4]", SCOPE_BOARD,
	  .flags = BIPOLAR | LABEL_HAS_SUFFIX | MICROWATTS_AND_MICROJOULES, SHUNT, pac_rules,
	  .update_ms = 70 },
	{ "linux4sam/linux-at91:drivers/iio/adc/pac1944.c", "pac19[45][1-4]*", SCOPE_BOARD,
	  .flags = BIPOLAR | LABEL_HAS_SUFFIX | MILLIJOULES, SHUNT, pac_rules, .update_ms = 70 },
	{ "iio/adc/ti-lmp92064", "lmp92064", SCOPE_BOARD, .measures = SHUNT,
	  RULES({ "voltage|current" }) },
	{ "iio/adc/max34408", "max3440[89]", UNPAIRED("it measures current but no voltage") },
	{ "iio/afe/iio-rescale", .bound = "iio-rescale",
	  UNPAIRED("it measures current but no voltage") },

	/* Mains meters */
	{ "torvalds/linux:drivers/iio/adc/ade9000.c", "ade9000", .flags = NEEDS_GAIN,
	  "the active power of one mains phase, as a share of full scale" },
	{ "staging/iio/meter/ade7854", "ade78[5-7][48]", .flags = ALWAYS_LISTED,
	  NO_RAIL("its driver shows bare registers, with no units") },

	/* The ADCs of chargers and PMICs. Most are also read through a power supply. */
	{ "iio/adc/da9150-gpadc", "da9150-gpadc*", SCOPE_SUPPLY, .flags = MAY_OVERLAP,
	  "the charger's USB input", RULES({ "voltage*_vbus|current*_ibus" }) },
	{ "iio/adc/ab8500-gpadc", "ab8500-gpadc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/axp20x_adc", "axp192-adc|axp2[02]x-adc|axp717-adc|axp813-adc",
	  UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/axp288_adc", "axp288_adc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/cpcap-adc", "*cpcap*", UNPAIRED(CHARGER_ADC), .bound = "cpcap_adc" },
	{ "iio/adc/intel_mrfld_adc", "mrfld_bcove_adc",
	  NO_RAIL("its driver gives raw counts, with no scale") },
	{ "iio/adc/lp8788_adc", "lp8788-adc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/mp2629_adc", "mp2629-adc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/mt6359-auxadc", "MT635[789]", UNPAIRED(CHARGER_ADC), .bound = "mt6359-auxadc" },
	{ "iio/adc/mt6360-adc", "mt6360-adc*", UNPAIRED(CHARGER_ADC), .bound = "mt6360-adc" },
	{ "iio/adc/mt6370-adc", "mt6370-adc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/qcom-spmi-iadc", .bound = "qcom-spmi-iadc",
	  UNPAIRED("it measures current but no voltage") },
	{ "iio/adc/qcom-spmi-rradc", "*-rradc", UNPAIRED(CHARGER_ADC) },
	{ "iio/adc/rn5t618-adc", "rn5t618-adc*", UNPAIRED(CHARGER_ADC), .bound = "rn5t618-adc" },
	{ "iio/adc/twl4030-madc", "*madc*", UNPAIRED(CHARGER_ADC), .bound = "twl4030_madc" },

	/* General inputs */
	{ "iio/adc/ad7173", "ad411?|ad717?-?", LOOP_INPUT },
	{ "iio/addac/ad74115", "ad74115*", LOOP_INPUT },
	{ "iio/addac/ad74413r", "ad7441[23]r", LOOP_INPUT },
	{ "iio/dac/ad7293", "ad7293", UNPAIRED(ANY_PIN) },

	/* No electrical load */
	{ "iio/accel/mma9553", "mma9553|MMA9553*", NO_RAIL(STEP_COUNTER) },
	{ "iio/chemical/ccs811", "ccs811",
	  NO_RAIL("an air sensor: its voltage and current are those of the sensing element") },
	{ "iio/frequency/admv1014", "admv1014", NO_RAIL("the power of a radio signal, not a load") },
	{ "iio/humidity/hdc100x", .bound = "hdc100x", HEATER },
	{ "iio/humidity/hdc2010", "hdc2010", HEATER },
	{ "iio/humidity/hdc3020", "hdc3020", HEATER },
	{ "iio/humidity/si7020", .bound = "si7020", HEATER },

	/* These have no current input, so they need no pattern. The rows are for check-drivers. */
	{ "iio/adc/mcp3564", OUTPUT_ONLY },
	{ "iio/dac/ad5421", OUTPUT_ONLY },
	{ "iio/dac/ad5755", OUTPUT_ONLY },
	{ "iio/dac/ad5758", OUTPUT_ONLY },
	{ "iio/dac/ad5770r", OUTPUT_ONLY },
	{ "iio/dac/ds4424", OUTPUT_ONLY },
	{ "iio/dac/ltc2664", OUTPUT_ONLY },
	{ "iio/health/afe4403", OUTPUT_ONLY },
	{ "iio/health/afe4404", OUTPUT_ONLY },
	{ "iio/light/adux1020", OUTPUT_ONLY },
	{ "iio/light/lm3533-als", OUTPUT_ONLY },
	{ "iio/light/max44000", OUTPUT_ONLY },
	{ "iio/light/si1145", OUTPUT_ONLY },
	{ "iio/proximity/isl29501", OUTPUT_ONLY },
	{ "iio/light/gp2ap002", NO_RAIL("it reads another ADC's current, and shows only light") },
	{},
};
