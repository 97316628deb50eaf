// SPDX-License-Identifier: Apache-2.0
#include "base/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/random.h"

static _Atomic(char *) removed_on_signal;

static void remove_temp_file_and_reraise(int number)
{
	const char *path = removed_on_signal;

	if (path)
		unlink(path);
	(void)raise(number);
}

static bool signal_would_kill_process(int number)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
					SIGTTOU, SIGURG,  SIGWINCH };
	struct sigaction action;

	FOR_EACH(other, harmless, COUNT_OF(harmless))
		if (number == *other)
			return false;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

static void remove_file_on_fatal_signal(char *path)
{
	const struct sigaction action = { .sa_handler = remove_temp_file_and_reraise,
					  .sa_flags = (int)SA_RESETHAND };

	removed_on_signal = path;
	for (int number = 1; number < NSIG; number++)
		if (signal_would_kill_process(number))
			sigaction(number, &action, NULL);
}

char *descriptor_path(int fd)
{
	char *path = xasprintf("/proc/self/fd/%d", fd);

	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

/* Without /proc, an ordinary user could never give the file a name. */
static int open_unnamed(const char *folder, mode_t mode)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	AUTO_FREE char *link = fd < 0 ? NULL : descriptor_path(fd);

	if (!link)
		close_descriptor(&fd);
	return fd;
}

int temp_file_create(struct temp_file *temp, mode_t mode)
{
	int fd = open(temp->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	temp->named = fd >= 0;
	return fd < 0 ? -errno : fd;
}

int temp_file_open(struct temp_file *temp, const char *folder, const char *name, mode_t mode)
{
	if (name) {
		*temp = (struct temp_file){ xasprintf("%s/.railtrace-%.200s.draft", folder, name) };
		/* A crash may have left an old temporary file behind. */
		unlink(temp->path);
	} else {
		*temp = (struct temp_file){ xasprintf("%s/.railtrace-%016" PRIx64, folder,
						      random_uuid()) };
	}

	int fd = open_unnamed(folder, mode);

	if (fd >= 0)
		return fd;
	if (!name)
		remove_file_on_fatal_signal(temp->path);
	fd = temp_file_create(temp, mode);
	if (fd < 0)
		temp_file_done(temp);
	return fd;
}

static int link_descriptor(int fd, const char *path)
{
	AUTO_FREE char *link = descriptor_path(fd);

	return linkat(AT_FDCWD, link ?: "", AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

int temp_file_link(struct temp_file *temp, int fd)
{
	int error = temp->named ? 0 : link_descriptor(fd, temp->path);

	temp->named = !error;
	return error;
}

int temp_file_rename(struct temp_file *temp, int fd, const char *path)
{
	/* link() cannot replace a file, so in that case link to the temporary name and rename. */
	if (!temp->named && link_descriptor(fd, path) == 0)
		return 0;

	int error = temp_file_link(temp, fd) ?: rename(temp->path, path) < 0 ? -errno : 0;

	if (!error)
		temp->named = false;
	return error;
}

void temp_file_done(struct temp_file *temp)
{
	char *expected = temp->path;

	if (temp->named)
		unlink(temp->path);
	atomic_compare_exchange_strong(&removed_on_signal, &expected, NULL);
	free(temp->path);
	*temp = (struct temp_file){};
}

const char *scratch_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

int scratch_open(void)
{
	AUTO_FREE char *path = xasprintf("%s/railtrace-XXXXXX", scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

int scratch_check(int error)
{
	if (error)
		log_error("cannot use a temporary file in %s: %s; set TMPDIR to a folder with room",
			  scratch_folder(), strerror(-error));
	return error;
}
