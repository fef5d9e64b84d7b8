// A message to or from the engine: named texts and lists of numbers. The format is in v3_plugin/engine/protocol.py.
#pragma once
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

// Its text is for the artist: the thing, the problem and the way out.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Numbers = std::vector<double>;

struct Header {
  char magic[4];
  std::uint32_t version, lane, size;

  void check() const;
};

class Message {
 public:
  Message() = default;
  explicit Message(const char* kind) { set("kind", kind); }
  static Message decode(const std::string& body);
  std::string encode(unsigned lane) const;

  void set(const std::string& name, std::string text) { fields_[name] = std::move(text); }
  void set(const std::string& name, Numbers numbers) { fields_[name] = std::move(numbers); }
  void set(const std::string& name, double number) { fields_[name] = Numbers{number}; }

  bool operator==(const Message& other) const { return fields_ == other.fields_; }
  bool has(const std::string& name) const { return fields_.count(name); }
  bool is(const char* kind) const { return text("kind") == kind; }
  // These throw unless the field is there, with this type and length.
  const std::string& text(const std::string& name) const;
  const Numbers& numbers(const std::string& name) const;
  const Numbers& numbers(const std::string& name, std::size_t count) const;
  double number(const std::string& name) const { return numbers(name, 1)[0]; }

 private:
  std::map<std::string, std::variant<std::string, Numbers>> fields_;
};

Failure malformed(const std::string& problem);
