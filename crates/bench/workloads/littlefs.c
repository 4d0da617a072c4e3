/* Tests littlefs on a disk in RAM, against a model of its files. Some blocks wear out on the way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lfs.h"

enum { BLOCK = 256, BLOCKS = 192, CACHE = 64, FILES = 12, LARGEST = 1500, ROUNDS = 400 };

#define CHECK(condition) do { if (!(condition)) { printf("line %d fails\n", __LINE__); abort(); } } while (0)

static unsigned char disk[BLOCKS][BLOCK], caches[4][CACHE], content[FILES][LARGEST];
static int sizes[FILES], is_worn[BLOCKS];
static lfs_t lfs;

static unsigned roll(unsigned sides) {
  static uint32_t state = 1;
  return (state = state * 1103515245 + 12345) / 65536 % sides;
}

static int disk_read(const struct lfs_config *config, lfs_block_t block, lfs_off_t offset, void *to, lfs_size_t size) {
  return (void)config, memcpy(to, &disk[block][offset], size), 0;
}

static int disk_write(const struct lfs_config *config, lfs_block_t block, lfs_off_t offset, const void *from, lfs_size_t size) {
  return (void)config, is_worn[block] ? LFS_ERR_CORRUPT : (memcpy(&disk[block][offset], from, size), 0);
}

static int disk_erase(const struct lfs_config *config, lfs_block_t block) { return (void)config, memset(disk[block], 0xff, BLOCK), 0; }

static int disk_sync(const struct lfs_config *config) { return (void)config, 0; }

static const struct lfs_config config = {
    .read = disk_read, .prog = disk_write, .erase = disk_erase, .sync = disk_sync,
    .read_size = 16, .prog_size = 16, .block_size = BLOCK, .block_count = BLOCKS, .block_cycles = 20,
    .cache_size = CACHE, .lookahead_size = 8,
    .read_buffer = caches[0], .prog_buffer = caches[1], .lookahead_buffer = caches[2],
};
static const struct lfs_file_config buffered = {.buffer = caches[3]};

static const char *name_of(int number, char *name) {
  return strcpy(name, number % 3 ? "one/file a" : "one/two/f a"), name[strlen(name) - 1] += number, name;
}

static void change(int number, const char *name) {
  lfs_file_t file;
  CHECK(lfs_file_opencfg(&lfs, &file, name, LFS_O_RDWR | LFS_O_CREAT, &buffered) == 0);
  sizes[number] = sizes[number] < 0 ? 0 : sizes[number];
  const int start = roll(sizes[number] + 1), most = roll(2) ? 20 : 400;
  const int count = roll(most) % (LARGEST - start + 1);
  for (int i = 0; i < count; i++)
    content[number][start + i] = roll(256);
  CHECK(lfs_file_seek(&lfs, &file, start, LFS_SEEK_SET) == start);
  CHECK(lfs_file_write(&lfs, &file, content[number] + start, count) == count);
  sizes[number] = start + count > sizes[number] ? start + count : sizes[number];
  if (!roll(5))
    CHECK(lfs_file_truncate(&lfs, &file, sizes[number] = roll(sizes[number] + 1)) == 0);
  CHECK(lfs_file_close(&lfs, &file) == 0);
}

static void compare(int number, const char *name) {
  static unsigned char found[LARGEST];
  lfs_file_t file;
  CHECK(lfs_file_opencfg(&lfs, &file, name, LFS_O_RDONLY, &buffered) == (sizes[number] < 0 ? LFS_ERR_NOENT : 0));
  if (sizes[number] < 0)
    return;
  CHECK(lfs_file_read(&lfs, &file, found, LARGEST) == sizes[number] && !memcmp(found, content[number], sizes[number]));
  CHECK(lfs_file_close(&lfs, &file) == 0);
}

static void count_files(void) {
  int left = 0;
  for (int number = 0; number < FILES; number++)
    left += sizes[number] >= 0;
  for (int depth = 0; depth < 2; depth++) {
    lfs_dir_t folder;
    struct lfs_info info;
    CHECK(lfs_dir_open(&lfs, &folder, depth ? "/one/./two" : "one/two/..") == 0);
    while (lfs_dir_read(&lfs, &folder, &info) > 0)
      left -= info.type == LFS_TYPE_REG;
    CHECK(lfs_dir_close(&lfs, &folder) == 0);
  }
  CHECK(left == 0 && lfs_fs_size(&lfs) > 0);
}

static void one_round(void) {
  char name[16], other_name[16];
  const int number = roll(FILES), other = roll(FILES), missing = sizes[number] < 0 ? LFS_ERR_NOENT : 0;
  name_of(number, name);
  switch (roll(10)) {
  case 0:
    CHECK(lfs_remove(&lfs, name) == missing);
    sizes[number] = -1;
    break;
  case 1:
    CHECK(lfs_rename(&lfs, name, name_of(other, other_name)) == missing);
    if (!missing && other != number)
      memcpy(content[other], content[number], LARGEST), sizes[other] = sizes[number], sizes[number] = -1;
    break;
  case 2:
    CHECK(lfs_setattr(&lfs, name, 'a', "mark", 4) == missing);
    CHECK(missing || lfs_getattr(&lfs, name, 'a', other_name, sizeof other_name) == 4);
    break;
  case 3:
    CHECK(lfs_unmount(&lfs) == 0 && lfs_mount(&lfs, &config) == 0);
    is_worn[2 + roll(BLOCKS - 2)] = 1;
    count_files();
    break;
  default:
    change(number, name);
  }
  compare(number, name);
}

int main(void) {
  CHECK(lfs_mount(&lfs, &config) == LFS_ERR_CORRUPT && lfs_format(&lfs, &config) == 0 && lfs_mount(&lfs, &config) == 0);
  CHECK(lfs_mkdir(&lfs, "one") == 0 && lfs_mkdir(&lfs, "one/two") == 0 && lfs_mkdir(&lfs, "one") == LFS_ERR_EXIST);
  CHECK(lfs_remove(&lfs, "one") == LFS_ERR_NOTEMPTY && lfs_mkdir(&lfs, "gone") == 0 && lfs_remove(&lfs, "gone") == 0);
  memset(sizes, -1, sizeof sizes);
  for (int round = 0; round < ROUNDS; round++)
    one_round();
#ifdef __ARM_ARCH_7M__
  /* The board's counter runs at 25 MHz, and the emulator takes a nanosecond for each instruction. */
  printf("%u instructions\n", 40 * *(volatile unsigned *)0x40028018);
#endif
  return lfs_unmount(&lfs);
}
