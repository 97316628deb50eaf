// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/ppk2/ppk2_port.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include "base/text.h"

#define REPLY_TIMEOUT_NS (1500 * NS_PER_MS)
/* Samples come every few milliseconds, so they have stopped after this long. */
#define QUIET_MS 20
#define MAX_METADATA_BYTES 8192

enum command {
	START_SAMPLING = 0x06,
	STOP_SAMPLING = 0x07,
	SET_OUTPUT = 0x0c,
	SET_MILLIVOLTS = 0x0d,
	SET_MODE = 0x11,
	SEND_METADATA = 0x19,
};

/* Each command is one write, and so one USB packet. */
#define SEND(fd, ...) \
	send_command(fd, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static int send_command(int fd, const uint8_t *bytes, size_t size)
{
	if (write(fd, bytes, size) == (ssize_t)size)
		return 0;
	return errno == EAGAIN ? -ETIMEDOUT : -METER_GONE;
}

int ppk2_port_set_output(int fd, bool on)
{
	return SEND(fd, SET_OUTPUT, on);
}

/* In this order, an output that is on never supplies any voltage but the source's own. */
int ppk2_port_set_mode(int fd, enum ppk2_mode mode, unsigned millivolts)
{
	int error = mode == PPK2_AMMETER ? SEND(fd, SET_MODE, PPK2_AMMETER) : 0;

	error = error ?: SEND(fd, SET_MILLIVOLTS, (uint8_t)(millivolts >> 8), (uint8_t)millivolts);
	return error || mode == PPK2_AMMETER ? error : SEND(fd, SET_MODE, PPK2_SOURCE);
}

int ppk2_port_set_sampling(int fd, bool on)
{
	return SEND(fd, on ? START_SAMPLING : STOP_SAMPLING);
}

ssize_t ppk2_port_read(int fd, void *bytes, size_t size)
{
	ssize_t count = read(fd, bytes, size);

	if (count > 0)
		return count;
	return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -METER_GONE;
}

static ssize_t await_bytes(int fd, void *bytes, size_t size)
{
	poll(&(struct pollfd){ fd, POLLIN }, 1, QUIET_MS);
	return ppk2_port_read(fd, bytes, size);
}

/* Stops the samples, which a killed program may have left running, and discards them. */
static int stop_and_drain(int fd)
{
	int64_t deadline_ns = now_ns() + REPLY_TIMEOUT_NS;
	ssize_t count = ppk2_port_set_sampling(fd, false) ?: 1;
	uint8_t bytes[4096];

	while (count > 0 && now_ns() < deadline_ns)
		count = await_bytes(fd, bytes, sizeof(bytes));
	return count > 0 ? -METER_GARBAGE : (int)count;
}

/* The last samples may come before the text, so any byte that is not text starts it anew. */
static size_t add_to_text(char *text, size_t size, uint8_t byte)
{
	if (size + 1 < MAX_METADATA_BYTES && (isprint(byte) || isspace(byte)))
		text[size++] = (char)byte;
	else
		size = 0;
	text[size] = '\0';
	return size;
}

static int read_metadata(int fd, struct ppk2_metadata *metadata)
{
	static const char end[] = "\nEND";
	int64_t deadline_ns = now_ns() + REPLY_TIMEOUT_NS;
	ssize_t count = SEND(fd, SEND_METADATA);
	char text[MAX_METADATA_BYTES];
	uint8_t bytes[1024];
	size_t size = 0;
	int error = -ETIMEDOUT;

	while (count >= 0 && now_ns() < deadline_ns) {
		count = await_bytes(fd, bytes, sizeof(bytes));
		for (ssize_t i = 0; i < count; i++) {
			size = add_to_text(text, size, bytes[i]);
			if (size >= strlen(end) && text_equal(text + size - strlen(end), end))
				return ppk2_metadata_parse(text, metadata) ? 0 : -METER_GARBAGE;
			error = -METER_GARBAGE;
		}
	}
	return count < 0 ? (int)count : error;
}

/* Programs claim a port in either of two ways, and root can open it in spite of both. */
static int claim(int fd)
{
	int is_exclusive = 0;
	struct stat status;

	if (ioctl(fd, TIOCGEXCL, &is_exclusive) < 0 || fstat(fd, &status) < 0)
		return -ENOTTY;
	if (is_exclusive || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return -EBUSY;
	/* A pseudo-terminal would stay exclusive if we were killed. */
	if (major(status.st_rdev) != UNIX98_PTY_SLAVE_MAJOR)
		ioctl(fd, TIOCEXCL);
	return 0;
}

/* This is never undone: with echo on, the meter would take its own samples for commands. */
static int make_raw(int fd)
{
	struct termios settings;

	if (tcgetattr(fd, &settings) < 0)
		return -ENOTTY;
	cfmakeraw(&settings);
	cfsetspeed(&settings, B115200);
	settings.c_cflag |= CLOCAL | CREAD;
	settings.c_iflag &= ~(tcflag_t)IXOFF;
	return tcsetattr(fd, TCSANOW, &settings) < 0 ? -METER_GONE : 0;
}

int ppk2_port_open(const char *path, struct ppk2_metadata *metadata)
{
	int fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT || errno == ENXIO || errno == EIO ? -METER_GONE
		       : errno == EISDIR				 ? -ENOTTY
									 : -errno;

	int error = claim(fd);

	if (error) {
		close(fd);
		return error;
	}
	error = make_raw(fd);
	if (!error && metadata)
		error = stop_and_drain(fd) ?: read_metadata(fd, metadata);
	if (error)
		ppk2_port_close(fd);
	return error ?: fd;
}

void ppk2_port_close(int fd)
{
	ioctl(fd, TIOCNXCL);
	/* A child that is being started shares the lock until it runs its program. */
	flock(fd, LOCK_UN);
	close(fd);
}

const char *ppk2_port_explain(int error)
{
	switch (-error) {
	case METER_GONE:
		return "it is not connected; plug in its USB DATA/POWER socket, switch it on, and "
		       "look for its port in /dev/serial/by-id";
	case EBUSY:
		return "its port is busy; end the program that uses it, such as nRF Connect, "
		       "ModemManager or another railtrace";
	case EACCES:
	case EPERM:
		return "there is no permission to open its port; join the port's group, usually "
		       "dialout, or give the service the drop-in ppk2.conf";
	case ENOTTY:
		return "that is not a serial port; name the PPK2's, such as /dev/ttyACM0";
	case ETIMEDOUT:
		return "it does not answer; name the first of the PPK2's ports, or switch it off "
		       "and on";
	case METER_GARBAGE:
		return "what it sends is not a PPK2's data; check that this is the PPK2's first "
		       "port, and that no other program reads it";
	default:
		return strerror(-error);
	}
}
