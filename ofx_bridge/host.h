// The host's suites, its properties and its images.
#pragma once
#include <cstdint>
#include <string>

#include "message.h"
#include "ofx.h"

struct Host {
  ofx::Host* handle = nullptr;
  const ofx::PropertySuite* properties = nullptr;
  const ofx::ImageEffectSuite* effects = nullptr;
  const ofx::ParameterSuite* parameters = nullptr;
  const ofx::MessageSuite* messages = nullptr;  // May be null.

  // False if a suite that V3 cannot do without is missing.
  bool load();
  std::string name() const;
  bool has_other_frames() const;
  // These hosts show the untouched footage, with no sign, when a render fails.
  bool hides_failures() const;
  void tell(ofx::Effect effect, const char* type, const std::string& text) const;
};

extern Host host;

// Any property may be missing in some host, so reads have a default and failed writes are ignored.
class Properties {
 public:
  Properties(ofx::Props handle = nullptr) : handle_(handle) {}

  std::string text(const char* name) const;
  int integer(const char* name, int otherwise = 0) const;
  void* pointer(const char* name) const;
  // These two are empty unless all `count` values are there.
  Numbers doubles(const char* name, int count) const;
  Numbers integers(const char* name, int count) const;

  void set(const char* name, const char* value, int index = 0) const;
  void set(const char* name, int value, int index = 0) const;
  void set(const char* name, const Numbers& values) const;
  void set_pointer(const char* name, void* value) const;

 private:
  ofx::Props handle_;
};

Properties properties_of(ofx::Effect effect);

// Pixels, with y up, up to but not including x2 and y2.
struct Box {
  std::int64_t x1 = 0, y1 = 0, x2 = 0, y2 = 0;

  Box() = default;
  explicit Box(const Numbers& edges);
  Numbers edges() const { return {double(x1), double(y1), double(x2), double(y2)}; }
  std::size_t width() const { return x2 > x1 ? x2 - x1 : 0; }
  std::size_t height() const { return y2 > y1 ? y2 - y1 : 0; }
  bool is_empty() const { return !width() || !height(); }
  Box within(const Box& other) const;
};

// A float RGBA image of the host's, released when this goes. False if the host has no picture at that time.
class Image {
 public:
  static constexpr std::size_t PIXEL_BYTES = 4 * sizeof(float);

  Image(ofx::Clip clip, double time);
  explicit operator bool() const { return held_.handle; }

  const Box& bounds() const { return bounds_; }
  // The whole frame of which the bounds may be a part, if the host says so; else the bounds.
  Box region() const;
  std::string content_name() const;
  // Packed pixels have their top row first, as the engine has them.
  void copy_to(unsigned char* packed) const;
  void fill(const Box& window, const unsigned char* packed) const;
  // Stripes that nobody can take for footage.
  void draw_failure(const Box& window) const;

 private:
  unsigned char* at(std::int64_t x, std::int64_t y) const;

  struct Held {
    ofx::Props handle = nullptr;
    Held() = default;
    Held(const Held&) = delete;
    ~Held();
  } held_;
  Box bounds_;
  unsigned char* data_ = nullptr;
  std::int64_t row_bytes_ = 0;  // May be padded, or negative.
};
