// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge_ids.h"

#include "base/alloc.h"
#include "base/order.h"
#include "base/random.h"
#include "proto/write/writer.h"

/* Maps an id of the current input to its id in the output. */
struct id_mapping {
	uint32_t machine;
	uint64_t from, to;
};

static int by_old_id(const void *first, const void *second)
{
	const struct id_mapping *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->from, b->from);
}

static uint64_t find_new_id(void *const *tree, uint32_t machine, uint64_t from)
{
	const struct id_mapping *renaming =
		tree_find(tree, &(struct id_mapping){ machine, from }, by_old_id);

	return renaming ? renaming->to : 0;
}

static uint64_t add_id_mapping(void **tree, uint32_t machine, uint64_t from, uint64_t to)
{
	tree_add_copy(tree, &(struct id_mapping){ machine, from, to }, sizeof(struct id_mapping),
		      by_old_id);
	return to;
}

uint32_t merge_ids_new_sequence(struct merge_ids *ids)
{
	return SERVICE_SEQUENCE + ++ids->sequence_count;
}

uint32_t merge_ids_map_sequence(struct merge_ids *ids, const struct packet *packet)
{
	if (!ids->past_first && packet->sequence == SERVICE_SEQUENCE)
		return SERVICE_SEQUENCE;
	return (uint32_t)(find_new_id(&ids->sequences, packet->machine, packet->sequence)
				  ?: add_id_mapping(&ids->sequences, packet->machine,
						    packet->sequence, merge_ids_new_sequence(ids)));
}

uint64_t merge_ids_map_uuid(struct merge_ids *ids, uint32_t machine, uint64_t old)
{
	uint64_t uuid = find_new_id(&ids->uuids, machine, old);

	if (uuid)
		return uuid;
	/*
	 * Perfetto compares only a uuid's low 32 bits, so those must be unique. The high bits of a
	 * new uuid make streams sort in the order of the inputs.
	 */
	for (uuid = old; !(uint32_t)uuid || find_new_id(&ids->used_uuids, 0, (uint32_t)uuid);)
		uuid = (uint64_t)ids->sequence_count << 48 | (random_uuid() & UINT32_MAX);
	add_id_mapping(&ids->used_uuids, 0, (uint32_t)uuid, uuid);
	return add_id_mapping(&ids->uuids, machine, old, uuid);
}

void merge_ids_next_input(struct merge_ids *ids)
{
	tdestroy(ids->sequences, free);
	tdestroy(ids->uuids, free);
	ids->sequences = ids->uuids = NULL;
	ids->past_first = true;
}

void merge_ids_done(struct merge_ids *ids)
{
	merge_ids_next_input(ids);
	tdestroy(ids->used_uuids, free);
}
