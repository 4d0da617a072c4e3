#define configCPU_CLOCK_HZ 25000000
/* A tick every few thousand instructions. */
#define configTICK_RATE_HZ 110000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 1
#define configMAX_PRIORITIES 3
#define configMINIMAL_STACK_SIZE 512
#define configTOTAL_HEAP_SIZE 32768
#define configMAX_SYSCALL_INTERRUPT_PRIORITY 0x40
#define configENABLE_MPU 0
#define configCHECK_HANDLER_INSTALLATION 0
#define INCLUDE_vTaskSuspend 1

/* The board's names for its handlers. */
#define vPortSVCHandler on_supervisor_call
#define xPortPendSVHandler on_pending_call
#define xPortSysTickHandler on_tick
#define SVC_Handler on_supervisor_call
#define PendSV_Handler on_pending_call
#define SysTick_Handler on_tick
