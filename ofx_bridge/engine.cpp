#include "engine.h"

#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "declared.h"
#include "engine_process.h"

namespace {

constexpr std::chrono::milliseconds ABORT_POLL{20};
// Long enough for Python to start from a cold network share.
constexpr std::chrono::seconds LONGEST_SILENCE{60};
constexpr double MOST_SHARED_BYTES = 1e13;

bool is_last(const Message& message) { return message.is("done") || message.is("error"); }

std::filesystem::path engine_path() {
  if (auto path = engine_from_environment(); !path.empty()) return path;
  const auto record = library_path().parent_path().parent_path() / "Resources" / "engine.txt";
  std::string line;
  std::getline(std::ifstream(record), line);
  if (!line.empty() && line.back() == '\r') line.pop_back();
  if (line.empty())
    throw Failure("V3 cannot read its engine's path from " + record.u8string() +
                  "; run `v3 install ofx`, or set V3_ENGINE to the path of v3-engine.");
  return std::filesystem::u8path(line);
}

Process start(const std::filesystem::path& path) {
  try {
    return Process(path);
  } catch (const Failure& failure) {
    throw Failure("V3's engine, " + path.u8string() + ", does not start (" + failure.what() +
                  "); run `v3 install ofx` again, or set V3_ENGINE to the path of v3-engine.");
  }
}

}  // namespace

// One run of the engine's process. Each conversation has a lane, into which a thread sorts what the engine says.
class Engine {
 public:
  Engine() : process_(start(engine_path())), listener_([this] { listen(); }) {}

  ~Engine() {
    process_.hang_up();
    listener_.join();
  }

  bool has_failed() {
    const std::lock_guard lock(mutex_);
    return failure_.has_value();
  }

  unsigned take_lane() {
    const std::lock_guard lock(mutex_);
    for (unsigned number = 0; number < MAX_LANES; ++number)
      if (lanes_[number].state == Lane::FREE) {
        lanes_[number].state = Lane::TAKEN;
        return number;
      }
    throw Failure("V3 has " + std::to_string(MAX_LANES) + " requests under way; render fewer nodes at once.");
  }

  // An unfinished lane stays out of use until the engine has said its last word on it.
  void leave_lane(unsigned number, bool under_way) {
    if (under_way) send(number, Message("abort"));
    const std::lock_guard lock(mutex_);
    Lane& lane = lanes_[number];
    lane.state = under_way && !(lane.heard && is_last(*lane.heard)) ? Lane::ABANDONED : Lane::FREE;
    lane.heard.reset();
  }

  // A broken link is reported by `receive`, once the listener knows how the process ended.
  void send(unsigned lane, const Message& message) {
    const std::string bytes = message.encode(lane);
    const std::lock_guard lock(writing_);
    if (!process_.write(bytes)) process_.hang_up();
  }

  // Nothing, if no message comes before it is time to poll.
  std::optional<Message> receive(unsigned number) {
    std::unique_lock lock(mutex_);
    Lane& lane = lanes_[number];
    changed_.wait_for(lock, ABORT_POLL, [&] { return lane.heard || failure_; });
    if (!lane.heard && failure_) throw Failure(*failure_);
    if (lane.arrived) lane.memory = std::move(lane.arrived);
    return std::exchange(lane.heard, std::nullopt);
  }

  // Only `receive` replaces a taken lane's memory, so it is never unmapped while the lane's thread is copying.
  SharedMemory* memory(unsigned number) {
    const std::lock_guard lock(mutex_);
    return lanes_[number].memory.get();
  }

  void unmap_free_lanes() {
    const std::lock_guard lock(mutex_);
    for (Lane& lane : lanes_)
      if (lane.state == Lane::FREE) lane = Lane();
  }

  // The first reason is the one that every conversation gets.
  void fail(const std::string& reason) {
    process_.hang_up();
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = reason;
    changed_.notify_all();
  }

 private:
  struct Lane {
    enum { FREE, TAKEN, ABANDONED } state = FREE;
    std::optional<Message> heard;
    std::shared_ptr<SharedMemory> memory, arrived;
  };

  void listen() {
    try {
      while (hear_one()) {}
      process_.hang_up();
    } catch (const std::exception& error) {
      fail(error.what());
    }
    fail("V3's engine stopped (" + process_.finish() + "). The next frame starts it again; if this keeps happening, "
         "lower V3_MEMORY or run `v3 doctor`.");
  }

  bool hear_one() {
    Header header;
    if (!process_.read(&header, sizeof header)) return false;
    header.check();
    std::string body(header.size, '\0');
    if (!process_.read(body.data(), body.size())) return false;
    Message message = Message::decode(body);
    const bool last = is_last(message);
    std::shared_ptr<SharedMemory> memory;
    if (message.has("memory_size")) {
      const double size = message.number("memory_size");
      if (!(size >= 1 && size <= MOST_SHARED_BYTES)) throw malformed("its shared memory has no sensible size");
      memory = process_.attach(static_cast<std::size_t>(size), message.text("memory_name"));
    }
    const std::lock_guard lock(mutex_);
    Lane& lane = lanes_[header.lane];
    if (memory) lane.arrived = std::move(memory);
    if (lane.state == Lane::TAKEN) lane.heard = std::move(message);
    if (lane.state == Lane::ABANDONED && last) lane.state = Lane::FREE;
    changed_.notify_all();
    return true;
  }

  std::mutex mutex_, writing_;
  std::condition_variable changed_;
  Lane lanes_[MAX_LANES];
  std::optional<std::string> failure_;
  Process process_;
  std::thread listener_;
};

namespace {

struct Current {
  std::mutex mutex;
  std::shared_ptr<Engine> engine;
};

// Never destroyed: a host that exits without the Unload action must not wait for a thread while libraries unload.
Current& current() {
  static Current* const kept = new Current;
  return *kept;
}

std::shared_ptr<Engine> running_engine(bool start_one) {
  const std::lock_guard lock(current().mutex);
  std::shared_ptr<Engine>& engine = current().engine;
  if (engine && engine->has_failed()) engine.reset();
  if (!engine && start_one) engine = std::make_shared<Engine>();
  return engine;
}

}  // namespace

Conversation::Conversation() : engine_(running_engine(true)), lane_(engine_->take_lane()) {}

Conversation::~Conversation() {
  try {
    engine_->leave_lane(lane_, under_way_);
  } catch (const std::bad_alloc&) {  // The lane is lost, which is better than the host.
  }
}

Message Conversation::run(Message request, const Answerer& answer, const std::function<bool()>& is_aborted) {
  using Clock = std::chrono::steady_clock;
  request.set("mapped", engine_->memory(lane_) != nullptr);
  engine_->send(lane_, request);
  under_way_ = true;
  for (auto deadline = Clock::now() + LONGEST_SILENCE;;) {
    if (is_aborted && is_aborted()) throw Aborted();
    const std::optional<Message> message = engine_->receive(lane_);
    if (!message) {
      if (Clock::now() > deadline) engine_->fail("V3's engine does not answer; run `v3 doctor`.");
      continue;
    }
    under_way_ = !is_last(*message);
    if (message->is("done")) return *message;
    if (message->is("error")) throw Failure(message->text("text"));
    if (!answer) throw malformed("it asks what cannot be answered");
    Message reply = answer(*message);
    // A fetch that an abort cut short must not be taken for the end of the clip.
    if (is_aborted && is_aborted()) throw Aborted();
    reply.set("kind", "answer");
    engine_->send(lane_, reply);
    deadline = is_aborted ? Clock::time_point::max() : Clock::now() + LONGEST_SILENCE;
  }
}

unsigned char* Conversation::shared(std::size_t size) {
  const SharedMemory* memory = engine_->memory(lane_);
  if (!memory || memory->size < size) throw malformed("its shared memory is missing or short");
  return memory->data;
}

void purge_engine() {
  if (const auto engine = running_engine(false)) {
    Conversation().run(Message("purge"));
    engine->unmap_free_lanes();
  }
}

void stop_engine() {
  const std::lock_guard lock(current().mutex);
  current().engine.reset();
}
