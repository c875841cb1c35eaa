/* SPDX-License-Identifier: GPL-2.0-or-later */
/* As in video codecs: no unwind information, and the old stack pointer kept on the new stack. */
	.text
	.globl by_assembly
by_assembly:
	push %rbx
	mov %rsp, %rax
	and $-64, %rsp
	sub $192, %rsp
	mov %rax, 184(%rsp)
	call in_register
	mov 184(%rsp), %rsp
	pop %rbx
	ret

in_register:
	push %r12
	mov %rsp, %r12
	and $-128, %rsp
	call last
	mov %r12, %rsp
	pop %r12
	ret

	.section .note.GNU-stack, "", @progbits
