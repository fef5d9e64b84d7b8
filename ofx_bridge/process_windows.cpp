// Windows. The link is two unnamed pipes. A job object ends the engine, and the Python that it launches, with the host.
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <cwctype>
#include <system_error>
#include <vector>

#include "engine_process.h"
#include "message.h"

namespace {

constexpr DWORD MILLISECONDS_TO_LEAVE = 1000, LONGEST_PATH = 32768, PIPE_BYTES = 1 << 16;

struct Handle {
  HANDLE value = nullptr;

  ~Handle() {
    if (value && value != INVALID_HANDLE_VALUE) CloseHandle(value);
  }
};

std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

void check(bool succeeded) {
  if (!succeeded) throw Failure(last_error());
}

std::wstring clean_environment() {
  std::wstring kept;
  wchar_t* all = GetEnvironmentStringsW();
  for (const wchar_t* at = all; at && *at;) {
    const std::wstring variable = at;
    std::string upper;
    for (wchar_t letter : variable) upper += letter < 128 ? static_cast<char>(std::towupper(letter)) : '?';
    if (!is_hosts_own(upper)) kept += variable + L'\0';
    at += variable.size() + 1;
  }
  FreeEnvironmentStringsW(all);
  return kept + L'\0';
}

}  // namespace

struct Process::System {
  Handle job, process, reading, writing;
};

Process::Process(const std::filesystem::path& program) : system_(std::make_unique<System>()) {
  Handle their_input, their_output;
  check(CreatePipe(&their_input.value, &system_->writing.value, nullptr, PIPE_BYTES));
  check(CreatePipe(&system_->reading.value, &their_output.value, nullptr, PIPE_BYTES));
  const Handle their_errors{CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, nullptr, OPEN_EXISTING, 0, nullptr)};
  HANDLE inherited[] = {their_input.value, their_output.value, their_errors.value};
  for (HANDLE handle : inherited) check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));

  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  system_->job.value = CreateJobObjectW(nullptr, nullptr);
  check(system_->job.value &&
        SetInformationJobObject(system_->job.value, JobObjectExtendedLimitInformation, &limits, sizeof limits));

  // Without a list, the engine would inherit the host's own handles too.
  SIZE_T list_size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &list_size);
  std::vector<char> list(list_size);
  STARTUPINFOEXW startup{};
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
  check(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &list_size));
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)> owner(
      startup.lpAttributeList, DeleteProcThreadAttributeList);
  check(UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited,
                                  sizeof inherited, nullptr, nullptr));
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = their_input.value;
  startup.StartupInfo.hStdOutput = their_output.value;
  startup.StartupInfo.hStdError = their_errors.value;

  std::wstring command = L'"' + program.native() + L'"', environment = clean_environment();
  const DWORD flags = CREATE_NO_WINDOW | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  PROCESS_INFORMATION started{};
  check(CreateProcessW(program.c_str(), command.data(), nullptr, nullptr, TRUE, flags, environment.data(), nullptr,
                       &startup.StartupInfo, &started));
  system_->process.value = started.hProcess;
  const Handle thread{started.hThread};
  if (!AssignProcessToJobObject(system_->job.value, started.hProcess)) {
    const Failure failure(last_error());
    TerminateProcess(started.hProcess, 1);
    throw failure;
  }
  ResumeThread(thread.value);
}

Process::~Process() = default;

bool Process::write(const std::string& bytes) {
  DWORD sent = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sent)
    if (!WriteFile(system_->writing.value, &bytes[at], static_cast<DWORD>(bytes.size() - at), &sent, nullptr))
      return false;
  return true;
}

bool Process::read(void* into, std::size_t size) {
  DWORD received = 0;
  for (std::size_t at = 0; at < size; at += received) {
    char* rest = static_cast<char*>(into) + at;
    if (!ReadFile(system_->reading.value, rest, static_cast<DWORD>(size - at), &received, nullptr)) return false;
  }
  return true;
}

std::shared_ptr<SharedMemory> Process::attach(std::size_t size, const std::string& name) {
  const Handle mapping{OpenFileMappingA(FILE_MAP_WRITE, FALSE, name.c_str())};
  void* start = mapping.value ? MapViewOfFile(mapping.value, FILE_MAP_WRITE, 0, 0, size) : nullptr;
  if (!start) throw Failure("V3 cannot map shared memory (" + last_error() + "); free some memory.");
  return std::make_shared<SharedMemory>(start, size);
}

void Process::hang_up() { TerminateJobObject(system_->job.value, 0); }

std::string Process::finish() {
  DWORD status = 0;
  WaitForSingleObject(system_->process.value, MILLISECONDS_TO_LEAVE);
  GetExitCodeProcess(system_->process.value, &status);
  return "status " + std::to_string(status);
}

SharedMemory::~SharedMemory() { UnmapViewOfFile(data); }

std::filesystem::path library_path() {
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     reinterpret_cast<LPCWSTR>(&library_path), &library);
  std::wstring path(LONGEST_PATH, L'\0');
  path.resize(GetModuleFileNameW(library, path.data(), LONGEST_PATH));
  return path;
}

std::filesystem::path engine_from_environment() {
  std::wstring path(LONGEST_PATH, L'\0');
  path.resize(GetEnvironmentVariableW(L"V3_ENGINE", path.data(), LONGEST_PATH));
  return path;
}
