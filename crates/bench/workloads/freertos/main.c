/* Tasks of one priority, and the tick's interrupt, all take new paths through one function. Each logs its own. */
#include <stdio.h>

#include "FreeRTOS.h"
#include "board.h"
#include "queue.h"
#include "task.h"

enum { TASKS = 3, EACH = 700, PATHS = 4096 };

static unsigned char taken[PATHS];
static volatile unsigned interrupted, is_inside[TASKS + 1], is_over;
static QueueHandle_t finished;

#define STEP(bit) if (x >> bit & 1) sum += bit;

__attribute__((noipa)) int bits(unsigned x) {
  volatile int sum = 0;
  STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9) STEP(10) STEP(11)
  return sum;
}

static void take_one(unsigned own) {
  static unsigned states[TASKS + 1] = {1, 2, 3, 4};
  const unsigned value = (states[own] = states[own] * 1103515245 + 12345) >> 16 & (PATHS - 1);
  is_inside[own] = 1;
  bits(value);
  is_inside[own] = 0;
  taken[value] = 1;
}

void vApplicationTickHook(void) {
  static unsigned count;
  interrupted += is_inside[0] | is_inside[1] | is_inside[2];
  if (!is_over && count++ < EACH)
    take_one(TASKS);
}

static void work(void *own) {
  for (int i = 0; i < EACH; i++)
    take_one((unsigned)own);
  xQueueSend(finished, &own, portMAX_DELAY);
  vTaskSuspend(NULL);
}

/* The kernel goes on ticking during the dump. */
static void report(void *own) {
  for (int i = 0; i < TASKS; i++)
    xQueueReceive(finished, &own, portMAX_DELAY);
  is_over = 1;
  for (int value = 0; value < PATHS; value++)
    if (taken[value])
      printf("took %d\n", value);
  printf("interrupted %u\n", interrupted);
  primrose_dump(board_write, NULL);
  board_stop(0);
}

int main(void) {
  finished = xQueueCreate(TASKS, sizeof(void *));
  for (unsigned own = 0; own < TASKS; own++)
    xTaskCreate(work, "work", configMINIMAL_STACK_SIZE, (void *)own, 1, NULL);
  xTaskCreate(report, "report", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
  vTaskStartScheduler();
  return 1;
}
