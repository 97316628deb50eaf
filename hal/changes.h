// SPDX-License-Identifier: Apache-2.0
/* What a meter's settings were before we changed them, so that they can be put back. */
#pragma once

#include "hal/controls.h"

enum {
	MAX_CHANGES = 48
};

struct changed_setting {
	char name[CHANGE_TEXT_MAX], before[CHANGE_TEXT_MAX];
};

/* Zeroed, it is empty. It is plain data, so that a meter's successor can take it over. */
struct changes {
	struct changed_setting all[MAX_CHANGES];
	size_t count;
	/* If the meter's buffer is on, it is we who left it so. */
	bool buffer_is_ours;
};

/* Notes a setting that a library is about to change. The first note of a name stands. */
int changes_note(struct changes *changes, const struct controls *controls, const char *name);
/* Notes and writes it, unless it has that value already. */
int changes_make(struct changes *changes, const struct controls *controls, const char *name,
		 const char *text);
/* The last goes first. Those that cannot be undone stay on the list. */
void changes_undo(struct changes *changes, const struct controls *controls);

/* From now until changes_unguard(), a crash undoes them too. Only for a meter on this machine. */
void changes_guard(const struct changes *changes, const struct controls *controls);
void changes_unguard(const struct changes *changes);
