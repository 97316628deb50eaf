// SPDX-License-Identifier: Apache-2.0
/* The commands. Each takes its own arguments, and gives the exit status. */
#pragma once

enum {
	EXIT_USAGE = 2
};

int command_list(int argc, char **argv);
int command_record(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_top(int argc, char **argv);
int command_daemon(int argc, char **argv);
int command_status(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_mark(int argc, char **argv);
int command_report(int argc, char **argv);
int command_export(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_import(int argc, char **argv);
