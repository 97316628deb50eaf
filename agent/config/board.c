// SPDX-License-Identifier: Apache-2.0
#include "agent/config/board.h"

#include <assert.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

static const struct {
	const char *name, *text;
} boards[] = {
#include "boards.inc"
	{},
};

static bool board_matches(const struct config *board, const char *compatible)
{
	AUTO_FREE char *patterns = xstrdup(board->compatible);

	for (char *rest = patterns; rest;)
		if (fnmatch(strsep(&rest, " \t"), compatible, 0) == 0)
			return true;
	return false;
}

static void prepend_board_rules(struct config *config, struct config *board)
{
	FOR_EACH(rule, board->rules, board->rule_count)
		rule->from_board = true;
	FOR_EACH(rule, config->rules, config->rule_count)
		APPEND(board->rules, board->rule_count) = *rule;
	free(config->rules);
	config->rules = board->rules;
	config->rule_count = board->rule_count;
	board->rules = NULL;
}

void board_apply(struct config *config, const char *sysfs)
{
	AUTO_FREE char *path = xasprintf("%s/firmware/devicetree/base/compatible", sysfs);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char list[1024] = "";

	if (fd < 0 || read(fd, list, sizeof(list) - 2) <= 0)
		return;
	/* The file is a list of NUL-terminated strings, with the most specific first. */
	for (const char *compatible = list; *compatible && !config->board;
	     compatible += strlen(compatible) + 1) {
		for (size_t i = 0; boards[i].name && !config->board; i++) {
			AUTO_FREE char *problem = NULL;
			struct config *board =
				config_from_text(boards[i].name, boards[i].text, &problem);

			assert(board);
			if (board && board_matches(board, compatible)) {
				prepend_board_rules(config, board);
				config->board = boards[i].name;
			}
			config_free(board);
		}
	}
}
