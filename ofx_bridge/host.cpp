#include "host.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "hash.h"

Host host;

bool Host::load() {
  if (!handle) return false;
  const auto fetch = [&](const char* name, auto& suite) {
    suite = static_cast<std::remove_reference_t<decltype(suite)>>(handle->fetchSuite(handle->properties, name, 1));
  };
  fetch("OfxPropertySuite", properties);
  fetch("OfxImageEffectSuite", effects);
  fetch("OfxParameterSuite", parameters);
  fetch("OfxMessageSuite", messages);
  return properties && effects && parameters;
}

std::string Host::name() const { return Properties(handle->properties).text("OfxPropName"); }

bool Host::has_other_frames() const {
  return Properties(handle->properties).integer("OfxImageEffectPropTemporalClipAccess");
}

bool Host::hides_failures() const {
  const std::string own = name();
  return own.rfind("DaVinciResolve", 0) == 0 || own.rfind("com.blackmagicdesign", 0) == 0 || own == "MLT";
}

void Host::tell(ofx::Effect effect, const char* type, const std::string& text) const {
  if (messages) messages->message(effect, type, nullptr, "%s", text.c_str());
}

std::string Properties::text(const char* name) const {
  char* value = nullptr;
  return handle_ && host.properties->getString(handle_, name, 0, &value) == ofx::OK && value ? value : "";
}

int Properties::integer(const char* name, int otherwise) const {
  const Numbers found = integers(name, 1);
  return found.empty() ? otherwise : static_cast<int>(found[0]);
}

void* Properties::pointer(const char* name) const {
  void* value = nullptr;
  return handle_ && host.properties->getPointer(handle_, name, 0, &value) == ofx::OK ? value : nullptr;
}

Numbers Properties::doubles(const char* name, int count) const {
  Numbers values(count);
  for (int index = 0; index < count; ++index)
    if (!handle_ || host.properties->getDouble(handle_, name, index, &values[index]) != ofx::OK) return {};
  return values;
}

Numbers Properties::integers(const char* name, int count) const {
  Numbers values;
  for (int index = 0, value = 0; index < count; ++index) {
    if (!handle_ || host.properties->getInt(handle_, name, index, &value) != ofx::OK) return {};
    values.push_back(value);
  }
  return values;
}

void Properties::set(const char* name, const char* value, int index) const {
  if (handle_) host.properties->setString(handle_, name, index, value);
}

void Properties::set(const char* name, int value, int index) const {
  if (handle_) host.properties->setInt(handle_, name, index, value);
}

void Properties::set(const char* name, const Numbers& values) const {
  for (std::size_t index = 0; handle_ && index < values.size(); ++index)
    host.properties->setDouble(handle_, name, static_cast<int>(index), values[index]);
}

void Properties::set_pointer(const char* name, void* value) const {
  if (handle_) host.properties->setPointer(handle_, name, 0, value);
}

Properties properties_of(ofx::Effect effect) {
  ofx::Props handle = nullptr;
  host.effects->getPropertySet(effect, &handle);
  return handle;
}

Box::Box(const Numbers& edges) {
  if (edges.size() == 4) x1 = edges[0], y1 = edges[1], x2 = edges[2], y2 = edges[3];
}

Box Box::within(const Box& other) const {
  Box part;
  part.x1 = std::max(x1, other.x1), part.y1 = std::max(y1, other.y1);
  part.x2 = std::min(x2, other.x2), part.y2 = std::min(y2, other.y2);
  return part;
}

Image::Held::~Held() {
  if (handle) host.effects->clipReleaseImage(handle);
}

Image::Image(ofx::Clip clip, double time) {
  ofx::Props handle = nullptr;
  if (!clip || host.effects->clipGetImage(clip, time, nullptr, &handle) != ofx::OK || !handle) return;
  held_.handle = handle;
  const Properties image(handle);
  bounds_ = Box(image.integers("OfxImagePropBounds", 4));
  data_ = static_cast<unsigned char*>(image.pointer("OfxImagePropData"));
  row_bytes_ = image.integer("OfxImagePropRowBytes");
  if (bounds_.is_empty()) return;
  const std::string depth = image.text("OfxImageEffectPropPixelDepth");
  const std::string components = image.text("OfxImageEffectPropComponents");
  if (depth != "OfxBitDepthFloat" || components != "OfxImageComponentRGBA")
    throw Failure("V3 takes float RGBA, and the host gave " + depth + " " + components + "; change the input to that.");
  if (!data_) host.effects->clipReleaseImage(std::exchange(held_.handle, nullptr));
  if (data_ && static_cast<std::size_t>(std::abs(row_bytes_)) < bounds_.width() * PIXEL_BYTES)
    throw Failure("The host gave V3 an image whose rows are shorter than its width; please report this.");
}

Box Image::region() const {
  const Box stated(Properties(held_.handle).integers("OfxImagePropRegionOfDefinition", 4));
  return stated.is_empty() ? bounds_ : stated;
}

unsigned char* Image::at(std::int64_t x, std::int64_t y) const {
  return data_ + ((y - bounds_.y1) * row_bytes_ + (x - bounds_.x1) * std::int64_t{PIXEL_BYTES});
}

std::string Image::content_name() const {
  ContentHash hash;
  for (auto y = bounds_.y1; y < bounds_.y2 && bounds_.width(); ++y) hash.add_row(at(bounds_.x1, y), bounds_.width());
  return hash.name();
}

void Image::copy_to(unsigned char* packed) const {
  const std::size_t size = bounds_.width() * PIXEL_BYTES;
  for (auto y = bounds_.y2; size && y-- > bounds_.y1; packed += size) std::memcpy(packed, at(bounds_.x1, y), size);
}

void Image::fill(const Box& window, const unsigned char* packed) const {
  const std::size_t size = window.width() * PIXEL_BYTES;
  for (auto y = window.y2; y-- > window.y1; packed += size) std::memcpy(at(window.x1, y), packed, size);
}

void Image::draw_failure(const Box& window) const {
  constexpr float COLOURS[2][4] = {{1, 0, 1, 1}, {0, 0, 0, 1}};
  const std::int64_t stripe = bounds_.width() / 24 + 1;
  for (auto y = window.y1; y < window.y2; ++y)
    for (auto x = window.x1; x < window.x2; ++x)
      std::memcpy(at(x, y), COLOURS[(x - bounds_.x1 + y - bounds_.y1) / stripe % 2], PIXEL_BYTES);
}
