/* Takes a target's table in rdi, the address of its byte in rsi, and in eax 1 if the CPU lacks it, or else 0. */
/* rbx: the table. rbp: the next entry of environ, or 0 when reading the file r12. rsi to r13: unread text. */
/* r14d: 0 in a variable's name, 1 in the ceiling's value, 2 at the start of the other's value, 3 elsewhere. */
/* r8d: the hash of the word so far. r9: what the words cover. r10d: the flags. */
/* The stack has a buffer of 256 bytes, then 64 for a word of length r15, then the byte's address. */
	subq $328, %rsp
	.cfi_adjust_cfa_offset 328
	movq %rsi, 320(%rsp)
	movq %rdi, %rbx
	movl %eax, %r10d
	xorl %r9d, %r9d
	orq $-1, %r12
	xorl %r13d, %r13d
	.weakref SELF_environ, __environ
	movq SELF_environ@GOTPCREL(%rip), %rbp
	testq %rbp, %rbp
	jz .LSELF_open
	movq (%rbp), %rbp
	testq %rbp, %rbp
	jnz .LSELF_next
/* There is no C library, or it has not started yet. */
.LSELF_open:
	movl $257, %eax
	movl $-100, %edi
	leaq .LSELF_environ(%rip), %rsi
	movl $0x80000, %edx
	syscall
	movq %rax, %r12
	movq %rsi, %r13
.LSELF_next:
	xorl %r14d, %r14d
	testq %rbp, %rbp
	jz .LSELF_restart
	movq (%rbp), %rsi
	addq $8, %rbp
	testq %rsi, %rsi
	jz .LSELF_scanned
/* The first unknown word stays in its buffer. */
.LSELF_restart:
	xorl %r8d, %r8d
	testb ${HAS_UNKNOWN}, %r10b
	cmovzl %r8d, %r15d
.LSELF_byte:
	cmpq %r13, %rsi
	jne .LSELF_take
.LSELF_read:
	xorl %eax, %eax
	movl %r12d, %edi
	movq %rsp, %rsi
	movl $256, %edx
	syscall
	cmpq $-4, %rax
	je .LSELF_read
	testq %rax, %rax
	jle .LSELF_scanned
	leaq (%rsi,%rax), %r13
.LSELF_take:
	movzbl (%rsi), %eax
	incq %rsi
	cmpl $1, %r14d
	je .LSELF_value
	testl %eax, %eax
	jz .LSELF_next
	cmpl $2, %r14d
	ja .LSELF_byte
	je .LSELF_show
	cmpb $61, %al
	jne .LSELF_hash
	movb $2, %r14b
	cmpl ${SHOW_HASH}, %r8d
	je .LSELF_byte
	cmpl ${CEILING_HASH}, %r8d
	jne .LSELF_skip
	testb ${SAW_CEILING}, %r10b
	jnz .LSELF_skip
	orb ${SAW_CEILING}, %r10b
	movb $1, %r14b
	jmp .LSELF_restart
.LSELF_show:
	cmpb $48, %al
	je .LSELF_skip
	orb ${SHOWS}, %r10b
.LSELF_skip:
	movb $3, %r14b
	testq %rbp, %rbp
	jnz .LSELF_next
	jmp .LSELF_byte
/* An equals sign drops the word before it. A semicolon, and anything up to a comma, ends a word. */
.LSELF_value:
	testl %eax, %eax
	jz .LSELF_word
	orb ${HAS_CEILING}, %r10b
	cmpb $61, %al
	je .LSELF_restart
	cmpb $59, %al
	je .LSELF_word
	cmpb $44, %al
	jbe .LSELF_word
	testb ${HAS_UNKNOWN}, %r10b
	jnz .LSELF_hash
	cmpl $63, %r15d
	jae .LSELF_hash
	movb %al, 256(%rsp,%r15)
	incl %r15d
.LSELF_hash:
	xorl %eax, %r8d
	imull $0x01000193, %r8d, %r8d
	jmp .LSELF_byte
.LSELF_word:
	testl %r8d, %r8d
	jz .LSELF_searched
	leaq .LSELF_data(%rip), %rdx
	movl ${NAMES}, %ecx
.LSELF_search:
	cmpl -4(%rdx,%rcx,4), %r8d
	je .LSELF_found
	loop .LSELF_search
	testb ${IN_OPTIONS}, %r10b
	jnz .LSELF_searched
	orb ${HAS_UNKNOWN}, %r10b
	jmp .LSELF_searched
.LSELF_found:
	movzbl 3(%rbx,%rcx), %ecx
	orq 4+{NAMES}(%rbx,%rcx,8), %r9
.LSELF_searched:
	testl %eax, %eax
	jz .LSELF_next
	cmpb $59, %al
	jne .LSELF_restart
	orb ${IN_OPTIONS}, %r10b
	jmp .LSELF_restart
.LSELF_scanned:
	movq %r12, %rdi
	testq %rdi, %rdi
	js .LSELF_closed
	movl $3, %eax
	syscall
.LSELF_closed:
	testb ${HAS_CEILING}|{SHOWS}, %r10b
	jz .LSELF_decide
/* A privileged program has differing user or group ids, or else the kernel will not dump it. */
	movl $102, %eax
	syscall
	movl %eax, %edx
	movl $107, %eax
	syscall
	cmpl %eax, %edx
	jne .LSELF_privileged
	movl $104, %eax
	syscall
	movl %eax, %edx
	movl $108, %eax
	syscall
	cmpl %eax, %edx
	jne .LSELF_privileged
	movl $157, %eax
	movl $3, %edi
	syscall
	testq $-3, %rax
	jnz .LSELF_decide
.LSELF_privileged:
	andl ${CPU_LACKS}, %r10d
/* rbp and r12d: the message on the choice, and its length. */
.LSELF_decide:
	movb ${DOES_NOT_RUN}, %al
	leaq .LSELF_lacking(%rip), %rbp
	movl ${lacking}, %r12d
	testb ${CPU_LACKS}, %r10b
	jnz .LSELF_store
	testb ${HAS_CEILING}, %r10b
	jz .LSELF_runs
	leaq .LSELF_excluded(%rip), %rbp
	movb ${excluded}, %r12b
	incq %r9
	jnz .LSELF_store
.LSELF_runs:
	movb ${RUNS}, %al
	leaq .LSELF_running(%rip), %rbp
	movb ${running}, %r12b
.LSELF_store:
	movq 320(%rsp), %r8
	movb %al, (%r8)
/* The buffer takes a list of edx pieces for writev. Whoever first sets a message's byte writes it. */
	movq %rsp, %rdi
	xorl %edx, %edx
	testb ${HAS_UNKNOWN}, %r10b
	jz .LSELF_choice
	xchgb %al, .LSELF_warned(%rip)
	testb %al, %al
	jnz .LSELF_choice
	leaq .LSELF_unknown(%rip), %rax
	movq %rax, (%rdi)
	movq ${unknown}, 8(%rdi)
	leaq 256(%rsp), %rax
	movb $10, (%rax,%r15)
	incl %r15d
	movq %rax, 16(%rdi)
	movq %r15, 24(%rdi)
	addq $32, %rdi
	movb $2, %dl
.LSELF_choice:
	testb ${SHOWS}, %r10b
	jz .LSELF_write
	xchgb %r10b, 1(%r8)
	testb %r10b, %r10b
	jnz .LSELF_write
	movq %rbp, (%rdi)
	movq %r12, 8(%rdi)
	movzwl (%rbx), %eax
	addq %rbx, %rax
	movq %rax, 16(%rdi)
	movzwl 2(%rbx), %eax
	movq %rax, 24(%rdi)
	addl $2, %edx
.LSELF_write:
	testl %edx, %edx
	jz .LSELF_done
	movl $20, %eax
	movl $2, %edi
	movq %rsp, %rsi
	syscall
.LSELF_done:
	addq $328, %rsp
	.cfi_adjust_cfa_offset -328
