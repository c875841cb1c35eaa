/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86-64 functions that are hard to unwind. Each writes to the page in %rdi. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name
#define TOUCH movb $1, (%rdi)
/* Moves the stack pointer by an amount that only running the code tells. */
#define LOWER mov %rsp, %r8; and $31, %r8; add $256, %r8; sub %r8, %rsp
#define RAISE add %r8, %rsp

	.text

/* As in LuaJIT: a subroutine is one word deeper than its rule says, and that word is 0. */
FUNCTION(shares_rule)
	.cfi_startproc
	push $0
	.cfi_adjust_cfa_offset 8
	call 1f
	pop %rax
	.cfi_remember_state
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_restore_state
1:	TOUCH
	ret
	.cfi_endproc
END(shares_rule)

/* The rule reads 0 from a slot that has the alignment of a return address. */
FUNCTION(hides_pushes)
	.cfi_startproc
	push $0
	push $0
	TOUCH
	add $16, %rsp
	ret
	.cfi_endproc
END(hides_pushes)

/* The same, and the code does not tell the frame's size either. */
FUNCTION(hides_frame)
	.cfi_startproc
	LOWER
	movq $0, (%rsp)
	TOUCH
	RAISE
	ret
	.cfi_endproc
END(hides_frame)

/* A retpoline, as it is about to "return" to the start of its target. */
FUNCTION(thunk)
	.cfi_startproc
	lea target(%rip), %rax
	call 2f
1:	pause
	jmp 1b
2:	mov %rax, (%rsp)
	TOUCH
	ret
	.cfi_endproc
END(thunk)

FUNCTION(target)
	.cfi_startproc
	ret
	.cfi_endproc
END(target)

/* As in OpenSSL: the entry point picks a version, which keeps the old stack pointer in the red zone. */
FUNCTION(dispatch)
	.cfi_startproc
	test %rdi, %rdi
	jnz red_zone
	ret
	.cfi_endproc
END(dispatch)

FUNCTION(red_zone)
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register rax
	push %rbp
	.cfi_offset rbp, -16
	sub $1000, %rsp
	and $-64, %rsp
	sub $3904, %rsp
	mov %rax, -8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8 /* CFA = *(rsp - 8) + 8 */
	xor %eax, %eax
	xor %ebp, %ebp
	TOUCH
	mov -8(%rsp), %rsp
	.cfi_def_cfa rsp, 8
	mov -8(%rsp), %rbp
	ret
	.cfi_endproc
END(red_zone)

/* The rest have no unwind information. The frame pointer here is still the caller's. */
FUNCTION(frameless)
	LOWER
	TOUCH
	RAISE
	ret
END(frameless)

/* As in OpenBLAS: far from both ends of the function, with the old stack pointer in a register. */
FUNCTION(long_kernel)
	sub $24, %rsp
	mov %rbx, (%rsp)
	mov %rbp, 8(%rsp)
	mov %rsp, %rbx
	sub $512, %rsp
	and $-64, %rsp
	xor %ebp, %ebp
	.rept 5000
	addpd %xmm1, %xmm0
	.endr
	TOUCH
	.rept 5000
	addpd %xmm1, %xmm0
	.endr
	mov %rbx, %rsp
	mov (%rsp), %rbx
	mov 8(%rsp), %rbp
	add $24, %rsp
	ret
END(long_kernel)

/* It has no symbol, jumps hide its start and end, and its frame holds a return address. */
.Lunclear:
	push %rbp
	mov %rsp, %rbp
	push 8(%rbp)
	lea 1f(%rip), %rax
	jmp *%rax
1:	TOUCH
	lea 2f(%rip), %rax
	jmp *%rax
2:	leave
	ret

/* start_coroutine(function, top): the function's return address is 0, so it must not return. */
FUNCTION(start_coroutine)
	mov %rsi, %rsp
	push $0
	jmp *%rdi
END(start_coroutine)

	.data
	.globl unclear
unclear:
	.quad .Lunclear

	.section .note.GNU-stack, "", @progbits
