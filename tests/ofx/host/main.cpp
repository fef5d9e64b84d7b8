// A stand-in OpenFX host: `host nuke|resolve|fusion V3.ofx`. It takes tab-separated commands on standard input, and
// answers each with its events, one a line, and then "end". Pictures are raw float RGBA files, top row first.
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iostream>
#include <list>
#include <sstream>
#include <thread>

#include "hash.h"
#include "objects.h"

namespace {

using Words = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

std::FILE* replies;
Node descriptor;
std::list<Node> nodes;
Node* current;

std::string seconds_since(Clock::time_point start) {
  return std::to_string(std::chrono::duration<double>(Clock::now() - start).count());
}

double number_in(const Bag& bag, const char* name, std::size_t index = 0) {
  const auto& value = bag.values.at(name).at(index);
  return std::holds_alternative<int>(value) ? std::get<int>(value) : std::get<double>(value);
}

std::string context() {
  return session.mode == Mode::Resolve ? "OfxImageEffectContextFilter" : "OfxImageEffectContextGeneral";
}

void make_node() {
  Node& node = nodes.emplace_back();
  node.properties.set("OfxImageEffectPropContext", context());
  node.params = descriptor.params;
  for (auto& [name, param] : node.params) {
    const auto& values = param.properties.values;
    if (param.type == "OfxParamTypeString")
      param.text = param.properties.get<std::string>("OfxParamPropDefault");
    else if (param.type != "OfxParamTypePushButton" && param.type != "OfxParamTypeGroup")
      for (std::size_t index = 0; index < values.at("OfxParamPropDefault").size(); ++index)
        param.numbers.push_back(number_in(param.properties, "OfxParamPropDefault", index));
  }
  for (auto& [name, described] : descriptor.clips) {
    Clip& clip = node.clips[name];
    clip.node = &node, clip.name = name;
    clip.properties.set("OfxImagePropPixelAspectRatio", session.aspect);
  }
  Bag preferences;
  if (act(node, "OfxActionCreateInstance") != ofx::OK) session.note("violation\tCreateInstance did not answer OK");
  act(node, "OfxImageEffectActionGetClipPreferences", nullptr, &preferences);
  if (!preferences.get<int>("OfxImageEffectFrameVarying")) session.note("violation\tnot frame varying");
  current = &node;
}

// Fusion hands over only the part of an image that is not empty.
std::shared_ptr<Picture> trimmed(Picture& whole) {
  const Rect& all = whole.bounds;
  Rect kept{all.x2, all.y2, all.x1, all.y1};
  for (int y = all.y1; y < all.y2; ++y)
    for (int x = all.x1; x < all.x2; ++x)
      if (std::any_of(whole.at(x, y), whole.at(x, y) + 4, [](float value) { return value != 0; }))
        kept = {std::min(kept.x1, x), std::min(kept.y1, y), std::max(kept.x2, x + 1), std::max(kept.y2, y + 1)};
  const auto part = std::make_shared<Picture>(kept.width() > 0 ? kept : Rect(), all);
  for (int y = kept.y1; y < kept.y2; ++y) std::copy_n(whole.at(kept.x1, y), 4 * kept.width(), part->at(kept.x1, y));
  return part;
}

// clip, frame, file, x1, y1, x2, y2
void load_frame(const Words& words) {
  const Rect bounds{stoi(words[4]), stoi(words[5]), stoi(words[6]), stoi(words[7])};
  const auto picture = std::make_shared<Picture>(bounds, bounds);
  std::ifstream file(words[3], std::ios::binary);
  for (int y = bounds.y2; y-- > bounds.y1;)
    file.read(reinterpret_cast<char*>(picture->at(bounds.x1, y)), 16 * bounds.width());
  current->clips.at(words[1]).frames[stoi(words[2])] = session.mode == Mode::Fusion ? trimmed(*picture) : picture;
}

// An empty `path` saves nothing.
void render_to(Node& node, double time, const std::string& path) {
  int status = 0;
  const auto start = Clock::now();
  const auto picture = render(node, time, status);
  session.note("seconds\t" + seconds_since(start));
  const Rect bounds = picture ? picture->bounds : Rect();
  std::string result = "rendered\t" + path;
  for (int value : {status, bounds.x1, bounds.y1, bounds.x2, bounds.y2}) result += "\t" + std::to_string(value);
  session.note(result);
  std::ofstream file(path, std::ios::binary);
  for (int y = bounds.y2; y-- > bounds.y1;)
    file.write(reinterpret_cast<char*>(picture->at(bounds.x1, y)), 16 * bounds.width());
}

// What hashing these source frames costs the plug-in.
void time_hashing(const Words& words) {
  const auto start = Clock::now();
  for (std::size_t word = 1; word < words.size(); ++word) {
    Picture& picture = *current->clips.at("Source").frames.at(stoi(words[word]));
    ContentHash hash;
    for (int y = picture.bounds.y1; y < picture.bounds.y2; ++y)
      hash.add_row(reinterpret_cast<unsigned char*>(picture.at(picture.bounds.x1, y)), picture.bounds.width());
    session.note("hash\t" + hash.name());
  }
  session.note("seconds\t" + seconds_since(start));
}

void set_param(const Words& words) {
  Param& param = current->params.at(words[1]);
  param.keys.clear();
  if (param.type == "OfxParamTypeString") param.text = words.size() > 2 ? words[2] : "";
  for (std::size_t index = 0; index < param.numbers.size(); ++index) param.numbers[index] = stod(words.at(2 + index));
}

void list_parameters() {
  for (const std::string& name : descriptor.order) {
    const Param& param = current->params.at(name);
    std::ostringstream line;
    line.precision(17);
    line << (param.type == "OfxParamTypeGroup" ? "group\t" : "parameter\t") << name << "\t" << param.type << "\t" << param.text;
    for (double number : param.numbers) line << number << " ";
    for (const auto& [property, values] : param.properties.values) {
      line << "\t" << property << "=";
      for (const auto& value : values) std::visit([&](const auto& held) { line << held << "|"; }, value);
    }
    session.note(line.str());
  }
}

void obey(const Words& words) {
  const std::string& command = words.at(0);
  Bag in, out;
  if (command == "node") {
    Node* previous = current;
    make_node();
    if (words.size() > 1) current->clips.at("Source").upstream = previous;
  } else if (command == "frame") {
    load_frame(words);
  } else if (command == "range") {
    current->clips.at("Source").properties.set("OfxImageEffectPropFrameRange", stod(words[1]), stod(words[2]));
  } else if (command == "set") {
    set_param(words);
  } else if (command == "keys") {
    Param& param = current->params.at(words[1]);
    param.easing = words[2];
    param.keys.clear();
    for (std::size_t word = 3; word < words.size(); word += 2) param.keys[stod(words[word])] = stod(words[word + 1]);
  } else if (command == "edited") {
    in.set("OfxPropType", std::string("OfxTypeParameter"));
    in.set("OfxPropName", words[1]);
    in.set("OfxPropChangeReason", std::string("OfxChangeUserEdited"));
    in.set("OfxPropTime", stod(words[2]));
    act(*current, "OfxActionInstanceChanged", &in);
  } else if (command == "length") {
    if (act(*current, "OfxImageEffectActionGetTimeDomain", nullptr, &out) == ofx::OK)
      for (int end : {0, 1})
        session.note("end\t" + std::to_string(number_in(out, "OfxImageEffectPropFrameRange", end)));
  } else if (command == "render") {
    session.polls = 0;
    render_to(*current, stod(words[1]), words.size() > 2 ? words[2] : "");
    session.abort_after = session.announce_after = -1;
  } else if (command == "render_all") {
    std::vector<std::thread> threads;
    for (Node& node : nodes)
      threads.emplace_back(render_to, std::ref(node), stod(words[1]), words[2] + std::to_string(threads.size()));
    for (std::thread& thread : threads) thread.join();
  } else if (command == "parameters") {
    list_parameters();
  } else if (command == "hash") {
    time_hashing(words);
  } else if (command == "purge") {
    act(*current, "OfxActionPurgeCaches");
  } else if (command == "aspect") {
    session.aspect = stod(words[1]);
    for (auto& [name, clip] : current->clips) clip.properties.set("OfxImagePropPixelAspectRatio", session.aspect);
  } else if (command == "render_scale") {
    session.render_scale = stod(words[1]);
  } else if (command == "allow_resize") {
    current->allow_resize = true;
  } else if (command == "draft") {
    session.draft = stoi(words[1]);
  } else if (command == "depth") {
    session.depth = words[1];
  } else if (command == "abort_after") {
    session.abort_after = stoi(words[1]);
  } else if (command == "announce_after") {
    session.announce_after = stoi(words[1]);
  } else {
    session.note("violation\tan unknown command");
  }
}

void flush_events() {
  for (const std::string& event : session.events) say(event);
  session.events.clear();
  say("end");
}

}  // namespace

void say(const std::string& line) {
  std::fprintf(replies, "%s\n", line.c_str());
  std::fflush(replies);
}

int main(int, char** arguments) {
  replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What the plug-in logs must stay out of the replies.
  const std::map<std::string, std::pair<Mode, std::string>> modes = {
      {"nuke", {Mode::Nuke, "uk.co.thefoundry.nuke"}},
      {"resolve", {Mode::Resolve, "DaVinciResolveLite"}},
      {"fusion", {Mode::Fusion, "com.blackmagicdesign.Fusion"}}};
  Bag properties, in;
  session.mode = modes.at(arguments[1]).first;
  properties.set("OfxPropName", modes.at(arguments[1]).second);
  properties.set("OfxImageEffectPropTemporalClipAccess", 1);
  if (session.mode == Mode::Resolve) umask(0);

  void* library = dlopen(arguments[2], RTLD_NOW);
  if (!library) return std::fprintf(stderr, "%s\n", dlerror()), 1;
  session.plugin = reinterpret_cast<ofx::Plugin* (*)(int)>(dlsym(library, "OfxGetPlugin"))(0);
  ofx::Host host{properties.handle(), fetch_suite};
  session.plugin->setHost(&host);
  in.set("OfxImageEffectPropContext", context());
  act(descriptor, "OfxActionLoad");
  act(descriptor, "OfxActionDescribe");
  act(descriptor, "OfxImageEffectActionDescribeInContext", &in);
  make_node();
  session.note(std::string("plugin\t") + session.plugin->identifier);
  flush_events();

  for (std::string line; std::getline(std::cin, line); flush_events()) {
    Words words;
    std::istringstream fields(line);
    for (std::string word; std::getline(fields, word, '\t');) words.push_back(word);
    obey(words);
  }
  for (Node& node : nodes) act(node, "OfxActionDestroyInstance");
  act(descriptor, "OfxActionUnload");
  dlclose(library);
  return session.events.empty() ? 0 : 1;
}
