// SPDX-License-Identifier: Apache-2.0
/* A pipe can be read only once, and a trace is read several times. */
#pragma once

/* Copies it to a temporary file, and closes it. Gives that file, or logs why not and gives < 0. */
int spool(int pipe);
