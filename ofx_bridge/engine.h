// The host process's one engine: started when first needed, shared by all nodes and threads, replaced after a crash.
#pragma once
#include <functional>
#include <memory>

#include "message.h"

class Engine;

// Thrown when the host no longer wants the picture.
struct Aborted {};

// One request. The engine puts questions until it can reply, and requests on other threads go on meanwhile.
class Conversation {
 public:
  using Answerer = std::function<Message(const Message& question)>;

  Conversation();
  Conversation(const Conversation&) = delete;
  // Tells the engine to give up, if it has not finished.
  ~Conversation();

  // Returns the reply, or throws the engine's error. With `is_aborted`, which is polled, the reply may take any time.
  Message run(Message request, const Answerer& answer = {}, const std::function<bool()>& is_aborted = {});
  // The start of shared memory that holds at least `size` bytes, until the next answer or the end of this object.
  unsigned char* shared(std::size_t size);

 private:
  std::shared_ptr<Engine> engine_;
  unsigned lane_;
  bool under_way_ = false;
};

// Neither starts an engine.
void purge_engine();
void stop_engine();
