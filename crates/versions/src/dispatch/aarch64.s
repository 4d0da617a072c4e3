/* Takes in x0 a target's two words of hardware capabilities, followed by its table, and in x1 the address of its */
/* byte. x19 and x20 keep those. The stack has a buffer of 256 bytes, then 64 for a word of length x5. */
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
	ldp x0, x1, [x19], 16
	bic x0, x0, x21
	bic x1, x1, x22
	orr x0, x0, x1
	cmp x0, 0
	cset w10, ne
/* x11: the next entry of environ, or 0 when reading the file x12. x15 to x13: unread text. */
/* w14: 0 in a variable's name, 1 in the ceiling's value, 2 at the start of the other's value, 3 elsewhere. */
/* w6: the hash of the word so far. x7: the word's buffer. x9: what the words cover. w10: the flags. */
	add x7, sp, 256
	mov x9, 0
	mov x12, -1
	mov x13, 0
	mov x15, 0
	.weakref SELF_environ, __environ
	adrp x11, :got:SELF_environ
	ldr x11, [x11, :got_lo12:SELF_environ]
	cbz x11, .LSELF_open
	ldr x11, [x11]
	cbnz x11, .LSELF_next
/* There is no C library, or it has not started yet. */
.LSELF_open:
	mov x0, -100
	adrp x1, .LSELF_environ
	add x1, x1, :lo12:.LSELF_environ
	mov x2, 0x80000
	mov x8, 56
	svc 0
	mov x12, x0
.LSELF_next:
	mov w14, 0
	cbz x11, .LSELF_restart
	ldr x15, [x11], 8
	cbz x15, .LSELF_scanned
/* The first unknown word stays in its buffer. */
.LSELF_restart:
	mov w6, 0
	tst w10, {HAS_UNKNOWN}
	csel x5, x5, xzr, ne
.LSELF_byte:
	cmp x15, x13
	b.ne .LSELF_take
.LSELF_read:
	mov x0, x12
	mov x1, sp
	mov x2, 256
	mov x8, 63
	svc 0
	cmn x0, 4
	b.eq .LSELF_read
	cmp x0, 0
	b.le .LSELF_scanned
	mov x15, sp
	add x13, x15, x0
.LSELF_take:
	ldrb w0, [x15], 1
	cmp w14, 1
	b.eq .LSELF_value
	cbz w0, .LSELF_next
	cmp w14, 2
	b.hi .LSELF_byte
	b.eq .LSELF_show
	cmp w0, 61
	b.ne .LSELF_hash
	mov w14, 2
	movz w1, {SHOW_HASH} & 0xffff
	movk w1, {SHOW_HASH} >> 16, lsl 16
	cmp w6, w1
	b.eq .LSELF_byte
	movz w1, {CEILING_HASH} & 0xffff
	movk w1, {CEILING_HASH} >> 16, lsl 16
	tst w10, {SAW_CEILING}
	ccmp w6, w1, 0, eq
	b.ne .LSELF_skip
	orr w10, w10, {SAW_CEILING}
	mov w14, 1
	b .LSELF_restart
.LSELF_show:
	cmp w0, 48
	b.eq .LSELF_skip
	orr w10, w10, {SHOWS}
.LSELF_skip:
	mov w14, 3
	cbnz x11, .LSELF_next
	b .LSELF_byte
/* An equals sign drops the word before it. A semicolon, and anything up to a comma, ends a word. */
.LSELF_value:
	cbz w0, .LSELF_word
	orr w10, w10, {HAS_CEILING}
	cmp w0, 61
	b.eq .LSELF_restart
	cmp w0, 59
	b.eq .LSELF_word
	cmp w0, 44
	b.ls .LSELF_word
	tst w10, {HAS_UNKNOWN}
	b.ne .LSELF_hash
	cmp x5, 63
	b.hs .LSELF_hash
	strb w0, [x7, x5]
	add x5, x5, 1
.LSELF_hash:
	eor w6, w6, w0
	mov w1, 0x0193
	movk w1, 0x0100, lsl 16
	mul w6, w6, w1
	b .LSELF_byte
.LSELF_word:
	cbz w6, .LSELF_searched
	adrp x2, .LSELF_data
	add x2, x2, :lo12:.LSELF_data
	mov x3, {NAMES}
.LSELF_search:
	sub x3, x3, 1
	ldr w1, [x2, x3, lsl 2]
	cmp w1, w6
	b.eq .LSELF_found
	cbnz x3, .LSELF_search
	tst w10, {IN_OPTIONS}
	b.ne .LSELF_searched
	orr w10, w10, {HAS_UNKNOWN}
	b .LSELF_searched
.LSELF_found:
	add x2, x19, 4
	ldrb w3, [x2, x3]
	add x2, x2, {NAMES}
	ldr x1, [x2, x3, lsl 3]
	orr x9, x9, x1
.LSELF_searched:
	cbz w0, .LSELF_next
	cmp w0, 59
	b.ne .LSELF_restart
	orr w10, w10, {IN_OPTIONS}
	b .LSELF_restart
.LSELF_scanned:
	tbnz x12, 63, .LSELF_closed
	mov x0, x12
	mov x8, 57
	svc 0
.LSELF_closed:
	tst w10, {HAS_CEILING} | {SHOWS}
	b.eq .LSELF_decide
/* A privileged program has differing user or group ids, or else the kernel will not dump it. */
	mov x8, 174
	svc 0
	mov w3, w0
	mov x8, 175
	svc 0
	cmp w0, w3
	b.ne .LSELF_privileged
	mov x8, 176
	svc 0
	mov w3, w0
	mov x8, 177
	svc 0
	cmp w0, w3
	b.ne .LSELF_privileged
	mov x0, 3
	mov x8, 167
	svc 0
	tst x0, -3
	b.ne .LSELF_decide
.LSELF_privileged:
	and w10, w10, {CPU_LACKS}
/* x12 and x13: the message on the choice, and its length. x11: the message on an unknown name, which the others follow. */
.LSELF_decide:
	adrp x11, .LSELF_unknown
	add x11, x11, :lo12:.LSELF_unknown
	mov w0, {DOES_NOT_RUN}
	add x12, x11, {unknown} + {running}
	mov x13, {lacking}
	tst w10, {CPU_LACKS}
	b.ne .LSELF_store
	add x12, x12, {lacking}
	mov x13, {excluded}
	tst w10, {HAS_CEILING}
	ccmn x9, 1, 4, ne
	b.ne .LSELF_store
	mov w0, {RUNS}
	add x12, x11, {unknown}
	mov x13, {running}
.LSELF_store:
	strb w0, [x20], 1
/* The buffer takes a list of x2 pieces for writev. Whoever first sets a message's byte writes it. */
	mov x3, sp
	mov x2, 0
	tst w10, {HAS_UNKNOWN}
	b.eq .LSELF_choice
	adrp x4, .LSELF_warned
	add x4, x4, :lo12:.LSELF_warned
.LSELF_claim_warning:
	ldxrb w1, [x4]
	cbnz w1, .LSELF_choice
	stxrb w1, w0, [x4]
	cbnz w1, .LSELF_claim_warning
	mov w1, 10
	strb w1, [x7, x5]
	add x5, x5, 1
	mov x1, {unknown}
	stp x11, x1, [x3], 16
	stp x7, x5, [x3], 16
	mov x2, 2
.LSELF_choice:
	tst w10, {SHOWS}
	b.eq .LSELF_write
.LSELF_claim_choice:
	ldxrb w1, [x20]
	cbnz w1, .LSELF_write
	stxrb w1, w0, [x20]
	cbnz w1, .LSELF_claim_choice
	ldrh w0, [x19]
	ldrh w1, [x19, 2]
	add x0, x19, x0
	stp x12, x13, [x3]
	stp x0, x1, [x3, 16]
	add x2, x2, 2
.LSELF_write:
	cbz x2, .LSELF_done
	mov x0, 2
	mov x1, sp
	mov x8, 66
	svc 0
.LSELF_done:
