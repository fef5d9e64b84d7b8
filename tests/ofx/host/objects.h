// What the stand-in host keeps: property sets, parameters, clips and nodes.
#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "ofx.h"

enum class Mode { Nuke, Resolve, Fusion };

struct Bag {
  std::map<std::string, std::vector<std::variant<int, double, std::string, void*>>> values;
  virtual ~Bag() = default;

  ofx::Props handle() { return reinterpret_cast<ofx::Props>(this); }
  template <class... Values>
  void set(const std::string& name, Values... given) {
    values[name] = {given...};
  }
  template <class Value>
  Value get(const std::string& name, std::size_t index = 0) const {
    return std::get<Value>(values.at(name).at(index));
  }
};

struct Rect {
  int x1 = 0, y1 = 0, x2 = 0, y2 = 0;

  int width() const { return x2 - x1; }
  int height() const { return y2 - y1; }
};

// Float RGBA, laid out as the mode's host might: padded rows, or rows that run backwards.
struct Picture {
  Picture(Rect bounds, Rect region);
  float* at(int x, int y);

  Rect bounds, region;
  int row_floats;
  std::vector<float> pixels;
};

struct Param {
  std::string type;
  Bag properties;
  std::vector<double> numbers;
  std::string text, easing;
  std::map<double, double> keys;

  double at(double time) const;
};

struct Node;

struct Clip {
  Node* node;
  std::string name;
  Bag properties;
  std::map<int, std::shared_ptr<Picture>> frames;
  Node* upstream = nullptr;
  std::vector<double> needed;
};

struct Node {
  Bag properties;
  std::map<std::string, Clip> clips;
  std::map<std::string, Param> params;
  std::vector<std::string> order;
  std::shared_ptr<Picture> output;
  std::string action;
  bool allow_resize = false, aborted = false;
  int fetches = 0, images_out = 0;

  ofx::Effect handle() { return reinterpret_cast<ofx::Effect>(this); }
};

struct Session {
  Mode mode = Mode::Nuke;
  ofx::Plugin* plugin = nullptr;
  double render_scale = 1, aspect = 1;
  bool draft = false;
  std::string depth = "OfxBitDepthFloat";
  // Once a render has fetched this many images and gone on waiting, the host aborts it, or says "waiting".
  int abort_after = -1, announce_after = -1, polls = 0;

  std::mutex mutex;
  std::vector<std::string> events;
  void note(const std::string& event);
};

extern Session session;
void say(const std::string& line);
const void* fetch_suite(ofx::Props, const char* name, int version);
int act(Node& node, const char* action, Bag* in = nullptr, Bag* out = nullptr);
ofx::RectD region_of(Clip& clip, double time, bool& found);
ofx::RectD output_region(Node& node, double time);
std::shared_ptr<Picture> render(Node& node, double time, int& status);
