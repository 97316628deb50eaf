// SPDX-License-Identifier: Apache-2.0
/* The power management chip (PMIC) of a Raspberry Pi 5, read through the firmware's mailbox. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/pi5/pmic_text.h"

#define MAILBOX_PROPERTY _IOWR(100, 0, char *)
#define TAG_COMMAND 0x00030080
/* The ADC's rate is not documented. Others share the mailbox, so it is not polled faster. */
#define UPDATE_NS (100 * NS_PER_MS)

#define UPDATE_FIRMWARE \
	"see what 'vcgencmd pmic_read_adc' prints, and update the firmware with rpi-eeprom-update"
#define GARBLED "the firmware's reply cannot be understood"

/* The mailbox's devices in /dev. The first takes only text commands, and older kernels lack it. */
static const char *const nodes[] = { "vcio_gencmd", "vcio" };

enum board {
	BOARD_UNKNOWN,
	BOARD_OLDER_PI,
	BOARD_PI_5,
};

struct message {
	uint32_t size, code, tag, text_size, reply_size, error;
	/* The command, which the reply overwrites. */
	char text[4096];
	uint32_t end_tag;
};

struct pmic {
	struct meter meter;
	int fd;
	struct pmic_text latest;
};

/* Returns -EOPNOTSUPP if the firmware refuses the command. */
static int query_firmware(struct pmic *pmic)
{
	struct message message = { .size = sizeof(message),
				   .tag = TAG_COMMAND,
				   .text_size = sizeof(message.text),
				   .text = "pmic_read_adc" };

	if (ioctl(pmic->fd, MAILBOX_PROPERTY, &message) < 0)
		return -errno;
	message.text[sizeof(message.text) - 1] = '\0';
	if (message.error || text_after_prefix(message.text, "error="))
		return -EOPNOTSUPP;
	pmic_parse(message.text, &pmic->latest);
	return 0;
}

static int pmic_refresh(struct meter *meter, int64_t now)
{
	int error = query_firmware((struct pmic *)meter);

	if (error && error != -METER_GONE)
		meter->warning = "the firmware failed to read the PMIC; " UPDATE_FIRMWARE;
	return error;
}

static const struct pmic_rail *latest_rail_values(const struct meter *meter, size_t channel)
{
	static const struct pmic_rail missing = { .volts = NAN, .amps = NAN };

	return pmic_find(&((const struct pmic *)meter)->latest, meter->channels[channel].id)
		       ?: &missing;
}

static int pmic_read(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	const struct pmic_rail *rail = latest_rail_values(meter, channel);
	int error = reading_set(reading, rail->volts * rail->amps * 1e9);

	if (error)
		meter->warning = GARBLED "; " UPDATE_FIRMWARE;
	return error;
}

static struct volts_amps pmic_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	const struct pmic_rail *rail = latest_rail_values(meter, channel);

	return (struct volts_amps){ (float)rail->volts, (float)rail->amps };
}

static void pmic_done(struct meter *meter)
{
	close(((struct pmic *)meter)->fd);
}

/* A container may hide the device tree, so an unknown board may still be a Pi 5. */
static enum board identify_board(struct device *device, const char *sysfs)
{
	AUTO_CLOSE int fd =
		open(device_asprintf(device, "%s/firmware/devicetree/base/compatible", sysfs),
		     O_RDONLY | O_CLOEXEC);
	char list[1024] = "";

	if (fd < 0 || read(fd, list, sizeof(list) - 2) <= 0)
		return BOARD_UNKNOWN;
	for (const char *name = list; *name; name += strlen(name) + 1) {
		if (text_equal(name, "brcm,bcm2712"))
			return BOARD_PI_5;
		if (text_after_prefix(name, "brcm,bcm283") ||
		    text_after_prefix(name, "brcm,bcm270") ||
		    text_after_prefix(name, "brcm,bcm271"))
			return BOARD_OLDER_PI;
	}
	return BOARD_UNKNOWN;
}

/* Returns a descriptor or a negative errno. With --sysfs, that tree must list the device. */
static int open_mailbox(struct device *device, const char *sysfs)
{
	int error = -ENOENT;

	FOR_EACH(node, nodes, COUNT_OF(nodes)) {
		if (!is_real_sysfs(sysfs) &&
		    access(device_asprintf(device, "%s/class/misc/%s", sysfs, *node), F_OK) < 0)
			continue;

		const char *path = device_asprintf(device, "/dev/%s", *node);
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0 && (errno == ENOENT || error != -ENOENT))
			continue;
		device->path = path;
		if (fd >= 0)
			return fd;
		error = device_note_out_of_fds(device, -errno);
	}
	return error;
}

static void add_channels(struct pmic *pmic)
{
	bool has_currents = false;

	FOR_EACH(rail, pmic->latest.rails, pmic->latest.count)
		has_currents |= rail->amps_lines > 0;
	FOR_EACH(rail, pmic->latest.rails, pmic->latest.count) {
		struct channel channel = {
			.id = rail->name,
			.label = rail->name,
			.scope = SCOPE_COMPONENT,
			.measures = "one output of the PMIC",
			.excludes = "USB, HATs and NVMe, which bypass the PMIC",
			.method = METHOD_VOLTAGE_CURRENT,
		};

		/* EXT5V and BATT have no current. Any other rail that lacks one gets a gap. */
		if (rail->amps_lines || (has_currents && !text_is_one_of(rail->name, "EXT5V BATT")))
			meter_add_channel(&pmic->meter, &channel);
	}
}

static void skip_older_pi(struct inventory *inventory, const struct device *device)
{
	inventory_skip(inventory, device, NULL,
		       "a Raspberry Pi before the 5 does not measure its currents; use an external "
		       "meter, such as an INA226");
}

static void skip_with_reason(struct inventory *inventory, const struct device *device, int error)
{
	const char *hint = UPDATE_FIRMWARE;

	if (error == -EACCES || error == -EPERM)
		hint = "add this user to the group video, and give the service the drop-in "
		       "pi5.conf";
	else if (error == -ENOENT)
		hint = "use Raspberry Pi's own kernel, and pass this device into any container";
	inventory_skip(inventory, device, NULL, "%s; %s",
		       error == -METER_GARBAGE ? GARBLED
		       : error == -EOPNOTSUPP  ? "the firmware refuses to read the PMIC"
					       : strerror(-error),
		       hint)
		->fixable = true;
}

static void add_pmic(struct inventory *inventory, const struct device *device, int fd,
		     enum board board)
{
	static const struct meter_ops ops = { .refresh = pmic_refresh,
					      .read = pmic_read,
					      .read_volts_amps = pmic_read_volts_amps,
					      .done = pmic_done };
	struct pmic *pmic = meter_new(sizeof(*pmic), &ops, "pi5", device);

	pmic->fd = fd;
	pmic->meter.update_ns = UPDATE_NS;

	int error = query_firmware(pmic);

	add_channels(pmic);
	/* Some older boards report only voltages. */
	if (!pmic->meter.channel_count && board != BOARD_PI_5 &&
	    (error == -EOPNOTSUPP || pmic->latest.count))
		skip_older_pi(inventory, device);
	else if (!pmic->meter.channel_count)
		skip_with_reason(inventory, device, error ?: -METER_GARBAGE);
	inventory_add(inventory, &pmic->meter);
}

static void discover(struct inventory *inventory, const struct sources *sources)
{
	if (!sources->sysfs)
		return;

	/* The firmware may take milliseconds to answer, so it gets a thread of its own. */
	struct device device = { .chip = "pmic",
				 .path = "/dev/vcio",
				 .bus = "vcio",
				 .out_of_fds = &inventory->out_of_fds };
	enum board board = identify_board(&device, sources->sysfs);
	int fd = board == BOARD_OLDER_PI ? -ENOENT : open_mailbox(&device, sources->sysfs);

	if (fd >= 0)
		add_pmic(inventory, &device, fd, board);
	else if (board == BOARD_OLDER_PI)
		skip_older_pi(inventory, &device);
	else if ((fd != -ENOENT && fd != -EMFILE && fd != -ENFILE) || board == BOARD_PI_5)
		skip_with_reason(inventory, &device, fd);
	device_done(&device);
}

const struct backend pi5_backend = { .discover = discover };
