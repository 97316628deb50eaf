// SPDX-License-Identifier: Apache-2.0
#pragma once

/* Where temporary files go. Not /tmp, which is often memory. */
const char *scratch_folder(void);
/* A file there that has no name, or an error. */
int scratch_open(void);
