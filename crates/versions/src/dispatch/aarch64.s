/* Takes in x0 a target's two words of hardware capabilities, followed by its table of names, and in x1 the */
/* address of its byte. x19 and x20 keep those. The 256 bytes at sp are a buffer. */
	mov x19, x0
	mov x20, x1
/* x21 and x22: AT_HWCAP and AT_HWCAP2, from the C library if it is there and bound, or else from /proc. */
	.weakref SELF_getauxval, getauxval
	adrp x22, :got:SELF_getauxval
	ldr x22, [x22, :got_lo12:SELF_getauxval]
	cbz x22, .LSELF_open_auxv
	mov x0, 16
	blr x22
	mov x21, x0
	mov x0, 26
	blr x22
	mov x22, x0
	b .LSELF_capabilities
.LSELF_open_auxv:
	mov x21, 0
	mov x0, -100
	adrp x1, .LSELF_auxv
	add x1, x1, :lo12:.LSELF_auxv
	mov x2, 0x80000
	mov x8, 56
	svc 0
	tbnz x0, 63, .LSELF_capabilities
	mov x12, x0
.LSELF_read_auxv:
	mov x0, x12
	mov x1, sp
	mov x2, 16
	mov x8, 63
	svc 0
	cmn x0, 4
	b.eq .LSELF_read_auxv
	cmp x0, 16
	b.ne .LSELF_close_auxv
	ldp x0, x1, [sp]
	cmp x0, 16
	csel x21, x1, x21, eq
	cmp x0, 26
	csel x22, x1, x22, eq
	b .LSELF_read_auxv
.LSELF_close_auxv:
	mov x0, x12
	mov x8, 57
	svc 0
.LSELF_capabilities:
	mov x9, 0
	ldp x0, x1, [x19], 16
	bic x0, x0, x21
	bic x1, x1, x22
	orr x0, x0, x1
	cbnz x0, .LSELF_store
/* x11: the next entry of environ, or 0 when reading the file x12. x15 to x13: unread text. */
/* x14: what is left to match of the variable's name x7, or 0 in another variable. */
/* w6: the hash of the word so far. x9: what the words cover. w10: nonzero once the value has a letter. */
	mov w6, 0
	mov w10, 0
	mov x12, -1
	mov x13, 0
	adrp x7, .LSELF_variable
	add x7, x7, :lo12:.LSELF_variable
	mov x14, x7
	.weakref SELF_environ, __environ
	adrp x11, :got:SELF_environ
	ldr x11, [x11, :got_lo12:SELF_environ]
	cbz x11, .LSELF_open
	ldr x11, [x11]
	cbnz x11, .LSELF_entry
/* There is no C library, or it has not started yet. */
.LSELF_open:
	mov x0, -100
	adrp x1, .LSELF_environ
	add x1, x1, :lo12:.LSELF_environ
	mov x2, 0x80000
	mov x8, 56
	svc 0
	mov x12, x0
.LSELF_read:
	mov x0, x12
	mov x1, sp
	mov x2, 256
	mov x8, 63
	svc 0
	cmn x0, 4
	b.eq .LSELF_read
	cmp x0, 0
	b.le .LSELF_unset
	mov x15, sp
	add x13, x15, x0
	b .LSELF_byte
.LSELF_entry:
	ldr x15, [x11], 8
	cbz x15, .LSELF_unset
.LSELF_byte:
	cmp x15, x13
	b.eq .LSELF_read
	ldrb w0, [x15], 1
	cbz x14, .LSELF_other
	ldrb w1, [x14]
	cbz w1, .LSELF_value
	add x14, x14, 1
	cmp w0, w1
	b.eq .LSELF_byte
.LSELF_other:
	mov x14, x7
	cbnz x11, .LSELF_entry
	cbz w0, .LSELF_byte
	mov x14, 0
	b .LSELF_byte
/* An equals sign drops the word before it. A semicolon, and anything up to a comma, ends a word. */
.LSELF_value:
	orr w10, w10, w0
	cmp w0, 61
	b.eq .LSELF_restart
	mov x2, x19
	cmp w0, 59
	b.eq .LSELF_search
	cmp w0, 44
	b.ls .LSELF_search
	eor w6, w6, w0
	mov w1, 0x0193
	movk w1, 0x0100, lsl 16
	mul w6, w6, w1
	b .LSELF_byte
.LSELF_search:
	ldr w1, [x2], 12
	cbz w1, .LSELF_searched
	cmp w1, w6
	b.ne .LSELF_search
	ldur x1, [x2, -8]
	orr x9, x9, x1
.LSELF_searched:
	cbz w0, .LSELF_ended
.LSELF_restart:
	mov w6, 0
	b .LSELF_byte
.LSELF_ended:
	cbz w10, .LSELF_unset
/* A privileged program has differing user or group ids, or else the kernel will not dump it. */
	mov x8, 174
	svc 0
	mov w3, w0
	mov x8, 175
	svc 0
	cmp w0, w3
	b.ne .LSELF_unset
	mov x8, 176
	svc 0
	mov w3, w0
	mov x8, 177
	svc 0
	cmp w0, w3
	b.ne .LSELF_unset
	mov x0, 3
	mov x8, 167
	svc 0
	tst x0, -3
	b.ne .LSELF_close
.LSELF_unset:
	mov x9, -1
.LSELF_close:
	tbnz x12, 63, .LSELF_store
	mov x0, x12
	mov x8, 57
	svc 0
.LSELF_store:
	mov w0, YES
	mov w1, NO
	cmn x9, 1
	csel w0, w0, w1, eq
	strb w0, [x20]
