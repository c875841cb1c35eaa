// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/vm/vm.h"

#include "capture/vm/reasons.h"
#include "query/views/container.h"
#include "unit.h"

static void assert_text(char *got, const char *want)
{
	ck_assert_pstr_eq(got, want);
	free(got);
}

#define NAME_IN(arguments) vm_name_in_arguments(arguments, sizeof(arguments))

TEST(a_vm_has_the_name_that_its_owner_gave)
{
	assert_text(NAME_IN("qemu\0-name\0web"), "web");
	assert_text(NAME_IN("qemu\0-name\0guest=db,,2,debug-threads=on\0-S"), "db,2");
	assert_text(NAME_IN("qemu\0-name\0process=p,guest=late"), "late");
	assert_text(NAME_IN("kvm\0-id\0001\0-name\0mail,debug-threads=on"), "mail");
	assert_text(NAME_IN("firecracker\0--id\0fn-7\0--api-sock\0/run/s"), "fn-7");
	assert_text(NAME_IN("firecracker\0--id=fn-8"), "fn-8");
	assert_text(NAME_IN("qemu\0-name\0debug-threads=on"), NULL);
	assert_text(NAME_IN("cloud-hypervisor\0--identity\0x\0name\0y\0--name"), NULL);
}

static void assert_reason(const struct vm_reasons *reasons, uint32_t first, uint32_t second,
			  const char *want)
{
	const uint32_t record[] = { 0, 0, first, second, 5 };

	assert_text(vm_reasons_name(reasons,
				    vm_reasons_code(reasons, cursor_over(record, sizeof(record)))),
		    want);
}

TEST(exit_reasons_of_vmx_and_svm)
{
	CLEANUP(vm_reasons_deinit) struct vm_reasons reasons;

	ck_assert(vm_reasons_init(
		&reasons,
		"\tfield:unsigned int exit_reason;\toffset:8;\tsize:4;\tsigned:0;\n"
		"\tfield:u32 isa;\toffset:12;\tsize:4;\tsigned:0;\n"
		"\tfield:unsigned int vcpu_id;\toffset:16;\tsize:4;\tsigned:0;\n"
		"print fmt: \"%s\", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, "
		"{ 0, \"EXCEPTION_NMI\" }, { 12, \"HLT\" }) : __print_symbolic(REC->exit_reason, "
		"{ 0x040 + 14, \"PF excp\" }, { -1, \"invalid\" }), __print_flags(0, { 7, \"FLAG\" })"));
	assert_reason(&reasons, 0, 1, "exception_nmi");
	assert_reason(&reasons, 0x8000000c, 1, "hlt");
	assert_reason(&reasons, 0x4e, 2, "pf excp");
	assert_reason(&reasons, UINT32_MAX, 2, "invalid");
	assert_reason(&reasons, 7, 2, "0x7");
	ck_assert_uint_eq(vm_reasons_vcpu(&reasons, cursor_over((uint32_t[]){ 0, 0, 0, 0, 5 }, 20)),
			  6);
}

TEST(exit_reasons_of_arm64)
{
	CLEANUP(vm_reasons_deinit) struct vm_reasons reasons;

	ck_assert(vm_reasons_init(
		&reasons,
		"\tfield:int ret;\toffset:8;\tsize:4;\tsigned:1;\n"
		"\tfield:unsigned int esr_ec;\toffset:12;\tsize:4;\tsigned:0;\n"
		"print fmt: \"%s\", __print_symbolic(REC->ret, {0, \"IRQ\" }, {2, \"TRAP\" }), "
		"__print_symbolic(REC->esr_ec, { (0x01), \"WFx\" }, { ((0x24UL)), \"DABT_LOW\" })"));
	assert_reason(&reasons, 0, 0, "irq");
	assert_reason(&reasons, 2, 1, "wfx");
	assert_reason(&reasons, 2, 0x24, "dabt_low");
	ck_assert_uint_eq(vm_reasons_vcpu(&reasons, cursor_over("", 1)), 0);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(containers_are_known_by_their_cgroups)
{
	assert_text(container_name("/docker/" ID), "docker 0123456789ab");
	assert_text(container_name("/user.slice/libpod-" ID ".scope/container"),
		    "podman 0123456789ab");
	assert_text(container_name("/kubepods.slice/cri-containerd-" ID ".scope"),
		    "containerd 0123456789ab");
	assert_text(container_name("/kubepods/pod12ab/" ID), "container 0123456789ab");
	assert_text(container_name("/lxc.payload.web/init.scope"), "lxc web");
	assert_text(container_name("/system.slice/docker.service"), NULL);
}
