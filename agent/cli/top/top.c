// SPDX-License-Identifier: Apache-2.0
#include <limits.h>
#include <signal.h>

#include "agent/cli/common/meter_options.h"
#include "agent/cli/top/top_screen.h"
#include "agent/cli/top/top_terminal.h"
#include "agent/record/recorder.h"
#include "base/clock.h"
#include "base/log.h"

/* The time between redraws. It is a multiple of the recorder's period, so it adds no wake-up. */
#define FRAME_PERIOD_NS (500 * NS_PER_MS)
/* The default sample rate. It is low, so that top adds little to the power that it shows. */
#define TOP_RATE_HZ 10
#define KEY_REDRAW ('L' & 0x1f)

struct top {
	struct loop loop;
	struct watch signals, keys, timer;
	struct listener listener;
	/* Indexed by rail number. NULL for rails that are not shown. */
	struct top_rail **rails;
	size_t rail_count;
	int64_t reset_ns;
	struct top_scroll scroll;
	bool has_readings;
};

static int64_t add_rail_and_choose_period(struct listener *listener, const struct rail *rail)
{
	struct top *top = CONTAINER_OF(listener, struct top, listener);

	while (top->rail_count <= rail->number)
		APPEND(top->rails, top->rail_count) = NULL;

	struct top_rail **slot = &top->rails[rail->number];

	*slot = *slot ?: top_rail_new(rail);
	(*slot)->period_ns = rail_period_ns(rail, meter_options.rate_hz, TOP_RATE_HZ);
	return (*slot)->period_ns;
}

static void on_points(struct listener *listener, const struct point *points, size_t count)
{
	struct top *top = CONTAINER_OF(listener, struct top, listener);

	FOR_EACH(point, points, count) {
		if (point->rail >= top->rail_count || !top->rails[point->rail])
			continue;
		top_rail_add_point(top->rails[point->rail], point);
		top->has_readings |= !(point->flags & POINT_GAP_START);
	}
}

static void draw_screen(struct top *top)
{
	struct top_view view;

	top_view_init(&view, top->rails, top->rail_count);
	top_screen_draw(&view, now_ns() - top->reset_ns, &top->scroll);
	top_view_done(&view);
}

static void on_timer(struct watch *watch)
{
	struct top *top = CONTAINER_OF(watch, struct top, timer);
	int64_t now = now_ns();

	FOR_EACH(rail, top->rails, top->rail_count)
		if (*rail)
			top_rail_end_frame(*rail, now);
	draw_screen(top);
	watch->deadline_ns = next_multiple_of_period(now, FRAME_PERIOD_NS);
}

static void reset_all_rail_stats(struct top *top)
{
	FOR_EACH(rail, top->rails, top->rail_count)
		if (*rail)
			top_rail_reset_stats(*rail);
	top->reset_ns = now_ns();
}

static int rows_to_scroll_for_key(int key, const struct top_scroll *scroll)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -scroll->page;
	case KEY_NPAGE:
	case ' ':
		return scroll->page;
	case KEY_HOME:
	case 'g':
		return -scroll->first_row;
	case KEY_END:
	case 'G':
		return INT_MAX / 2;
	default:
		return 0;
	}
}

static void on_keys(struct watch *watch)
{
	struct top *top = CONTAINER_OF(watch, struct top, keys);

	/*
	 * Quit after a hangup: poll() would report the terminal as ready forever, and SIGHUP may
	 * never come.
	 */
	top->loop.quit = !isatty(watch->fd);
	for (int key; !top->loop.quit && (key = getch()) != ERR;) {
		top->loop.quit = key == 'q' || key == 'Q';
		if (key == 'r' || key == 'R')
			reset_all_rail_stats(top);
		if (key == KEY_REDRAW)
			clearok(curscr, true);
		top->scroll.first_row += rows_to_scroll_for_key(key, &top->scroll);
		draw_screen(top);
	}
}

static void on_signal(struct watch *watch)
{
	struct top *top = CONTAINER_OF(watch, struct top, signals);
	int number = loop_take_signal(watch->fd);

	if (number == SIGWINCH)
		draw_screen(top);
	else
		top->loop.quit = number;
}

static int run_live_display(struct context *context)
{
	struct top top = { .listener = { add_rail_and_choose_period, on_points },
			   .reset_ns = now_ns() };
	AUTO_CLOSE int signal_fd =
		loop_catch_signals((int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, 0 });

	if (signal_fd < 0 || !terminal_open())
		return EXIT_FAILURE;
	/*
	 * Add the timer first: the loop runs later additions first, so the recorder delivers its
	 * new readings before each redraw.
	 */
	loop_add(&top.loop, &top.timer, -1, on_timer);
	loop_add(&top.loop, &top.keys, STDIN_FILENO, on_keys);
	loop_add(&top.loop, &top.signals, signal_fd, on_signal);

	struct recorder *recorder = recorder_new(&top.loop, context);

	if (recorder) {
		recorder_listen(recorder, &top.listener);
		top.timer.deadline_ns = 0;
		loop_run(&top.loop);
		recorder_unlisten(recorder, &top.listener);
	}
	terminal_close();
	if (recorder && !top.has_readings)
		log_error("nothing was measured: no rail gave a reading");
	recorder_free(recorder);
	FOR_EACH(rail, top.rails, top.rail_count)
		free(*rail);
	free(top.rails);
	return top.has_readings ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(char **arguments, size_t count)
{
	struct context context;
	int status = EXIT_FAILURE;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		log_error("top needs a terminal for its input and output; in a script, use "
			  "'railtrace record -d 1s'");
		return EXIT_FAILURE;
	}
	if (meter_options_find_rails(&context))
		status = run_live_display(&context);
	context_done(&context);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show each rail's power and energy, live",
	.description = "Show each rail's power and energy, live. The meters are read at 10 Hz "
		       "unless a rate is given.\vKeys: q quits, r resets the energy, and the "
		       "arrows, Page Up, Page Down, Home and End scroll.",
	.group = &meter_flags,
	.run = run,
};
