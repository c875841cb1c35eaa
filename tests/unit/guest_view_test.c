// SPDX-License-Identifier: GPL-2.0-or-later
/* From raw samples in a made-up guest, through the resolver, to the VMs view. */
#include <unistd.h>

#include "profile/domain.h"
#include "query/views/readings.h"
#include "resolve/resolver.h"
#include "tests/unit/fake_guest.h"
#include "tests/unit/unit.h"

static struct fake_guest guest;
static struct profile profile;
static struct raw_batch *batch;
static uint64_t origin;
static uint32_t pid;

static void take_chunk(void *context UNUSED, struct chunk *chunk)
{
	struct error err;

	ck_assert(profile_add(&profile, chunk, &err));
	chunk_release(chunk);
}

/* The run lasts two seconds, which have just passed. */
static void start(uint32_t vmm)
{
	origin = clock_now() - 2 * SEC;
	pid = vmm;
	batch = raw_batch_create();
	raw_batch_add_row(batch, origin, TABLE_RUN, &(struct run_row){ .flags = RUN_SYSTEM_WIDE },
			  NULL);
	raw_batch_add_row(batch, origin, TABLE_EVENT,
			  &(struct event_row){ .flags = EVENT_TIME, .period = MSEC },
			  (const char *[]){ "cpu-clock" });
	raw_batch_add(batch, RAW_TASK, origin, pid, pid)->task =
		(struct raw_task){ .name = "vmm", .vm = "web", .vcpu = 1 };
}

static void add_samples(unsigned count, uint64_t ip, const struct raw_guest *state)
{
	for (unsigned i = 0; i < count; i++)
		raw_batch_add(batch, RAW_SAMPLE, origin + SEC, pid, pid)->sample =
			(struct raw_sample){
				.weight = MSEC, .ip = ip, .mode = MODE_GUEST_KERNEL, .guest = state
			};
}

static void add_reading(enum table_id table, const void *row, const char *text, uint64_t ip)
{
	struct raw_event *event = raw_batch_add_row(batch, origin + 2 * SEC, table, row, &text);

	event->pid = event->tid = pid;
	event->row.guest_ip = ip;
}

static void add_exits(const char *reason, uint64_t count, uint64_t duration, uint64_t ip)
{
	add_reading(TABLE_VM_EXIT,
		    &(struct vm_exit_row){ .span = 2 * SEC, .count = count, .duration = duration },
		    reason, ip);
}

static struct sheet *finish(void)
{
	struct symbols *symbols = symbols_create(&(struct symbols_options){ .arch = ARCH_X86_64 });
	struct resolver *resolver =
		resolver_create(&(struct resolver_options){ .symbols = symbols,
							    .origin = origin,
							    .is_live = true,
							    .guest_stacks = true,
							    .emit = take_chunk });

	batch->watermark = UINT64_MAX;
	resolver_push(resolver, batch);
	resolver_flush(resolver);
	resolver_destroy(resolver);
	symbols_destroy(symbols);
	return vms_sheet(&(struct query){ .profile = &profile, .filter = &(struct filter){ 0 } });
}

/* The rows under the first, a line each, with the cells of these columns. Frees the sheet. */
static void assert_rows(struct sheet *sheet, size_t first, const char *const *keys,
			const char *wanted)
{
	struct buffer text = { 0 };
	struct short_text room;

	for (size_t i = first; i < sheet->rows.count; i++) {
		buffer_printf(&text, "%u", sheet->rows.at[i]->depth);
		for (const char *const *key = keys; *key; key++) {
			int column = sheet_find_column(sheet, *key);
			const struct cell *cell = &sheet->rows.at[i]->cells[column];

			buffer_printf(&text, "|%s",
				      cell_format(cell, sheet->columns.at[column].type, &room));
		}
		buffer_printf(&text, "\n");
	}
	ck_assert_str_eq(buffer_text(&text), wanted);
	vec_free(&text);
	sheet_destroy(sheet);
}

TEST(a_vm_opens_into_its_processes_and_its_exits_into_guest_functions)
{
	guest = (struct fake_guest){ .regions = { { 0, 16 * MIB, fake_map_memory(16 * MIB) } },
				     .image = 4 * MIB,
				     .heap = 8 * MIB };
	fake_boot(&guest);

	const struct fake_task *dd = fake_at(&guest, fake_add_task(&guest, 0, 86, "dd", false));
	const struct fake_task *spin = fake_at(&guest, fake_add_task(&guest, 0, 87, "spin", false));
	uint64_t leaf = fake_function(&guest, FAKE_LEAF),
		 framed = fake_function(&guest, FAKE_FRAMED);
	struct raw_guest in_dd = { .registers[GUEST_SP] = dd->stack + 8,
				   .valid = 1 << GUEST_SP,
				   .cr3 = fake_to_physical(&guest, dd->pgd) };
	struct raw_guest in_spin = { .cr3 = fake_to_physical(&guest, spin->pgd) };

	start((uint32_t)getpid());
	add_samples(5, leaf + 1, &in_dd);
	add_samples(1, 0x401000, &in_dd);
	add_samples(2, 0x401000, &in_spin);
	add_samples(1, 0x402000, &in_spin);
	add_samples(1, leaf, NULL);
	add_exits("msr", 100, 1 * MSEC, leaf);
	add_exits("msr", 20, 2 * MSEC, framed);
	add_exits("msr", 0, 1 * MSEC, framed + 1);
	add_exits("hlt", 2, 900 * MSEC, leaf);
	add_exits("npf", 8, 0, 0);

	struct sheet *sheet = finish();

	ck_assert_uint_eq(sheet->notes.count, 0);
	assert_rows(sheet, 1,
		    (const char *[]){ "kind", "vm", "percent", "guest_kernel_ns", "guest_user_ns",
				      "exits", "exit_ns", "top_function", NULL },
		    "1|process|dd (86)|60.0%|5.00 ms|1.00 ms|||leaf\n"
		    "1|process|spin (87)|30.0%|0 s|3.00 ms|||[guest user code]\n"
		    "1|process|[unknown]|10.0%|1.00 ms|0 s|||leaf\n"
		    "1|vcpu|vCPU 0|100.0%|6.00 ms|4.00 ms|130|904 ms|leaf\n"
		    "1|exits|exits by reason||||130|904 ms|\n"
		    "2|exit|hlt||||2|900 ms|leaf\n"
		    "2|exit|msr||||120|4.00 ms|framed\n"
		    "3|exit-function|framed||||20|3.00 ms|\n"
		    "3|exit-function|leaf||||100|1.00 ms|\n"
		    "2|exit|npf||||8||\n");
}

TEST(a_guest_that_is_not_linux_gets_addresses_and_one_line)
{
	start((uint32_t)getpid());
	add_samples(3, 0xfffff80000001000, NULL);

	struct sheet *sheet = finish();

	ck_assert_ptr_nonnull(strstr(sheet->notes.at[0], "Guest addresses lack names: VM web: "));
	ck_assert_ptr_null(strstr(sheet->notes.at[1], "lack names"));
	assert_rows(sheet, 1, (const char *[]){ "vm", "top_function", NULL },
		    "1|vCPU 0|[guest]+0xfffff80000001000\n");
}

TEST(a_xen_domain_is_listed_with_its_times_and_needs_no_samples)
{
	start(domain_tid(3, 0));
	add_reading(TABLE_TASK_TIME,
		    &(struct task_time_row){ .span = 2 * SEC, .user = SEC, .runnable = SEC / 4 },
		    NULL, 0);

	struct sheet *sheet = finish();

	ck_assert_uint_eq(sheet->notes.count, 0);
	assert_rows(sheet, 0,
		    (const char *[]){ "vm", "domain", "running_ns", "waiting_ns", "blocked_ns",
				      "vmm_ns", NULL },
		    "0|web (domain 3)|3|1.00 s|~250 ms|~750 ms|\n"
		    "1|vCPU 0|3|1.00 s|~250 ms|~750 ms|\n");
}
