// SPDX-License-Identifier: Apache-2.0
#include "base/output_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "base/clock.h"

static _Atomic(char *) removed_on_signal;

static void remove_draft_and_reraise(int number)
{
	const char *path = removed_on_signal;

	if (path)
		unlink(path);
	(void)raise(number);
}

static bool is_fatal(int number)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
					SIGTTOU, SIGURG,  SIGWINCH };
	struct sigaction action;

	FOR_EACH(other, harmless, COUNT_OF(harmless))
		if (number == *other)
			return false;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

static void remove_on_signal(char *path)
{
	const struct sigaction action = { .sa_handler = remove_draft_and_reraise,
					  .sa_flags = (int)SA_RESETHAND };

	removed_on_signal = path;
	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number))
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

int output_draft_create(struct output_draft *draft, mode_t mode)
{
	int fd = open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	draft->named = fd >= 0;
	return fd < 0 ? -errno : fd;
}

int output_draft_open(struct output_draft *draft, const char *folder, const char *name, mode_t mode)
{
	uint64_t number = (uint64_t)now_ns();

	if (name) {
		*draft = (struct output_draft){ xasprintf("%s/.railtrace-%.200s.draft", folder,
							  name) };
		/* A crash may have left an old draft behind. */
		unlink(draft->path);
	} else {
		/* Early in a boot there may be no entropy yet. Then the time is unique enough. */
		(void)!getrandom(&number, sizeof(number), GRND_NONBLOCK);
		*draft = (struct output_draft){ xasprintf("%s/.railtrace-%016" PRIx64, folder,
							  number) };
	}

	int fd = open_unnamed(folder, mode);

	if (fd >= 0)
		return fd;
	if (!name)
		remove_on_signal(draft->path);
	fd = output_draft_create(draft, mode);
	if (fd < 0)
		output_draft_done(draft);
	return fd;
}

static int link_descriptor(int fd, const char *path)
{
	AUTO_FREE char *link = descriptor_path(fd);

	return linkat(AT_FDCWD, link ?: "", AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

int output_draft_link(struct output_draft *draft, int fd)
{
	int error = draft->named ? 0 : link_descriptor(fd, draft->path);

	draft->named = !error;
	return error;
}

int output_draft_rename(struct output_draft *draft, int fd, const char *path)
{
	/* link() cannot replace a file, so in that case link to the temporary name and rename. */
	if (!draft->named && link_descriptor(fd, path) == 0)
		return 0;

	int error = output_draft_link(draft, fd) ?: rename(draft->path, path) < 0 ? -errno : 0;

	if (!error)
		draft->named = false;
	return error;
}

void output_draft_done(struct output_draft *draft)
{
	char *expected = draft->path;

	if (draft->named)
		unlink(draft->path);
	atomic_compare_exchange_strong(&removed_on_signal, &expected, NULL);
	free(draft->path);
	*draft = (struct output_draft){};
}
