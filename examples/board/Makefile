# `make` covers a program on an emulated Cortex-M3, and `make BOARD=riscv` on an RV32IMC.
BOARD = arm
PRIMROSE = primrose
CFLAGS = -Os -Wall -Wextra -Werror -ffreestanding -ffunction-sections -fdata-sections

arm_CC = arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb
arm_QEMU = qemu-system-arm -M mps2-an385 -semihosting-config enable=on,chardev=console
riscv_CC = riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32
riscv_QEMU = qemu-system-riscv32 -M virt -bios none -serial chardev:console

export PRIMROSE_DATA = build/$(BOARD)/coverage

report:
	rm -rf build/$(BOARD) && mkdir -p build/$(BOARD)
	$(PRIMROSE) cover $($(BOARD)_CC) $(CFLAGS) -nostdlib -T $(BOARD).ld -Wl,--gc-sections *.c -o build/$(BOARD)/firmware
	$($(BOARD)_QEMU) -display none -chardev file,id=console,path=build/$(BOARD)/console.log -kernel build/$(BOARD)/firmware
	$(PRIMROSE) import build/$(BOARD)/console.log
	$(PRIMROSE) paths --file thermostat.c --decisions=untested

.PHONY: report
