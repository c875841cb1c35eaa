// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/groups.h"

#include "base/buffer.h"

/* A group's newest sample, from which it takes its names, since a task can be renamed. */
struct group_sample {
	const struct segment *segment;
	struct sample_row sample;
};

void groups_init(struct groups *groups, struct grower *grower)
{
	const struct tree *tree = grower->tree;

	*groups = (struct groups){ .grower = grower, .named = tree->groups.count };
	for (uint32_t group = 1; group < tree->groups.count; group++)
		map_put(&groups->by_id, tree->groups.at[group].id, group);
	vec_extend(&groups->newest, tree->groups.count);
}

void groups_deinit(struct groups *groups)
{
	map_deinit(&groups->by_id);
	vec_free(&groups->newest);
	vec_free(&groups->thread_ids);
}

static bool key_is_of_thread(enum key key)
{
	return key == KEY_PROCESS || key == KEY_COMM || key == KEY_THREAD || key == KEY_VM ||
	       key == KEY_VCPU || key == KEY_CGROUP;
}

static uint64_t groups_id(struct groups *groups, const struct group_member *member)
{
	const struct keys *by = &groups->grower->tree->by;

	if (groups->segment != member->segment) {
		groups->segment = member->segment;
		groups->thread_ids.count = 0;
		vec_extend(&groups->thread_ids, member->segment->rows.threads.count);
	}

	uint64_t *of_thread = &groups->thread_ids.at[member->sample->thread], of_sample = 0;
	bool is_new = !*of_thread;

	for (size_t i = 0; i < by->count; i++) {
		enum key key = by->at[i];
		uint64_t *part = key_is_of_thread(key) ? of_thread : &of_sample;

		if (key == KEY_WAKER)
			*part = map_mix(*part, member->waker_id ?: site_hash(member->waker));
		else if (!key_is_of_frame(key) && (is_new || part != of_thread))
			*part = map_mix(*part, key_identity(key, member->segment, member->sample));
	}
	return map_mix(*of_thread, of_sample);
}

static uint32_t groups_get(struct groups *groups, uint64_t id, uint32_t parent,
			   const struct group_member *member)
{
	struct grower *grower = groups->grower;
	struct tree *tree = grower->tree;
	uint32_t group = (uint32_t)map_get(&groups->by_id, id);

	if (!group) {
		group = (uint32_t)tree->groups.count;
		map_put(&groups->by_id, id, group);
		vec_push(&tree->groups, (struct tree_group){ .id = id });
		vec_extend(&groups->newest, 1);
		tree->groups.at[group].node =
			grow_child(grower, tree->groups.at[parent].node,
				   grow_label(grower, group, LABEL_GROUP, ""), false);
		if (keys_have(&tree->by, KEY_WAKER))
			tree->groups.at[group].values[KEY_WAKER - KEY_PROCESS].text =
				arena_strdup(&tree->arena, member->waker);
	}
	groups->newest.at[group] = (struct group_sample){ member->segment, *member->sample };
	return group;
}

/* The group under `parent` that has this key alone. */
static uint32_t groups_get_nested(struct groups *groups, uint32_t parent, enum key key,
				  const struct group_member *member)
{
	struct tree *tree = groups->grower->tree;
	uint64_t id = map_mix(tree->groups.at[parent].id + key,
			      key_identity(key, member->segment, member->sample));
	uint32_t group = groups_get(groups, id, parent, member);

	tree->groups.at[group].by = (struct keys){ 1, { key } };
	return group;
}

uint32_t groups_find(struct groups *groups, const struct group_member *member)
{
	const struct tree *tree = groups->grower->tree;

	if (tree->nests_guests && key_identity(KEY_VM, member->segment, member->sample))
		return groups_get_nested(groups, groups_get_nested(groups, 0, KEY_VM, member),
					 KEY_GUEST_PROCESS, member);
	if (tree->nests_guests && !keys_have_groups(&tree->by))
		return 0;
	return groups_get(groups, groups_id(groups, member), 0, member);
}

static void group_name(struct tree *tree, struct tree_group *group, const struct profile *profile,
		       const struct group_sample *newest)
{
	const struct keys *by = group->by.count ? &group->by : &tree->by;
	const char *none = "";
	struct buffer name = { 0 };

	for (size_t i = 0; i < by->count; i++) {
		enum key key = by->at[i];

		if (key_is_of_frame(key))
			continue;

		struct key_value *value = &group->values[key - KEY_PROCESS];

		if (key != KEY_WAKER)
			*value = key_describe(key, profile, newest->segment, &newest->sample,
					      &tree->arena);
		none = key_none_text(key);
		if (*value->text)
			buffer_printf(&name, "%s%s%s", name.count ? ", " : "",
				      key == KEY_CPU	? "CPU "
				      : key == KEY_VCPU ? "vCPU "
							: "",
				      value->text);
	}
	group->has_ended = segment_process_ended(newest->segment, newest->sample.thread,
						 tree->windows[SIDE_NOW].to);
	group->event = keys_have(by, KEY_EVENT) ? newest->sample.event : tree->groups.at[0].event;
	tree->labels.at[tree->nodes.at[group->node].label].name =
		arena_strdup(&tree->arena, name.count ? buffer_text(&name) : none);
	vec_free(&name);
}

void groups_name(struct groups *groups, const struct profile *profile)
{
	struct tree *tree = groups->grower->tree;

	for (; groups->named < tree->groups.count; groups->named++)
		group_name(tree, &tree->groups.at[groups->named], profile,
			   &groups->newest.at[groups->named]);
}
