#include "message.h"

#include <algorithm>
#include <cstring>

#include "declared.h"

namespace {

// Type, size of the name, size of the value.
constexpr std::size_t FIELD_HEADER = 1 + 1 + 4;

void append(std::string& out, const void* data, std::size_t size) {
  if (size) out.append(static_cast<const char*>(data), size);
}

}  // namespace

Failure malformed(const std::string& problem) {
  return Failure("A message between V3 and its engine is malformed (" + problem + "); run `v3 doctor`.");
}

void Header::check() const {
  if (std::memcmp(magic, PROTOCOL_MAGIC, sizeof magic) != 0) throw malformed("its header is not V3's");
  if (version != PROTOCOL_VERSION)
    throw Failure("The plug-in speaks protocol " + std::to_string(PROTOCOL_VERSION) + " and its engine " +
                  std::to_string(version) + "; run `v3 install ofx` again.");
  if (lane >= MAX_LANES || size > MAX_BODY) throw malformed("its lane or size is too large");
}

std::string Message::encode(unsigned lane) const {
  std::string out(sizeof(Header), '\0');
  for (const auto& [name, value] : fields_) {
    const auto* text = std::get_if<std::string>(&value);
    const auto* numbers = std::get_if<Numbers>(&value);
    const std::size_t size = text ? text->size() : numbers->size() * sizeof(double);
    if (out.size() + size > MAX_BODY) throw malformed(name + " is too large");
    const auto stated = static_cast<std::uint32_t>(size);
    out += {text ? 't' : 'n', static_cast<char>(name.size())};
    append(out, &stated, sizeof stated);
    out += name;
    append(out, text ? static_cast<const void*>(text->data()) : numbers->data(), size);
  }
  Header header{{}, PROTOCOL_VERSION, lane, static_cast<std::uint32_t>(out.size() - sizeof(Header))};
  std::memcpy(header.magic, PROTOCOL_MAGIC, sizeof header.magic);
  std::memcpy(out.data(), &header, sizeof header);
  return out;
}

Message Message::decode(const std::string& body) {
  Message message;
  for (std::size_t at = 0; at < body.size();) {
    if (body.size() - at < FIELD_HEADER) throw malformed("it is cut short");
    const char type = body[at];
    const std::size_t name_size = static_cast<unsigned char>(body[at + 1]);
    std::uint32_t size;
    std::memcpy(&size, &body[at + 2], sizeof size);
    at += FIELD_HEADER;
    if (body.size() - at < name_size + size) throw malformed("it is cut short");
    const std::string name = body.substr(at, name_size);
    at += name_size;
    if (type == 't') {
      message.set(name, body.substr(at, size));
    } else if (type == 'n' && size % sizeof(double) == 0) {
      Numbers numbers(size / sizeof(double));
      std::copy_n(body.data() + at, size, reinterpret_cast<char*>(numbers.data()));
      message.set(name, std::move(numbers));
    } else {
      throw malformed("a field is damaged");
    }
    at += size;
  }
  return message;
}

const std::string& Message::text(const std::string& name) const {
  if (!has(name) || !std::holds_alternative<std::string>(fields_.at(name))) throw malformed(name + " is not text");
  return std::get<std::string>(fields_.at(name));
}

const Numbers& Message::numbers(const std::string& name) const {
  if (!has(name) || !std::holds_alternative<Numbers>(fields_.at(name))) throw malformed(name + " is not numbers");
  return std::get<Numbers>(fields_.at(name));
}

const Numbers& Message::numbers(const std::string& name, std::size_t count) const {
  const Numbers& found = numbers(name);
  if (found.size() != count) throw malformed(name + " has the wrong length");
  return found;
}
