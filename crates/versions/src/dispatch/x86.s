/* Takes a target's table of names in rdi. Returns all ones in rax if PRIMROSE_MAX_TARGET lets it run. */
/* rbx: the table. rbp: the next entry of environ, or 0 when reading the file r12. rsi to r13: unread text. */
/* r14: what is left to match of the variable's name, or 0 in another variable. */
/* r8d: the hash of the word so far. r9: what the words cover. r10d: nonzero once the value has a letter. */
	subq $256, %rsp
	.cfi_adjust_cfa_offset 256
	movq %rdi, %rbx
	xorl %r8d, %r8d
	xorl %r9d, %r9d
	xorl %r10d, %r10d
	movq $-1, %r12
	xorl %r13d, %r13d
	leaq .LSELF_variable(%rip), %r14
	.weakref SELF_environ, __environ
	movq SELF_environ@GOTPCREL(%rip), %rbp
	testq %rbp, %rbp
	jz .LSELF_open
	movq (%rbp), %rbp
	testq %rbp, %rbp
	jnz .LSELF_entry
/* There is no C library, or it has not started yet. */
.LSELF_open:
	movl $257, %eax
	movl $-100, %edi
	leaq .LSELF_environ(%rip), %rsi
	movl $0x80000, %edx
	syscall
	movq %rax, %r12
.LSELF_read:
	xorl %eax, %eax
	movl %r12d, %edi
	movq %rsp, %rsi
	movl $256, %edx
	syscall
	cmpq $-4, %rax
	je .LSELF_read
	testq %rax, %rax
	jle .LSELF_unset
	leaq (%rsi,%rax), %r13
	jmp .LSELF_byte
.LSELF_entry:
	movq (%rbp), %rsi
	addq $8, %rbp
	testq %rsi, %rsi
	jz .LSELF_unset
.LSELF_byte:
	cmpq %r13, %rsi
	je .LSELF_read
	movzbl (%rsi), %eax
	incq %rsi
	testq %r14, %r14
	jz .LSELF_other
	cmpb $0, (%r14)
	je .LSELF_value
	incq %r14
	cmpb -1(%r14), %al
	je .LSELF_byte
.LSELF_other:
	leaq .LSELF_variable(%rip), %r14
	testq %rbp, %rbp
	jnz .LSELF_entry
	testl %eax, %eax
	cmovnzq %rbp, %r14
	jmp .LSELF_byte
/* An equals sign drops the word before it. A semicolon, and anything up to a comma, ends a word. */
.LSELF_value:
	orl %eax, %r10d
	cmpl $61, %eax
	je .LSELF_restart
	movq %rbx, %rdx
	cmpl $59, %eax
	je .LSELF_search
	cmpl $44, %eax
	jbe .LSELF_search
	xorl %eax, %r8d
	imull $0x01000193, %r8d, %r8d
	jmp .LSELF_byte
.LSELF_search:
	movl (%rdx), %ecx
	addq $12, %rdx
	jrcxz .LSELF_searched
	cmpl %ecx, %r8d
	jne .LSELF_search
	orq -8(%rdx), %r9
.LSELF_searched:
	testl %eax, %eax
	jz .LSELF_ended
.LSELF_restart:
	xorl %r8d, %r8d
	jmp .LSELF_byte
.LSELF_ended:
	testl %r10d, %r10d
	jz .LSELF_unset
/* A privileged program has differing user or group ids, or else the kernel will not dump it. */
	movl $102, %eax
	syscall
	movl %eax, %edx
	movl $107, %eax
	syscall
	cmpl %eax, %edx
	jne .LSELF_unset
	movl $104, %eax
	syscall
	movl %eax, %edx
	movl $108, %eax
	syscall
	cmpl %eax, %edx
	jne .LSELF_unset
	movl $157, %eax
	movl $3, %edi
	syscall
	testq $-3, %rax
	jnz .LSELF_close
.LSELF_unset:
	movq $-1, %r9
.LSELF_close:
	movq %r12, %rdi
	testq %rdi, %rdi
	js .LSELF_done
	movl $3, %eax
	syscall
.LSELF_done:
	movq %r9, %rax
	addq $256, %rsp
	.cfi_adjust_cfa_offset -256
