// The suites. Whatever a real host is reported to punish is noted as a violation.
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "objects.h"

namespace {

constexpr int POLLS_THAT_MEAN_WAITING = 8;

void violation(const std::string& what) { session.note("violation\t" + what); }

template <class Value, class Given>
int set(ofx::Props handle, const char* name, int index, Given value) {
  if (session.mode == Mode::Resolve && !std::strcmp(name, "OfxPropPluginDescription")) return ofx::ERR_UNKNOWN;
  auto& list = reinterpret_cast<Bag*>(handle)->values[name];
  if (index > static_cast<int>(list.size())) return violation(std::string("a gap in ") + name), ofx::ERR_BAD_INDEX;
  if (index == static_cast<int>(list.size())) list.emplace_back();
  list[index] = Value(value);
  return ofx::OK;
}

template <class Value, class Wanted>
int get(ofx::Props handle, const char* name, int index, Wanted* out) {
  auto& values = reinterpret_cast<Bag*>(handle)->values;
  const auto found = values.find(name);
  if (found == values.end()) return ofx::ERR_UNKNOWN;
  if (index >= static_cast<int>(found->second.size())) return ofx::ERR_BAD_INDEX;
  auto* value = std::get_if<Value>(&found->second[index]);
  if (!value) return violation(std::string(name) + " read as the wrong type"), ofx::ERR_UNKNOWN;
  if constexpr (std::is_same_v<Value, std::string>)
    *out = value->data();
  else
    *out = *value;
  return ofx::OK;
}

Node& node_of(void* handle) { return *static_cast<Node*>(handle); }

struct Lent : Bag {
  Node* node;
  std::shared_ptr<Picture> picture;
};

std::shared_ptr<Picture> picture_of(Clip& clip, double time) {
  if (clip.name == "Output") return clip.node->output;
  if (time != std::floor(time)) violation("a fetch at a fractional time");
  bool is_needed = false;
  for (std::size_t pair = 0; pair < clip.needed.size(); pair += 2)
    is_needed |= clip.needed[pair] <= time && time <= clip.needed.at(pair + 1);
  if (!is_needed) violation("a fetch outside the frames needed");
  ++clip.node->fetches;
  session.note("fetch\t" + clip.name + "\t" + std::to_string(static_cast<int>(time)));
  int status;
  if (clip.upstream) return render(*clip.upstream, time, status);
  const auto found = clip.frames.find(static_cast<int>(time));
  return found == clip.frames.end() ? nullptr : found->second;
}

int get_image(ofx::Clip handle, double time, const ofx::RectD*, ofx::Props* out) {
  Clip& clip = *reinterpret_cast<Clip*>(handle);
  if (clip.node->action != "OfxImageEffectActionRender") violation("a fetch in " + clip.node->action);
  const auto picture = picture_of(clip, time);
  *out = nullptr;
  // Resolve answers for an unconnected clip with success and no image.
  if (!picture) return session.mode != Mode::Nuke && clip.frames.empty() ? ofx::OK : ofx::FAILED;
  auto* image = new Lent;
  image->node = clip.node;
  image->picture = picture;
  const Rect &bounds = picture->bounds, &region = picture->region;
  image->set("OfxImagePropData", static_cast<void*>(bounds.height() ? picture->at(bounds.x1, bounds.y1) : nullptr));
  image->set("OfxImagePropBounds", bounds.x1, bounds.y1, bounds.x2, bounds.y2);
  image->set("OfxImagePropRegionOfDefinition", region.x1, region.y1, region.x2, region.y2);
  image->set("OfxImagePropRowBytes", picture->row_floats * 4);
  image->set("OfxImageEffectPropPixelDepth", clip.name == "Output" ? std::string("OfxBitDepthFloat") : session.depth);
  image->set("OfxImageEffectPropComponents", std::string("OfxImageComponentRGBA"));
  image->set("OfxImagePropUniqueIdentifier", std::string("ffffffffffffffff"));
  ++clip.node->images_out;
  *out = image->handle();
  return ofx::OK;
}

int is_aborted(ofx::Effect effect) {
  Node& node = node_of(effect);
  const bool aborts = node.fetches == session.abort_after, announces = node.fetches == session.announce_after;
  if ((aborts || announces) && ++session.polls == POLLS_THAT_MEAN_WAITING) {
    node.aborted = aborts;
    if (announces) say("waiting");
  }
  return node.aborted;
}

struct Handle {
  Node* node;
  Param* param;
};

int read_value(ofx::Param handle, double time, va_list arguments) {
  Param& param = *reinterpret_cast<Handle*>(handle)->param;
  if (param.type == "OfxParamTypeString")
    *va_arg(arguments, char**) = param.text.data();
  else if (param.type == "OfxParamTypeDouble")
    *va_arg(arguments, double*) = param.at(time);
  else if (param.type == "OfxParamTypeDouble2D")
    for (double number : param.numbers) *va_arg(arguments, double*) = number;
  else
    *va_arg(arguments, int*) = static_cast<int>(param.numbers.at(0));
  return ofx::OK;
}

int get_value(ofx::Param handle, ...) {
  va_list arguments;
  va_start(arguments, handle);
  const int status = read_value(handle, 0, arguments);
  va_end(arguments);
  return status;
}

int get_value_at(ofx::Param handle, double time, ...) {
  va_list arguments;
  va_start(arguments, time);
  const int status = read_value(handle, time, arguments);
  va_end(arguments);
  return status;
}

int set_value(ofx::Param handle, ...) {
  const auto [node, param] = *reinterpret_cast<Handle*>(handle);
  if (node->action != "OfxActionInstanceChanged") violation("a parameter set in " + node->action);
  va_list arguments;
  va_start(arguments, handle);
  if (param->type == "OfxParamTypeString")
    param->text = va_arg(arguments, const char*);
  else
    param->numbers = {param->type == "OfxParamTypeDouble" ? va_arg(arguments, double) : va_arg(arguments, int)};
  va_end(arguments);
  return ofx::OK;
}

int message(void*, const char* type, const char*, const char* format, ...) {
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  session.note(std::string("message\t") + type + "\t" + text);
  return ofx::OK;
}

// Members that V3 has no business calling stay null, so that a call ends the test.
ofx::PropertySuite property_suite() {
  ofx::PropertySuite suite{};
  suite.setPointer = set<void*>, suite.setString = set<std::string>;
  suite.setDouble = set<double>, suite.setInt = set<int>;
  suite.getPointer = get<void*>, suite.getString = get<std::string>;
  suite.getDouble = get<double>, suite.getInt = get<int>;
  return suite;
}

ofx::ImageEffectSuite effect_suite() {
  ofx::ImageEffectSuite suite{};
  suite.getPropertySet = [](ofx::Effect effect, ofx::Props* out) {
    return *out = node_of(effect).properties.handle(), 0;
  };
  suite.getParamSet = [](ofx::Effect effect, ofx::ParamSet* out) {
    return *out = reinterpret_cast<ofx::ParamSet>(effect), 0;
  };
  suite.clipDefine = [](ofx::Effect effect, const char* name, ofx::Props* out) {
    return *out = node_of(effect).clips[name].properties.handle(), 0;
  };
  suite.clipGetHandle = [](ofx::Effect effect, const char* name, ofx::Clip* clip, ofx::Props* out) -> int {
    auto& clips = node_of(effect).clips;
    if (!clips.count(name)) return ofx::ERR_BAD_HANDLE;
    *clip = reinterpret_cast<ofx::Clip>(&clips[name]);
    *out = clips[name].properties.handle();
    return ofx::OK;
  };
  suite.clipGetPropertySet = [](ofx::Clip clip, ofx::Props* out) {
    return *out = reinterpret_cast<Clip*>(clip)->properties.handle(), 0;
  };
  suite.clipGetImage = get_image;
  suite.clipReleaseImage = [](ofx::Props handle) {
    const std::unique_ptr<Lent> image(static_cast<Lent*>(reinterpret_cast<Bag*>(handle)));
    return --image->node->images_out, 0;
  };
  suite.clipGetRegionOfDefinition = [](ofx::Clip clip, double time, ofx::RectD* out) -> int {
    bool found;
    *out = region_of(*reinterpret_cast<Clip*>(clip), time, found);
    return found ? ofx::OK : ofx::FAILED;
  };
  suite.abort = is_aborted;
  return suite;
}

ofx::ParameterSuite parameter_suite() {
  ofx::ParameterSuite suite{};
  suite.define = [](ofx::ParamSet set, const char* type, const char* name, ofx::Props* out) {
    Node& node = node_of(set);
    if (node.params.count(name)) violation(std::string(name) + " is defined twice");
    if (!std::strncmp(type, "OfxParamTypeInteger2D", 21)) violation("a 2D integer");
    node.order.push_back(name);
    node.params[name].type = type;
    return *out = node.params[name].properties.handle(), 0;
  };
  suite.getHandle = [](ofx::ParamSet set, const char* name, ofx::Param* param, ofx::Props* out) {
    static std::map<Param*, Handle> handles;
    Param* found = &node_of(set).params.at(name);
    *param = reinterpret_cast<ofx::Param>(&(handles[found] = {&node_of(set), found}));
    return *out = found->properties.handle(), 0;
  };
  suite.getValue = get_value, suite.getValueAtTime = get_value_at, suite.setValue = set_value;
  return suite;
}

}  // namespace

const void* fetch_suite(ofx::Props, const char* name, int version) {
  static const auto properties = property_suite();
  static const auto effects = effect_suite();
  static const auto parameters = parameter_suite();
  static const ofx::MessageSuite messages{message};
  const std::map<std::string, const void*> suites = {{"OfxPropertySuite", &properties},
                                                     {"OfxImageEffectSuite", &effects},
                                                     {"OfxParameterSuite", &parameters},
                                                     {"OfxMessageSuite", &messages}};
  return version == 1 && suites.count(name) ? suites.at(name) : nullptr;
}

double Param::at(double time) const {
  if (keys.empty()) return numbers.at(0);
  const auto next = keys.upper_bound(time);
  if (next == keys.begin()) return next->second;
  const auto [start, value] = *std::prev(next);
  if (next == keys.end() || easing == "step") return value;
  const double part = (time - start) / (next->first - start);
  return value + (next->second - value) * (easing == "smooth" ? part * part * (3 - 2 * part) : part);
}
