/* Linux clears the predicates, and all but the low 128 bits of each vector, in a system call. QEMU does not, so */
/* this macro takes the instruction's place, and adds that where the CPU has SVE. */
.macro svc number
	.inst 0xd4000001		/* svc 0 */
	str x9, [sp, -16]!
	mrs x9, s3_0_c0_c4_0		/* ID_AA64PFR0_EL1 */
	tbz x9, 32, .Lwithout_sve\@
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	.inst 0x2518e400 + \n		/* pfalse */
	.inst 0x4ea01c00 + \n * 0x10021	/* mov vN.16b, vN.16b */
	.inst 0x4ea01c00 + (\n + 16) * 0x10021
	.endr
.Lwithout_sve\@:
	ldr x9, [sp], 16
.endm
