// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_flame.h"

#include <math.h>

#include "base/order.h"
#include "base/text.h"

struct call_tree {
	/* Pairs of a parent's id and a name's. The value is the node's number in the page. */
	struct intern_table nodes;
	/* Node by node, the energy on each rail. */
	double *joules;
	size_t rail_count, joules_count, joules_capacity;
};

static double *joules_of_node(const struct call_tree *tree, uint32_t id)
{
	return &tree->joules[(id - 1) * tree->rail_count];
}

static void add_stack(struct call_tree *tree, const struct profile_stack *stack)
{
	uint32_t node = 0;

	FOR_EACH(name, stack->names, stack->depth) {
		node = intern_pair(&tree->nodes, node, *name)->id;
		while (tree->joules_count < node * tree->rail_count)
			PUSH(tree->joules, tree->joules_count, tree->joules_capacity) = 0;
		for (size_t rail = 0; rail < tree->rail_count; rail++)
			joules_of_node(tree, node)[rail] += stack->joules[rail];
	}
}

/* Returns each node's largest share of any rail, which is never more than its parent's. */
static double *shares_of_nodes(const struct call_tree *tree, const struct profile *profile)
{
	double *shares = xcalloc(tree->nodes.count, sizeof(*shares));

	for (size_t rail = 0; rail < tree->rail_count; rail++) {
		double total_j = 0;

		FOR_EACH(stack, profile->stacks, profile->stack_count)
			total_j += stack->joules[rail];
		for (uint32_t i = 0; total_j > 0 && i < tree->nodes.count; i++)
			shares[i] = fmax(shares[i], joules_of_node(tree, i + 1)[rail] / total_j);
	}
	return shares;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

static double largest_share_left_out(const double *shares, size_t count, size_t max_nodes)
{
	if (count <= max_nodes)
		return 0;

	AUTO_FREE double *sorted =
		memcpy(xcalloc(count, sizeof(*sorted)), shares, count * sizeof(*sorted));

	qsort(sorted, count, sizeof(*sorted), largest_first);
	return sorted[max_nodes];
}

json_t *html_flame_json(const struct profile *profile, size_t max_nodes)
{
	struct call_tree tree = { .rail_count = profile->attribution->rail_count };
	struct intern_table used_names = {};
	json_t *names = json_array(), *nodes = json_array();

	FOR_EACH(stack, profile->stacks, profile->stack_count)
		add_stack(&tree, stack);

	AUTO_FREE double *shares = shares_of_nodes(&tree, profile);
	double left_out = largest_share_left_out(shares, tree.nodes.count, max_nodes);

	FOR_EACH(node, tree.nodes.all, tree.nodes.count) {
		const uint32_t *pair = (*node)->data;

		if (shares[(*node)->id - 1] <= left_out)
			continue;

		uint32_t name = intern(&used_names, &pair[1], sizeof(pair[1]))->id;
		uint64_t parent = pair[0] ? intern_entry(&tree.nodes, pair[0])->value : 0;
		json_t *row = json_pack("[II]", (json_int_t)parent, (json_int_t)name - 1);

		if (name > json_array_size(names))
			json_array_append_new(names, text_to_json(profile_name(profile, pair[1])));
		FOR_EACH(joules, joules_of_node(&tree, (*node)->id), tree.rail_count)
			json_array_append_new(row, json_real(*joules));
		json_array_append_new(nodes, row);
		(*node)->value = json_array_size(nodes);
	}
	intern_table_done(&used_names);
	intern_table_done(&tree.nodes);
	free(tree.joules);
	return json_pack("{so so}", "names", names, "nodes", nodes);
}
