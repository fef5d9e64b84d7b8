// Linux and macOS. The link is an unnamed socket pair and memory comes as descriptors, so neither has a name to guess.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

#include "engine_process.h"
#include "message.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
// macOS sets these on the socket and the spawn instead.
constexpr int SOCKET_FLAGS = 0, SEND_FLAGS = 0, RECEIVE_FLAGS = 0, SPAWN_FLAGS = POSIX_SPAWN_CLOEXEC_DEFAULT;
#else
constexpr int SOCKET_FLAGS = SOCK_CLOEXEC, SEND_FLAGS = MSG_NOSIGNAL, RECEIVE_FLAGS = MSG_CMSG_CLOEXEC, SPAWN_FLAGS = 0;
#endif

namespace {

constexpr int MILLISECONDS_TO_LEAVE = 1000;

struct Descriptor {
  int number = -1;

  ~Descriptor() { reset(); }
  void reset(int next = -1) {
    if (number >= 0) close(number);
    number = next;
  }
};

std::string reason(int error) { return std::generic_category().message(error); }

// Returns 0 or an error number. Unlike fork, posix_spawn is safe and quick in a large host with many threads.
int spawn(pid_t& pid, std::string program, int link) {
  std::vector<char*> environment;
  for (char** variable = environ; variable && *variable; ++variable)
    if (!is_hosts_own(*variable)) environment.push_back(*variable);
  environment.push_back(nullptr);
  char* arguments[] = {program.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, link, STDIN_FILENO);
#ifdef __APPLE__
  posix_spawn_file_actions_addinherit_np(&files, STDOUT_FILENO);
  posix_spawn_file_actions_addinherit_np(&files, STDERR_FILENO);
#endif
  // Its own group, so that Ctrl-C in the host's terminal is the host's to handle, and none of the host's signal set-up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | SPAWN_FLAGS);
  const int error = posix_spawn(&pid, program.c_str(), &files, &attributes, arguments, environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

struct Process::System {
  Descriptor link, passed;
  pid_t pid = 0;
};

Process::Process(const std::filesystem::path& program) : system_(std::make_unique<System>()) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0, ends) != 0) throw Failure(reason(errno));
  system_->link.reset(ends[0]);
  const Descriptor theirs{ends[1]};
#ifdef __APPLE__
  const int on = 1;
  setsockopt(ends[0], SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
  for (int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#endif
  for (int end : ends) fchmod(end, 0600);
  if (const int error = spawn(system_->pid, program, theirs.number)) throw Failure(reason(error));
}

Process::~Process() = default;

bool Process::write(const std::string& bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    const ssize_t sent = send(system_->link.number, bytes.data() + at, bytes.size() - at, SEND_FLAGS);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) at += sent;
  }
  return true;
}

bool Process::read(void* into, std::size_t size) {
  for (std::size_t at = 0; at < size;) {
    iovec part{static_cast<char*>(into) + at, size - at};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    msghdr message{};
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    const ssize_t received = recvmsg(system_->link.number, &message, RECEIVE_FLAGS);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0) return false;
    at += received;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights && rights->cmsg_type == SCM_RIGHTS) {
      int descriptor;
      std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
      system_->passed.reset(descriptor);
    }
  }
  return true;
}

std::shared_ptr<SharedMemory> Process::attach(std::size_t size, const std::string&) {
  // Touching a page beyond the end of the memory would end the host.
  struct stat status;
  if (fstat(system_->passed.number, &status) != 0 || static_cast<std::size_t>(status.st_size) < size)
    throw malformed("its shared memory is missing or short");
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, system_->passed.number, 0);
  if (start == MAP_FAILED) throw Failure("V3 cannot map shared memory (" + reason(errno) + "); free some memory.");
  system_->passed.reset();
  return std::make_shared<SharedMemory>(start, size);
}

void Process::hang_up() { shutdown(system_->link.number, SHUT_RDWR); }

std::string Process::finish() {
  int status = 0;
  pid_t ended;
  // Only a child that has not been waited for is signalled, so its number cannot have passed to another process.
  for (int waited = 0; (ended = waitpid(system_->pid, &status, WNOHANG)) == 0; ++waited) {
    if (waited == MILLISECONDS_TO_LEAVE) kill(system_->pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (ended < 0) return "cause unknown";  // The host collects its children itself.
  if (WIFSIGNALED(status)) return "signal " + std::to_string(WTERMSIG(status));
  return "status " + std::to_string(WEXITSTATUS(status));
}

SharedMemory::~SharedMemory() { munmap(data, size); }

std::filesystem::path library_path() {
  Dl_info info{};
  return dladdr(reinterpret_cast<void*>(&library_path), &info) ? info.dli_fname : "";
}

std::filesystem::path engine_from_environment() {
  const char* value = std::getenv("V3_ENGINE");
  return value ? value : "";
}
