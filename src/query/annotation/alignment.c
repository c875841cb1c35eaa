// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/alignment.h"

#include "query/site.h"

enum {
	CELLS_MAX = 16 * MIB /* so a common subsequence is at most 4,096 rows long */
};

struct side {
	const struct annotation_row *rows;
	uint64_t *keys;
	size_t next, end;
};

/* What stays the same in another build: not indentation, line numbers, folders or addresses. */
static uint64_t key_of(const struct annotation_row *row)
{
	const char *text = row->text + strspn(row->text, " ");

	if (row->kind == ANNOTATION_HEADING)
		text = site_module_name(text);
	if (row->kind == ANNOTATION_LINE && !*text && row->address)
		return map_mix(site_hash(site_module_name(row->file)), row->line);
	if (row->kind == ANNOTATION_INSTRUCTION &&
	    (row->jump || *row->remark || strstr(text, "rip"))) {
		AUTO_FREE char *mnemonic = mem_strndup(text, strcspn(text, " "));

		return map_mix(site_hash(mnemonic), site_hash(row->jump ? "" : row->remark));
	}
	return map_mix(site_hash(text), row->kind);
}

static struct side side_of(const struct annotation *annotation)
{
	size_t count = annotation->rows.count;
	struct side side = { annotation->rows.at, mem_alloc(count, sizeof(uint64_t)), 0, count };

	for (size_t i = 0; i < count; i++)
		side.keys[i] = key_of(&side.rows[i]);
	return side;
}

/* Pairs the rows up to these indexes by their place. */
static void pair_up_to(struct alignment *pairs, struct side *before, size_t before_end,
		       struct side *after, size_t after_end)
{
	while (before->next < before_end || after->next < after_end) {
		bool has_before = before->next < before_end, has_after = after->next < after_end;

		vec_push(pairs, (struct row_pair){ has_before ? &before->rows[before->next] : NULL,
						   has_after ? &after->rows[after->next] : NULL,
						   has_before && has_after &&
							   before->keys[before->next] ==
								   after->keys[after->next] });
		before->next += has_before;
		after->next += has_after;
	}
}

/* Pairs a longest common subsequence of the rows that are left, and the others by their place. */
static void pair_common(struct alignment *pairs, struct side *before, struct side *after)
{
	size_t rows = before->end - before->next, columns = after->end - after->next,
	       stride = columns + 1;
	size_t before_start = before->next, after_start = after->next;
	const uint64_t *a = before->keys + before_start, *b = after->keys + after_start;
	AUTO_FREE uint16_t *longest = mem_alloc((rows + 1) * stride, sizeof(*longest));

	for (size_t i = rows; i--;)
		for (size_t j = columns, at = i * stride + j - 1; j--; at--)
			longest[at] = a[i] == b[j] ? longest[at + stride + 1] + 1
						   : MAX(longest[at + stride], longest[at + 1]);
	for (size_t i = 0, j = 0; i < rows && j < columns;) {
		if (a[i] == b[j]) {
			pair_up_to(pairs, before, before_start + i++, after, after_start + j++);
			pair_up_to(pairs, before, before_start + i, after, after_start + j);
		} else if (longest[(i + 1) * stride + j] >= longest[i * stride + j + 1]) {
			i++;
		} else {
			j++;
		}
	}
}

bool alignment_build(struct alignment *pairs, const struct annotation *before,
		     const struct annotation *after)
{
	struct side left = side_of(before), right = side_of(after);
	size_t same = 0;

	while (same < MIN(left.end, right.end) && left.keys[same] == right.keys[same])
		same++;
	pair_up_to(pairs, &left, same, &right, same);
	while (same < MIN(left.end, right.end) &&
	       left.keys[left.end - 1] == right.keys[right.end - 1]) {
		left.end--;
		right.end--;
	}

	bool is_small = (left.end - same) * (right.end - same) <= CELLS_MAX;

	if (is_small)
		pair_common(pairs, &left, &right);
	pair_up_to(pairs, &left, left.end, &right, right.end);
	pair_up_to(pairs, &left, before->rows.count, &right, after->rows.count);
	free(left.keys);
	free(right.keys);
	return is_small;
}
