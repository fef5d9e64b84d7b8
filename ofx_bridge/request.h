// A request about one node: tells the engine what the node and its host are, and answers what it then asks.
#pragma once
#include <optional>

#include "engine.h"
#include "host.h"
#include "parameters.h"

constexpr const char* OPTIONAL_CLIPS[] = {"Motion", "Matte", "Vectors"};

// What the host made for one instance of the effect.
struct Node {
  explicit Node(ofx::Effect handle);

  ofx::Effect effect;
  Parameters parameters;
  bool is_general;
  ofx::Clip source, output;
  std::map<std::string, ofx::Clip> inputs;  // The source, and the optional clips that the context has.

  Properties source_properties() const;
  Numbers source_range() const { return source_properties().doubles("OfxImageEffectPropFrameRange", 2); }
  // Resolve's filter context states regions that are not those of its thumbnails' pixels.
  Box region_of(const Image& image) const { return is_general ? image.region() : image.bounds(); }
};

// A finished request: what was said on both sides.
struct Transcript {
  Message request, reply;
  std::vector<std::pair<Message, Message>> questions_and_answers;
};

class Request {
 public:
  Request(const Node& node, const char* kind, double time);

  Message fields;

  Transcript send();
  // Whether the engine would be told all that it was then, and so would reply the same. Asks only the host.
  bool repeats(const Transcript& earlier);
  // Send, giving up if the host aborts, and fill the window with the picture that comes back.
  void render(const Image& output, const Box& window);

 private:
  Message answer(const Message& question);
  Message regions(const Numbers& frames) const;
  Message fetch(const Message& question);

  const Node& node_;
  std::optional<Conversation> conversation_;
  std::optional<Image> fetched_;  // Only the latest, so that a long shutter does not hold the host's memory.
};
