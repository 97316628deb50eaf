// SPDX-License-Identifier: Apache-2.0
#pragma once

/* Returns $TMPDIR or /var/tmp. The default is not /tmp, since that is often in RAM. */
const char *scratch_folder(void);
/* Opens an unlinked temporary file in that folder. Returns a descriptor or a negative errno. */
int scratch_open(void);
/* Returns the error of a temporary file, and logs it unless it is 0. */
int scratch_check(int error);
