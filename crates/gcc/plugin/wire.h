// Requests to the primrose process, in postcard encoding. `src/wire.rs` is the other end.
//
// | C++      | Rust                                                            |
// | number   | u16, u32, u64, usize, the length of a Vec, an enum's variant    |
// | integer  | i16, i32, i64                                                   |
// | flag     | bool, the tag of an Option                                      |
// | text     | BString, &[u8]; String or &str where it is sure to be UTF-8     |
// | location | diagnostics::Location                                           |
#pragma once

#include "gcc.h"
#include "requests.h"

namespace primrose {

// Says how to start the process. It starts with the first request, so a unit with no work pays nothing.
void configure_server(const char *program, const char *job, const char *machine);
bool server_is_running();
// `Unit::architecture`
const char *architecture();
// `Host::number`
constexpr char host_number[] = "0";

class Reply {
public:
  explicit Reply(std::string bytes) : bytes_(std::move(bytes)) {}

  uint64_t number();
  int64_t integer();
  bool flag() { return number() != 0; }
  std::string text() { return std::string(view()); }
  // It lasts as long as the reply.
  std::string_view view();

private:
  std::string bytes_;
  size_t position_ = 0;
};

class Request {
public:
  explicit Request(OfUnit kind) : Request(0, unsigned(kind)) {}
  explicit Request(OfClone kind) : Request(1, unsigned(kind)) {}
  explicit Request(OfDeclared kind) : Request(2, unsigned(kind)) {}
  explicit Request(OfCover kind) : Request(3, unsigned(kind)) {}
  explicit Request(OfLto kind) : Request(4, unsigned(kind)) {}
  // A part of a request, to `append` to one.
  Request() = default;

  Request &number(uint64_t value);
  Request &integer(int64_t value) { return number((uint64_t(value) << 1) ^ uint64_t(value >> 63)); }
  Request &flag(bool value) { return number(value); }
  Request &text(const char *bytes, size_t length);
  Request &text(const char *string) { return text(string ? string : "", string ? strlen(string) : 0); }
  Request &text(const std::string &string) { return text(string.data(), string.size()); }
  Request &location(location_t where) { return number(where); }
  Request &append(const Request &part) { return bytes_ += part.bytes_, *this; }
  // As bytes that are stored, not decoded.
  Request &nest(const Request &part) { return text(part.bytes_); }

  // Waits for the answer, and shows the diagnostics that come with it. The request goes on with `ending`.
  Reply ask(std::string_view ending = {});
  // Does not wait. Any diagnostics come with the next answer.
  void tell();
  // As `tell`, but it goes with the next request, which saves waking the process.
  void defer();

private:
  Request(unsigned service, unsigned kind);
  void frame(bool wants_reply, size_t more);
  void send(bool wants_reply, std::string_view ending);

  std::string bytes_;
};

// A list whose length is known only once it has been written.
struct List {
  Request items;
  unsigned length = 0;

  Request &add() {
    length++;
    return items;
  }
  unsigned last() const { return length - 1; }
  void write_to(Request &out) const { out.number(length).append(items); }
};

// The name of a function or variable in the assembly.
const char *symbol_of(tree decl);

} // namespace primrose
