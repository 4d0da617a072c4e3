#include "wire.h"

#include "hooks.h"

#include <version.h>

namespace primrose {
namespace {

// A frame is a 32-bit length and a byte that says whether a reply is wanted, then the request.
constexpr size_t header_size = 5;

enum Severity { note_severity, warning_severity, error_severity, fatal_severity };

const char *server_program;
const char *server_job;
int server_socket = -1;

[[noreturn]] void lost_server() {
  fatal_error(UNKNOWN_LOCATION, "primrose: the analysis process ended early; run the build again, "
                                "and %<primrose doctor%> if it recurs");
}

// The frames that are to go with the next.
std::string deferred;

void transmit(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = ::send(server_socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR)
      lost_server();
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void receive(void *buffer, size_t length) {
  for (char *next = static_cast<char *>(buffer); length > 0;) {
    ssize_t count = recv(server_socket, next, length, 0);
    if (count < 0 && errno == EINTR)
      continue;
    if (count <= 0)
      lost_server();
    next += count;
    length -= count;
  }
}

const char *triple;

void describe_unit() {
  Request request(OfUnit::begin);
  request.text(main_input_filename).text(lang_hooks.name).text(architecture());
  std::vector<const char *> words;
  for (unsigned i = 1; i < save_decoded_options_count; i++) {
    const cl_decoded_option &option = save_decoded_options[i];
    if (option.opt_index != OPT_SPECIAL_ignore)
      words.insert(words.end(), option.canonical_option,
                   option.canonical_option + option.canonical_option_num_elements);
  }
  request.number(words.size());
  for (const char *word : words)
    request.text(word);
  request.text(pkgversion_string version_string).text(triple).number(POINTER_SIZE);
  request.tell();
}

void start_server() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fatal_error(UNKNOWN_LOCATION, "primrose: cannot make a socket: %m");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  const char *arguments[] = {server_program, "serve", host_number, server_job, nullptr};
  pid_t child;
  errno = posix_spawn(&child, server_program, &actions, nullptr, const_cast<char **>(arguments), environ);
  if (errno != 0)
    fatal_error(UNKNOWN_LOCATION, "primrose: cannot start %qs: %m", server_program);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  server_socket = ends[0];
  // Waiting keeps the process from outliving the compiler, and counts its time as the compiler's.
  static pid_t server = child;
  on_event(PLUGIN_FINISH, [](void *, void *) {
    close(server_socket);
    waitpid(server, nullptr, 0);
  });
  describe_unit();
}

void show_diagnostics(Reply &reply) {
  for (uint64_t left = reply.number(); left > 0; left--) {
    uint64_t severity = reply.number();
    location_t where = reply.number();
    std::string message = reply.text();
    switch (severity) {
    case note_severity:
      inform(where, "%s", message.c_str());
      break;
    case warning_severity:
      warning_at(where, 0, "%s", message.c_str());
      break;
    case error_severity:
      error_at(where, "%s", message.c_str());
      break;
    default:
      fatal_error(where, "%s", message.c_str());
    }
  }
}

} // namespace

const char *architecture() {
#if defined(TARGET_AVX2)
  return TARGET_LP64 ? "x86_64" : "x86";
#elif defined(TARGET_SVE)
  return POINTER_SIZE == 64 && !BYTES_BIG_ENDIAN ? "aarch64" : "aarch64 variant";
#else
  return "other";
#endif
}

void configure_server(const char *program, const char *job, const char *machine) {
  triple = machine;
  server_program = program;
  server_job = job;
}

bool server_is_running() { return server_socket >= 0; }

uint64_t Reply::number() {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    gcc_assert(position_ < bytes_.size() && shift < 64);
    unsigned char byte = bytes_[position_++];
    value |= uint64_t(byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
}

int64_t Reply::integer() {
  uint64_t zigzag = number();
  return int64_t((zigzag >> 1) ^ -(zigzag & 1));
}

std::string_view Reply::view() {
  size_t length = number();
  gcc_assert(length <= bytes_.size() - position_);
  position_ += length;
  return std::string_view(bytes_).substr(position_ - length, length);
}

Request::Request(unsigned service, unsigned kind) : bytes_(header_size, '\0') { number(service).number(kind); }

Request &Request::number(uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    bytes_.push_back(char(value | 0x80));
  bytes_.push_back(char(value));
  return *this;
}

Request &Request::text(const char *bytes, size_t length) {
  number(length);
  bytes_.append(bytes, length);
  return *this;
}

void Request::frame(bool wants_reply, size_t more) {
  if (!server_is_running())
    start_server();
  if (bytes_.size() + more > INT32_MAX)
    fatal_error(UNKNOWN_LOCATION, "primrose: this unit makes more than 2 GiB of assembly; split it");
  uint32_t length = bytes_.size() + more - header_size;
  memcpy(&bytes_[0], &length, sizeof length);
  bytes_[sizeof length] = wants_reply;
}

void Request::defer() {
  frame(false, 0);
  deferred += bytes_;
}

void Request::send(bool wants_reply, std::string_view ending) {
  frame(wants_reply, ending.size());
  transmit(deferred += bytes_);
  deferred.clear();
  transmit(ending);
}

void Request::tell() { send(false, {}); }

Reply Request::ask(std::string_view ending) {
  send(true, ending);
  uint32_t length;
  receive(&length, sizeof length);
  std::string bytes(length, '\0');
  receive(&bytes[0], length);
  Reply reply(std::move(bytes));
  show_diagnostics(reply);
  return reply;
}

const char *symbol_of(tree decl) { return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl))); }

} // namespace primrose
