// All that differs between operating systems: the engine's process, the private link to it, and shared memory.
#pragma once
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct SharedMemory {
  SharedMemory(void* start, std::size_t bytes) : data(static_cast<unsigned char*>(start)), size(bytes) {}
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory();

  unsigned char* const data;
  const std::size_t size;
};

// One thread writes at a time, and one other thread calls `read`, `attach` and `finish`.
class Process {
 public:
  // Throws `Failure`, with the system's reason alone, if the program does not start.
  explicit Process(const std::filesystem::path& program);
  ~Process();

  // Both return false once the link is closed.
  bool write(const std::string& bytes);
  bool read(void* into, std::size_t size);
  // Map the memory that came with the message just read.
  std::shared_ptr<SharedMemory> attach(std::size_t size, const std::string& name);
  // Close the link, from any thread, which ends the engine and any `read` or `write`.
  void hang_up();
  // Wait for the process, ending it if it lingers, and say how it ended.
  std::string finish();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

// The path of this plug-in's own library.
std::filesystem::path library_path();
// The value of V3_ENGINE, or an empty path.
std::filesystem::path engine_from_environment();

// Whether a variable would load the host's Python or libraries into the engine.
inline bool is_hosts_own(std::string_view variable) {
  for (std::string_view start : {"PYTHON", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_"})
    if (variable.substr(0, start.size()) == start) return true;
  return false;
}
