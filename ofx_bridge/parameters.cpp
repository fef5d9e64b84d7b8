#include "parameters.h"

#include <set>

#include "declared.h"
#include "host.h"

namespace {

enum class Type { Double, Point, Integer, Boolean, Choice, Text, File, Button };

struct Parameter {
  Type type;
  const char *name, *label, *hint, *default_text;
  Numbers defaults, limits, display_range;
  std::vector<const char*> choices;
  bool keyable;
  std::string group_label, group_name;
};

const std::vector<Parameter>& declared() {
  static const std::vector<Parameter> table = {V3_PARAMETERS};
  return table;
}

const char* ofx_type(Type type) {
  switch (type) {
    case Type::Double: return "OfxParamTypeDouble";
    case Type::Point: return "OfxParamTypeDouble2D";
    case Type::Integer: return "OfxParamTypeInteger";
    case Type::Boolean: return "OfxParamTypeBoolean";
    case Type::Choice: return "OfxParamTypeChoice";
    case Type::Button: return "OfxParamTypePushButton";
    default: return "OfxParamTypeString";
  }
}

// Resolve clamps a number to -1..1, or to 0, unless it has all four of these.
void define_ranges(const Parameter& parameter, Properties properties) {
  const std::pair<const char*, double> ends[] = {{"OfxParamPropMin", parameter.limits[0]},
                                                 {"OfxParamPropMax", parameter.limits[1]},
                                                 {"OfxParamPropDisplayMin", parameter.display_range[0]},
                                                 {"OfxParamPropDisplayMax", parameter.display_range[1]}};
  for (const auto& [name, value] : ends) {
    if (parameter.type == Type::Integer)
      properties.set(name, static_cast<int>(value));
    else
      properties.set(name, Numbers(parameter.defaults.size(), value));
  }
}

void define(const Parameter& parameter, Properties properties) {
  properties.set("OfxPropLabel", parameter.label);
  properties.set("OfxParamPropHint", parameter.hint);
  if (parameter.type == Type::Button) return;
  properties.set("OfxParamPropAnimates", parameter.keyable);
  int index = 0;
  for (const char* choice : parameter.choices) properties.set("OfxParamPropChoiceOption", choice, index++);
  if (!parameter.limits.empty()) define_ranges(parameter, properties);
  if (parameter.type == Type::Text || parameter.type == Type::File) {
    const bool is_file = parameter.type == Type::File;
    properties.set("OfxParamPropStringMode", is_file ? "OfxParamStringIsFilePath" : "OfxParamStringIsSingleLine");
    properties.set("OfxParamPropDefault", parameter.default_text);
  } else if (parameter.type == Type::Double || parameter.type == Type::Point) {
    properties.set("OfxParamPropDoubleType", "OfxParamDoubleTypePlain");
    properties.set("OfxParamPropIncrement", Numbers{0.01});
    properties.set("OfxParamPropDigits", 4);
    properties.set("OfxParamPropDefault", parameter.defaults);
  } else {
    properties.set("OfxParamPropDefault", static_cast<int>(parameter.defaults[0]));
  }
}

void check(int status, const std::string& name) {
  if (status != ofx::OK)
    throw Failure("The host refuses V3's parameter " + name + " (status " + std::to_string(status) +
                  "); clear the host's plug-in cache and start it again.");
}

}  // namespace

void define_parameters(ofx::Effect descriptor) {
  ofx::ParamSet set = nullptr;
  check(host.effects->getParamSet(descriptor, &set), "set");
  const auto add = [set](const char* type, const std::string& name) {
    ofx::Props properties = nullptr;
    check(host.parameters->define(set, type, name.c_str(), &properties), name);
    return Properties(properties);
  };
  std::set<std::string> groups;
  for (const Parameter& parameter : declared()) {
    const bool is_grouped = !parameter.group_label.empty();
    if (is_grouped && groups.insert(parameter.group_name).second) {
      const Properties group = add("OfxParamTypeGroup", parameter.group_name);
      group.set("OfxPropLabel", parameter.group_label.c_str());
      group.set("OfxParamPropGroupOpen", 0);
    }
    const Properties properties = add(ofx_type(parameter.type), parameter.name);
    define(parameter, properties);
    if (is_grouped) properties.set("OfxParamPropParent", parameter.group_name.c_str());
  }
}

// A missing parameter is reported when it is read, since a node that fails to be made can show nothing.
Parameters::Parameters(ofx::Effect effect) {
  ofx::ParamSet set = nullptr;
  if (host.effects->getParamSet(effect, &set) != ofx::OK) return;
  for (const Parameter& parameter : declared()) {
    ofx::Param found = nullptr;
    ofx::Props unused = nullptr;
    if (host.parameters->getHandle(set, parameter.name, &found, &unused) == ofx::OK) handles_[parameter.name] = found;
  }
}

ofx::Param Parameters::handle(const std::string& name) const {
  check(handles_.count(name) ? ofx::OK : ofx::ERR_UNKNOWN, name);
  return handles_.at(name);
}

void Parameters::describe(Message& request, double time) const {
  std::string keyed;
  for (const Parameter& parameter : declared()) {
    const std::string name = parameter.name, field = "node." + name;
    if (parameter.keyable) keyed += name + " ";
    if (parameter.type == Type::Double || parameter.type == Type::Point) {
      double values[2] = {};  // A host takes as many of the pointers as the type has dimensions.
      check(host.parameters->getValueAtTime(handle(name), time, &values[0], &values[1]), name);
      request.set(field, Numbers(values, values + parameter.defaults.size()));
    } else if (parameter.type == Type::Text || parameter.type == Type::File) {
      request.set(field, text(name));
    } else if (parameter.type != Type::Button) {
      request.set(field, integer(name, time));
    }
  }
  request.set("keyed", keyed);
}

Message Parameters::sample(const Message& question) const {
  Message answer;
  for (const Parameter& parameter : declared()) {
    if (!parameter.keyable || !question.has(parameter.name)) continue;
    const std::string name = parameter.name;
    const ofx::Param curve = handle(name);
    Numbers values = question.numbers(name);
    for (double& value : values) check(host.parameters->getValueAtTime(curve, value, &value), name);
    answer.set(name, std::move(values));
  }
  return answer;
}

std::string Parameters::text(const std::string& name) const {
  char* value = nullptr;
  check(host.parameters->getValue(handle(name), &value), name);
  return value ? value : "";
}

int Parameters::integer(const std::string& name, double time) const {
  int value = 0;
  check(host.parameters->getValueAtTime(handle(name), time, &value), name);
  return value;
}

void Parameters::set(const std::string& name, const std::string& text) const {
  check(host.parameters->setValue(handle(name), text.c_str()), name);
}

void Parameters::set(const std::string& name, int value) const {
  check(host.parameters->setValue(handle(name), value), name);
}
