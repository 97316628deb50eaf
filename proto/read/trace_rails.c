// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_rails.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/order.h"

#define MAX_SKIPPED_PARENTS 16

static void group_free(void *element)
{
	struct rail_group *group = element;

	FOR_EACH(rail, group->by_index, group->index_count) {
		if (!*rail)
			continue;
		free((*rail)->own_name);
		free((*rail)->subsystem);
		free((*rail)->name);
		free(*rail);
	}
	free(group->by_index);
	free(group);
}

void trace_rails_done(struct trace_rails *rails)
{
	tdestroy(rails->group_tree, group_free);
	free(rails->groups);
	free(rails->all);
}

static int compare_by_machine_and_uuid(const void *first, const void *second)
{
	const struct rail_group *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->uuid, b->uuid);
}

struct rail_group *trace_rails_group(struct trace_rails *rails, uint32_t machine, uint64_t uuid)
{
	struct rail_group key = { machine, uuid, NEVER },
			  *group = tree_find(&rails->group_tree, &key, compare_by_machine_and_uuid);

	if (!group && rails->group_count < TRACE_MAX_UUIDS)
		APPEND(rails->groups, rails->group_count) = group = tree_add_copy(
			&rails->group_tree, &key, sizeof(key), compare_by_machine_and_uuid);
	return group;
}

struct trace_rail *trace_rails_find_or_add(struct trace_rails *rails, struct rail_group *group,
					   uint32_t index, uint64_t offset)
{
	struct trace_rail *rail = rail_group_find(group, index);

	if (rail || !group || index > TRACE_MAX_INDEX || rails->created_count == TRACE_MAX_RAILS)
		return rail;
	while (group->index_count <= index)
		APPEND(group->by_index, group->index_count) = NULL;
	rail = group->by_index[index] = xcalloc(1, sizeof(*rail));
	*rail = (struct trace_rail){ group->machine, index, group->uuid, .offset = offset };
	rails->created_count++;
	return rail;
}

static int compare_by_start(const void *first, const void *second)
{
	const struct rail_group *a = *(void *const *)first, *b = *(void *const *)second;
	int order = COMPARE(a->machine, b->machine) ?: COMPARE(a->first_ns, b->first_ns);

	return order ?: COMPARE(a->uuid, b->uuid);
}

static void list_rails_with_samples(struct trace_rails *rails)
{
	FOR_EACH(group, rails->groups, rails->group_count)
		FOR_EACH(rail, (*group)->by_index, (*group)->index_count)
			if (*rail && (*rail)->samples)
				(*group)->first_ns = MIN((*group)->first_ns, (*rail)->first_ns);
	SORT(rails->groups, rails->group_count, compare_by_start);
	rails->all = xcalloc(rails->created_count, sizeof(*rails->all));
	for (size_t i = 0; i < rails->group_count; i++) {
		FOR_EACH(rail, rails->groups[i]->by_index, rails->groups[i]->index_count) {
			if (!*rail || !(*rail)->samples)
				continue;
			(*rail)->stream = i;
			(*rail)->number = rails->count;
			rails->all[rails->count++] = *rail;
		}
	}
}

static int compare_by_name(const void *a, const void *b)
{
	return strcmp(((const struct trace_rail *)a)->name, ((const struct trace_rail *)b)->name);
}

static int compare_by_stream_and_own_name(const void *first, const void *second)
{
	const struct trace_rail *a = first, *b = second;

	return COMPARE(a->stream, b->stream) ?: strcmp(a->own_name, b->own_name);
}

static void free_nothing(void *element)
{
}

/* Makes the names unique: the first rail keeps a name, and the others get "#2", "#3"... */
static void assign_unique_names(struct trace_rails *rails)
{
	AUTO_FREE unsigned *duplicates = xcalloc(rails->count, sizeof(*duplicates));
	void *taken = NULL;

	FOR_EACH(rail, rails->all, rails->count) {
		(*rail)->name =
			xstrdup((*rail)->own_name) ?: xasprintf("unnamed-%u", (*rail)->index);
		tree_add(&taken, *rail, compare_by_name);
	}
	FOR_EACH(each, rails->all, rails->count) {
		struct trace_rail *rail = *each, *holder = tree_find(&taken, rail, compare_by_name);

		if (holder == rail)
			continue;
		do {
			free(rail->name);
			rail->name =
				xasprintf("%s#%u", holder->name, 2 + duplicates[holder->number]++);
		} while (tree_find(&taken, rail, compare_by_name));
		tree_add(&taken, rail, compare_by_name);
	}
	tdestroy(taken, free_nothing);
}

static bool is_descendant(const struct trace_rail *inner, const struct trace_rail *outer)
{
	while (inner && inner != outer)
		inner = inner->parent;
	return inner;
}

/* Uses the `rail` events, since a stream of over 256 rails has several session uuids. */
static void assign_rails_to_streams(struct trace_rails *rails, const struct trace_notes *notes)
{
	AUTO_FREE size_t *noted = xcalloc(rails->group_count, sizeof(*noted));

	FOR_EACH(each, rails->all, rails->count) {
		struct trace_rail *rail = *each;

		rail->gap_note = rail->note =
			trace_notes_of_rail(notes, rail->machine, rail->uuid, rail->own_name);
		if (rail->note->stream)
			noted[rail->stream] = MAX(noted[rail->stream],
						  TRACE_MAX_UUIDS + rail->note->stream->number);
	}
	FOR_EACH(each, rails->all, rails->count) {
		struct trace_rail *rail = *each;

		rail->note_is_lost = noted[rail->stream] && !rail->note->stream;
		rail->stream = noted[rail->stream] ?: rail->stream;
	}
}

/* Returns the rail that this one is the reverse of, or else its nearest ancestor with samples. */
static const struct trace_rail *find_parent_or_forward_rail(void **named,
							    const struct trace_notes *notes,
							    const struct trace_rail *rail)
{
	struct trace_rail key = { .stream = rail->stream,
				  .own_name = rail->note->reverse_of ?: rail->note->parent };

	for (int steps = 0; key.own_name && steps < MAX_SKIPPED_PARENTS; steps++) {
		const struct trace_rail *other =
			tree_find(named, &key, compare_by_stream_and_own_name);

		if (other || rail->note->reverse_of)
			return other;
		key.own_name =
			trace_notes_of_rail(notes, rail->machine, rail->uuid, key.own_name)->parent;
	}
	return NULL;
}

static void set_parent_and_forward_rails(struct trace_rails *rails, const struct trace_notes *notes)
{
	void *named = NULL;

	FOR_EACH(rail, rails->all, rails->count)
		if ((*rail)->own_name)
			tree_add(&named, *rail, compare_by_stream_and_own_name);
	FOR_EACH(each, rails->all, rails->count) {
		struct trace_rail *rail = *each;
		const struct trace_rail *other = find_parent_or_forward_rail(&named, notes, rail);

		if (other && rail->note->reverse_of) {
			rail->forward = other;
			rail->gap_note = other->note;
		} else if (!is_descendant(other, rail)) {
			rail->parent = other;
		}
	}
	tdestroy(named, free_nothing);
}

void trace_rails_finish(struct trace_rails *rails, const struct trace_notes *notes)
{
	if (!rails->groups)
		return;
	list_rails_with_samples(rails);
	assign_unique_names(rails);
	assign_rails_to_streams(rails, notes);
	set_parent_and_forward_rails(rails, notes);
}
