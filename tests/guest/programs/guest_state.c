// SPDX-License-Identifier: GPL-2.0-or-later
/* Cases for GUEST_STATE: a guest spins in a state that each case sets up, and records must show it.
 */
#include <sys/time.h>

#include "device.h"
#include "kvm.h"

#define PAGE 4096ULL
#define MEMORY (512 * PAGE)
#define HIGH (5ULL << 30) /* where the stacks and tables are; the code is in page 0 */

#define USER_CODE 0x400000ULL
#define KERNEL_CODE 0xffffffff81000000
#define PER_CPU 0xffff888000100000
#define TASKS 0xffff888000200000
#define STACKS 0xffffc90000000000
#define STACK(n) (STACKS + 16 * PAGE * (n))

#define MSR_KERNEL_GS_BASE 0xc0000102
#define PAGE_ADDRESS 0xffffffffff000ULL

extern const char guest_loop[], guest_loop_end[];
__asm__(".pushsection .rodata\nguest_loop: " NOPS "jmp guest_loop\nguest_loop_end:\n.popsection");

static struct {
	int vcpu;
	uint8_t *memory; /* at HIGH */
	uint64_t used, root;
	unsigned levels;
	struct kvm_regs regs;
	struct kvm_sregs sregs;
	struct context context;
} vm;

struct piece {
	uint64_t address, size;
	const uint64_t *words;
};

/* The last sample in the guest. */
static struct {
	const struct sampletop_sample *sample;
	const struct sampletop_guest *guest;
	struct piece pieces[SAMPLETOP_GUEST_STACKS];
	unsigned count;
} seen;

static uint64_t *words_at(uint64_t physical)
{
	return (uint64_t *)(vm.memory + (physical - HIGH));
}

/* Every other page, so that no two are adjacent. */
static uint64_t page_new(void)
{
	vm.used += 2 * PAGE;
	CHECK(vm.used < MEMORY);
	return HIGH + vm.used;
}

static uint64_t *entry_for(uint64_t root, uint64_t address, unsigned last_level)
{
	for (unsigned level = vm.levels;; level--) {
		uint64_t *entry = words_at(root) + (address >> (3 + 9 * level) & 511);

		if (level == last_level)
			return entry;
		if (!*entry)
			*entry = page_new() | PAGE_ANY;
		root = *entry & PAGE_ADDRESS;
	}
}

static void map_code(uint64_t root)
{
	*entry_for(root, KERNEL_CODE, 1) = PAGE_ANY;
	*entry_for(root, USER_CODE, 1) = PAGE_ANY;
}

static uint64_t *word_of(uint64_t address)
{
	return words_at(*entry_for(vm.root, address, 1) & PAGE_ADDRESS) + address % PAGE / 8;
}

/* Each word holds the low half of its own address. Returns the end. */
static uint64_t map_pages(uint64_t start, unsigned pages)
{
	for (uint64_t at = start; at < start + pages * PAGE; at += 8) {
		if (at % PAGE == 0)
			*entry_for(vm.root, at, 1) = page_new() | PAGE_ANY;
		*word_of(at) = (uint32_t)at;
	}
	return start + pages * PAGE;
}

static void *slot_add(int fd, uint32_t slot, uint64_t address, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	checked(fd, KVM_SET_USER_MEMORY_REGION,
		&(struct kvm_userspace_memory_region){ slot, 0, address, size, (uintptr_t)memory });
	return memory;
}

static void vm_create(unsigned levels, uint8_t ring)
{
	struct sampletop_info info;
	int kvm = open("/dev/kvm", O_RDWR);

	skip_unless(kvm >= 0, "no KVM");
	CHECK(!COMMAND(device_open(), INFO, &info));
	skip_unless(info.features & SAMPLETOP_HAS_GUEST_STATE, "KVM keeps its functions to itself");

	int fd = checked(kvm, KVM_CREATE_VM, NULL);

	memcpy(slot_add(fd, 0, 0, PAGE), guest_loop,
	       (uintptr_t)guest_loop_end - (uintptr_t)guest_loop);
	vm.memory = slot_add(fd, 1, HIGH, MEMORY);
	vm.levels = levels;
	vm.root = page_new();
	map_code(vm.root);
	vm.vcpu = vcpu_create(kvm, fd, 0);
	vm.sregs = vcpu_long_mode(vm.vcpu, ring, vm.root);
	vm.sregs.cr4 |= levels == 5 ? CR4_LA57 : 0;
	vm.regs = (struct kvm_regs){ .rip = ring ? USER_CODE : KERNEL_CODE, .rflags = 2 };
	vm.context = context_open((struct sampletop_config){ .flags = SAMPLETOP_GUEST_STATE,
							     .target = SAMPLETOP_TARGET_TASKS },
				  4 * MIB);
	context_follow(&vm.context, getpid(), 0);
}

static void take_sample(const struct sampletop_sample *sample)
{
	const struct sampletop_run *run = (const void *)sample_regs(sample);
	const char *end = (const char *)sample + sample->header.size;

	CHECK(!sample->nr_regs && run->offset == SAMPLETOP_RUN_GUEST);
	seen.sample = sample;
	seen.guest = (const void *)(run + 1);
	seen.count = 0;
	while ((const char *)(run = (const void *)((const char *)(run + 1) + run->size)) < end) {
		const uint64_t *words = (const void *)(run + 1);

		CHECK(run->offset == SAMPLETOP_RUN_GUEST_STACK);
		CHECK(seen.count < SAMPLETOP_GUEST_STACKS);
		seen.pieces[seen.count++] = (struct piece){ words[0], run->size - 8, words + 1 };
	}
}

static void on_alarm(UNUSED int signal)
{
}

/* Until there is a sample in the guest. */
static void vm_run(void)
{
	const struct timeval every = { .tv_usec = 10 * PERIOD / USEC };

	checked(vm.vcpu, KVM_SET_SREGS, &vm.sregs);
	checked(vm.vcpu, KVM_SET_REGS, &vm.regs);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ every, every }, NULL);
	if (context_status(vm.context.fd).state == SAMPLETOP_CONFIGURED) {
		CHECK(!COMMAND(vm.context.fd, START, NULL));
		CHECK(!COMMAND(vm.context.fd, PAUSE, NULL));
	}
	for (seen.sample = NULL; !seen.sample;) {
		CHECK(!COMMAND(vm.context.fd, RESUME, NULL));
		REFUSED(ioctl(vm.vcpu, KVM_RUN, 0), EINTR);
		CHECK(!COMMAND(vm.context.fd, PAUSE, NULL));
		for_each_sample(sample, &vm.context) if (sample->mode == SAMPLETOP_MODE_GUEST)
			take_sample(sample);
	}
}

static bool piece_is(unsigned index, uint64_t start, uint64_t end)
{
	const struct piece *piece = &seen.pieces[index];

	if (index >= seen.count || piece->address != start || piece->size != end - start)
		return false;
	for (uint64_t at = start; at < end; at += 8)
		if (piece->words[(at - start) / 8] != *word_of(at))
			return false;
	return true;
}

static void check_one_stack(void)
{
	uint64_t top = map_pages(STACK(0), 4);

	vm.regs.rsp = top - 2 * PAGE - 24;
	vm.regs.rdx = 1;
	vm.regs.rbx = 3;
	vm.regs.rbp = 6;
	vm.regs.r13 = 13;
	vm_run();
	CHECK(seen.sample->guest_address - KERNEL_CODE < 50);
	CHECK(seen.guest->regs[SAMPLETOP_GUEST_SP] == vm.regs.rsp);
	CHECK(seen.guest->regs[1] == 1 && seen.guest->regs[3] == 3);
	CHECK(seen.guest->regs[6] == 6 && seen.guest->regs[13] == 13);
	CHECK(seen.guest->cr3 == vm.root && !seen.guest->layout);
	CHECK(!(seen.guest->flags & SAMPLETOP_GUEST_5_LEVELS) == (vm.levels == 4));
	CHECK(seen.count == 1 && piece_is(0, vm.regs.rsp, top));
	CHECK(seen.sample->stack_end == SAMPLETOP_END_TOP);
	/* The guest never touched its stack, and the copy set no accessed bit. */
	for (unsigned level = 1; level <= 3; level++)
		CHECK(*entry_for(vm.root, top - PAGE, level) % PAGE == PAGE_ANY);
}

static void registers_and_stack_with_four_levels(void)
{
	vm_create(4, 0);
	check_one_stack();
}

static void registers_and_stack_with_five_levels(void)
{
	vm_create(5, 0);
	skip_unless(!ioctl(vm.vcpu, KVM_SET_SREGS, &vm.sregs), "this CPU has four levels");
	check_one_stack();
}

static void page_table_isolation(void)
{
	vm_create(4, 0);
	vm.sregs.cr3 = vm.root + PAGE;
	map_code(vm.sregs.cr3);
	check_one_stack();
}

static void an_exception_in_an_interrupt_in_a_task(void)
{
	vm_create(4, 0);

	uint64_t exception = map_pages(STACK(0), 2), interrupt = map_pages(STACK(1), 4);
	uint64_t task = map_pages(STACK(2), 4);

	vm.regs.rsp = exception - 400;
	*word_of(exception - 16) = interrupt - 800;
	*word_of(interrupt - 8) = task - 5000;
	*word_of(task - 16) = USER_CODE; /* user mode's stack pointer, which is not followed */
	vm_run();
	CHECK(seen.count == 3 && seen.sample->stack_end == SAMPLETOP_END_TOP);
	CHECK(piece_is(0, exception - 400, exception) && piece_is(1, interrupt - 800, interrupt));
	CHECK(piece_is(2, task - 5000, task));
}

static void every_copy_has_an_end(void)
{
	vm_create(4, 0);

	uint64_t first = map_pages(STACK(0), 1), second = map_pages(STACK(1), 1);

	vm.regs.rsp = *word_of(second - 8) = first - 64;
	*word_of(first - 8) = second - 64;
	vm_run();
	CHECK(seen.count == SAMPLETOP_GUEST_STACKS);
	CHECK(seen.sample->stack_end == SAMPLETOP_END_LIMIT);

	/* A large page has no guard page. */
	*entry_for(vm.root, PER_CPU, 2) = HIGH | PAGE_ANY | PAGE_LARGE;
	vm.regs.rsp = PER_CPU + 8;
	*words_at(HIGH + vm.regs.rsp % MEMORY) = 42;
	vm_run();
	CHECK(seen.count == 1 && seen.pieces[0].size == SAMPLETOP_GUEST_STACK_BYTES);
	CHECK(seen.pieces[0].words[0] == 42 && seen.sample->stack_end == SAMPLETOP_END_LIMIT);

	/* The second page is outside the guest's memory. */
	vm.regs.rsp = map_pages(STACK(2), 1) - 64;
	*entry_for(vm.root, STACK(2) + PAGE, 1) = PAGE_ADDRESS | PAGE_ANY;
	vm_run();
	CHECK(seen.count == 1 && seen.sample->stack_end == SAMPLETOP_END_UNREADABLE);

	const uint64_t pointers[] = { STACK(9), USER_CODE, -8ULL, 1ULL << 63 };

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		vm.regs.rsp = pointers[i];
		vm_run();
		CHECK(!seen.count && seen.sample->stack_end == SAMPLETOP_END_UNREADABLE);
	}
}

static void set_kernel_gs_base(uint64_t base)
{
	struct kvm_msrs *msrs = calloc(1, sizeof(*msrs) + sizeof(msrs->entries[0]));

	msrs->nmsrs = 1;
	msrs->entries[0] = (struct kvm_msr_entry){ .index = MSR_KERNEL_GS_BASE, .data = base };
	CHECK(checked(vm.vcpu, KVM_SET_MSRS, msrs) == 1);
	free(msrs);
}

/* The current task is a thread of "postgres", pid 77. The name crosses the edge of a page. */
static struct sampletop_guest_layout make_task(void)
{
	uint64_t thread = TASKS, leader = TASKS + PAGE - 40;

	map_pages(PER_CPU, 1);
	map_pages(TASKS, 2);
	*word_of(PER_CPU + 64) = thread;
	*word_of(thread + 8) = leader;
	*word_of(thread + 16) = 77;
	memcpy(word_of(leader + 32), "postgres", 8);
	memcpy(word_of(leader + 40), ": main\0", 8);
	return (struct sampletop_guest_layout){ .serial = 5,
						.root = vm.root,
						.current_task = 64,
						.pid = getpid(),
						.group_leader = 8,
						.tgid = 16,
						.comm = 32 };
}

static void check_task(void)
{
	vm_run();
	CHECK(seen.guest->per_cpu_base == PER_CPU && seen.guest->layout == 5);
	CHECK(seen.guest->pid == 77 && !strcmp(seen.guest->name, "postgres: main"));
}

static void the_current_task_in_the_kernel(void)
{
	vm_create(4, 0);

	struct sampletop_guest_layout layout = make_task(), other = layout;

	/* Another VM's layout, which has the same slot. */
	other.pid += 1024;
	CHECK(!COMMAND(vm.context.fd, SET_GUEST, &other));
	vm.sregs.gs.base = PER_CPU;
	vm_run();
	CHECK(seen.guest->per_cpu_base == PER_CPU && !seen.guest->layout);
	CHECK(!COMMAND(vm.context.fd, SET_GUEST, &layout));
	check_task();

	/* Before SWAPGS. */
	vm.sregs.gs.base = USER_CODE;
	set_kernel_gs_base(PER_CPU);
	check_task();

	/* After a reboot the old table is of no use, but the stack is still copied. */
	layout.root = page_new();
	CHECK(!COMMAND(vm.context.fd, SET_GUEST, &layout));
	check_one_stack();
}

static void user_mode_shows_its_task_and_nothing_else(void)
{
	vm_create(4, 3);

	struct sampletop_guest_layout layout = make_task();

	CHECK(!COMMAND(vm.context.fd, SET_GUEST, &layout));
	vm.sregs.cr3 = page_new();
	map_code(vm.sregs.cr3);
	vm.regs.rax = vm.regs.rsp = vm.sregs.gs.base = TASKS;
	set_kernel_gs_base(PER_CPU);
	check_task();
	CHECK(!seen.count);
	for (unsigned i = 0; i < SAMPLETOP_GUEST_REGS; i++)
		CHECK(!seen.guest->regs[i]);
}

static void a_32_bit_guest_is_not_read(void)
{
	vm_create(4, 0);
	vm.sregs.cs.l = 0;
	vm.sregs.cs.db = 1;
	vm.sregs.cr0 = 0x33;
	vm.sregs.efer = vm.sregs.cr3 = vm.regs.rip = 0;
	vm_run();
	CHECK(seen.guest->flags == SAMPLETOP_GUEST_NOT_64_BIT && !seen.count);
}

static void bad_layouts_are_refused(void)
{
	vm_create(4, 0);

	struct sampletop_guest_layout good = make_task(), bad[] = { good, good, good };

	bad[0].serial = bad[1].pid = 0;
	bad[2].root++;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		REFUSED(COMMAND(vm.context.fd, SET_GUEST, &bad[i]), EINVAL);
	REFUSED(COMMAND(context_open((struct sampletop_config){ 0 }, MIB).fd, SET_GUEST, &good),
		EINVAL);
	CHECK(!setuid(65534));
	REFUSED(COMMAND(vm.context.fd, SET_GUEST, &good), EPERM);
}

int main(UNUSED int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(registers_and_stack_with_four_levels),
		CASE(registers_and_stack_with_five_levels),
		CASE(page_table_isolation),
		CASE(an_exception_in_an_interrupt_in_a_task),
		CASE(every_copy_has_an_end),
		CASE(the_current_task_in_the_kernel),
		CASE(user_mode_shows_its_task_and_nothing_else),
		CASE(a_32_bit_guest_is_not_read),
		CASE(bad_layouts_are_refused),
	};

	return cases_main(argv[1], cases, ARRAY_SIZE(cases));
}
