// SPDX-License-Identifier: GPL-2.0-or-later
/* Health's advice about cut stacks fits the code and the machine. */
#include "sketch.h"
#include "unit.h"

/* Health, for one sample whose stack ends in the module at `path`. */
static char *health_of(struct sketch *sketch, enum stack_end end, const char *path, unsigned flags)
{
	struct builder *builder = &sketch->builder;
	struct module_row module = { .id = builder_new_id(builder, TABLE_MODULE),
				     .path = builder_text(builder, path),
				     .flags = flags,
				     .kind = *path == '/' ? MODULE_FILE : MODULE_JIT };
	AUTO_FREE char *stack = mem_printf("%s!f", path);

	builder_add(builder, TABLE_MODULE, &module);
	map_put(&sketch->modules, site_hash(path), module.id);
	sketch_stack(sketch, stack);

	uint32_t frame = (uint32_t)builder->sizes[TABLE_FRAME] - 1;

	builder_add(builder, TABLE_SAMPLE,
		    &(struct sample_row){ .thread = 1,
					  .weight = 1,
					  .stack = builder_stack(builder, end, frame) });
	sketch->time++;
	return sketch_report((struct query){ .profile = sketch_flush(sketch) }, "text", "health");
}

TEST(compiler_flags_are_for_a_file_without_tables)
{
	SKETCH(sketch, .run_flags = 0);
	AUTO_FREE char *health =
		health_of(&sketch, STACK_END_NO_RULE, "/bin/c", MODULE_NO_UNWIND_INFO);

	ASSERT_HOLDS(health, "-fasynchronous-unwind-tables");
}

TEST(go_gets_no_compiler_flags)
{
	SKETCH(sketch, .run_flags = 0);
	AUTO_FREE char *health = health_of(&sketch, STACK_END_NO_RULE, "/bin/go", MODULE_GO);

	ASSERT_HOLDS(health, "Go's runtime");
	ck_assert(!strstr(health, "-fasync"));
}

TEST(java_gets_its_own_flag)
{
	SKETCH(sketch, .run_flags = 0);
	sketch_run(&sketch, "/lib/libjvm.so!JavaMain", 1);

	AUTO_FREE char *health = health_of(&sketch, STACK_END_NO_RULE, "[jit]", 0);

	ASSERT_HOLDS(health, "-XX:+PreserveFramePointer");
	ck_assert(!strstr(health, "-fasync"));
}

TEST(the_module_is_advised_only_where_it_can_be_loaded)
{
	SKETCH(with, .run_flags = RUN_MODULE_POSSIBLE);
	SKETCH(without, .run_flags = 0);
	AUTO_FREE char *advised = health_of(&with, STACK_END_RED_ZONE, "/bin/c", 0);
	AUTO_FREE char *plain = health_of(&without, STACK_END_RED_ZONE, "/bin/c", 0);

	ASSERT_HOLDS(advised, "The kernel module copies");
	ASSERT_HOLDS(plain, "red zone not copied");
	ck_assert(!strstr(plain, "kernel module"));
}
