/* The data as lines of text, which pass through a terminal unharmed. Each has an address and some words that are there,
   in hexadecimal. Words that are left out are zero. The header is first, and last comes a CRC-32 at address zero.

   Tracking goes on meanwhile. A state is whole before anything links to it, and lies after its parent, so going from the
   records to the end of the memory sees a whole trie. */

enum { LINE_WORDS = 8 };

struct output {
  void (*write)(const void *bytes, __SIZE_TYPE__ count, void *context);
  void *context;
  u32 crc;
};

static void primrose_send(struct output *output, uptr address, uptr *words, uptr count) {
  static const char primrose_prefix[] = "primrose:";
  enum { PREFIX = sizeof primrose_prefix - 1 };
  for (uptr done = 0; done < count; done += LINE_WORDS) {
    char line[PREFIX + (1 + LINE_WORDS) * 2 * sizeof(uptr) + 1], *end = line;
    uptr any = !address;
    for (const char *letter = primrose_prefix; *letter;)
      *end++ = *letter++;
    for (uptr index = 0; index <= LINE_WORDS && done + index <= count; index++) {
      const uptr word = index ? LOAD(&words[done + index - 1]) : address + done * sizeof(uptr);
      any |= index ? word : 0;
      for (int shift = 8 * sizeof word - 4; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[word >> shift & 15];
    }
    if (!any)
      continue;
    for (const char *digit = line + PREFIX; digit < end; digit++) {
      output->crc ^= *digit;
      for (int bit = 0; bit < 8; bit++)
        output->crc = output->crc >> 1 ^ (output->crc & 1 ? 0xedb88320 : 0);
    }
    *end++ = '\n';
    output->write(line, end - line, output->context);
  }
}

void primrose_dump(void (*write)(const void *bytes, __SIZE_TYPE__ count, void *context), void *context) {
  struct output output = {write, context, -1};
  struct header *live = &primrose_memory.header;
  primrose_make_ready();
  /* `write` may be covered, and enrol. */
  union {
    struct header header;
    uptr words[sizeof *live / sizeof(uptr)];
  } copy;
  for (uptr index = sizeof *live / sizeof(uptr); index-- > 0;)
    copy.words[index] = LOAD((uptr *)live + index);
  primrose_send(&output, (uptr)live, copy.words, sizeof copy / sizeof(uptr));
  uptr left = copy.header.count;
  for (struct record *record = copy.header.records; record && left-- > 0; record = record->next)
    primrose_send(&output, (uptr)record, (uptr *)record, record->size);
  primrose_send(&output, (uptr)primrose_memory.words, primrose_memory.words, copy.header.used);
  uptr crc = (u32)~output.crc;
  primrose_send(&output, 0, &crc, 1);
}
