#include "instance.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace {

constexpr double MOST_FRAMES = 1e9;

double time_of(Properties in) {
  const Numbers time = in.doubles("OfxPropTime", 1);
  return time.empty() ? 0 : time[0];
}

std::string number(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.10g", value);
  return text;
}

// Failures that differ only in a frame number are one failure.
std::string without_digits(std::string text) {
  text.erase(std::remove_if(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; }), text.end());
  return text;
}

}  // namespace

int Instance::changed(Properties in) {
  const std::string name = in.text("OfxPropName"), reason = in.text("OfxPropChangeReason");
  // Some hosts report a clip as edited while a project loads, when nothing may be overwritten.
  if (in.text("OfxPropType") != "OfxTypeParameter" || reason == "OfxChangeTime") return ofx::REPLY_DEFAULT;
  if (name == "reset_input_range" || name == "update_model_version" || name == "show_status") {
    try {
      press(name, time_of(in));
    } catch (const Failure& failure) {
      host.tell(node_.effect, "OfxMessageError", failure.what());
    }
  } else if (reason == "OfxChangeUserEdited" && name != "model_version") {
    {
      const std::lock_guard lock(mutex_);
      told_.clear();
    }
    // A node that nobody has edited copies its input, whatever the model.
    if (name == "model" || node_.parameters.text("model_version").empty()) save_model_version();
  }
  return ofx::OK;
}

void Instance::press(const std::string& button, double time) {
  if (button == "update_model_version") return save_model_version();
  if (button == "show_status") return host.tell(node_.effect, "OfxMessageMessage", status(time));
  const Numbers range = node_.source_range();
  if (range.empty() || !(-MOST_FRAMES <= range[0] && range[0] <= range[1] && range[1] <= MOST_FRAMES))
    throw Failure("The host reports no frame range for the source; type the Input Range in.");
  const double offset = node_.parameters.integer("time_offset", time);
  node_.parameters.set("input_range_first", static_cast<int>(std::ceil(range[0]) - offset));
  node_.parameters.set("input_range_last", static_cast<int>(std::floor(range[1]) - offset));
  node_.parameters.set("use_input_range", 1);
}

void Instance::save_model_version() {
  Message request("info");
  request.set("model", node_.parameters.text("model"));
  node_.parameters.set("model_version", Conversation().run(request).text("model_version"));
}

std::string Instance::status(double time) {
  const Numbers range = node_.source_range();
  std::string text = "This is frame " + number(time) + ". The host gives the source's frames as " +
                     (range.empty() ? "unknown" : number(range[0]) + " to " + number(range[1])) + ". ";
  try {
    text += "It shows source time " + number(Request(node_, "plan", time).send().reply.number("source_time")) + ". ";
  } catch (const Failure& failure) {
    return text + failure.what();
  }
  const std::lock_guard lock(mutex_);
  return text + (failure_.empty() ? "The last render did not fail." : "The last render failed: " + failure_);
}

int Instance::time_domain(Properties out) {
  if (!node_.is_general) return ofx::REPLY_DEFAULT;
  const Numbers range = node_.source_range();
  Request request(node_, "length", range.empty() ? 0 : range[0]);
  out.set("OfxImageEffectPropFrameRange", request.send().reply.numbers("frames", 2));
  return ofx::OK;
}

// Hosts ask four things about each frame, some repeatedly. They do not report every change to a linked curve, so the
// last plan is reused only once the host has given the same values again. A weights file may change unseen.
Message Instance::plan(Properties in) {
  Request request(node_, "plan", time_of(in));
  if (asked_for_regions_) request.fields.set("regions", 1);
  std::unique_lock lock(mutex_);
  auto plan = last_plan_;
  lock.unlock();
  if (!plan || !request.fields.text("node.model").empty() || !request.repeats(*plan)) {
    plan = std::make_shared<const Transcript>(request.send());
    lock.lock();
    last_plan_ = plan;
  }
  return plan->reply;
}

int Instance::region_of_definition(Properties in, Properties out) {
  asked_for_regions_ = true;
  const Message reply = plan(in);
  if (!reply.has("output_region")) return ofx::REPLY_DEFAULT;
  out.set("OfxImageEffectPropRegionOfDefinition", reply.numbers("output_region", 4));
  return ofx::OK;
}

int Instance::regions_of_interest(Properties in, Properties out) {
  asked_for_regions_ = true;
  const Message reply = plan(in);
  if (!reply.has("source_region")) return ofx::REPLY_DEFAULT;
  for (const auto& [name, clip] : node_.inputs)
    out.set(("OfxImageClipPropRoI_" + name).c_str(), reply.numbers("source_region", 4));
  return ofx::OK;
}

int Instance::frames_needed(Properties in, Properties out) {
  Message reply;
  try {
    reply = plan(in);
  } catch (const Failure& failure) {
    const std::lock_guard lock(mutex_);
    undeclared_[time_of(in)] = failure.what();
    throw;
  }
  {
    const std::lock_guard lock(mutex_);
    undeclared_.erase(time_of(in));
  }
  for (const auto& [name, clip] : node_.inputs)
    if (reply.text("clips").find(name) != std::string::npos)
      out.set(("OfxImageClipPropFrameRange_" + name).c_str(), reply.numbers("runs"));
  return ofx::OK;
}

int Instance::is_identity(Properties in, Properties out) {
  const Message reply = plan(in);
  if (!reply.has("copy_of")) return ofx::REPLY_DEFAULT;
  out.set("OfxPropName", "Source");
  out.set("OfxPropTime", reply.numbers("copy_of", 1));
  const std::lock_guard lock(mutex_);
  failure_.clear();  // Not `told_`: a copy does not show that the frames around it have stopped failing.
  return ofx::OK;
}

// A new engine could render what a crashed one failed to plan, but from frames that the host may then withhold.
void Instance::check_declared(double time) {
  const std::lock_guard lock(mutex_);
  if (const auto failed = undeclared_.extract(time)) throw Failure(failed.mapped());
}

int Instance::render(Properties in) {
  std::optional<Image> output;
  Box window;
  try {
    if (!output.emplace(node_.output, time_of(in))) throw Failure("The host gave V3 no image to render into.");
    const Numbers asked = in.integers("OfxImageEffectPropRenderWindow", 4);
    window = asked.empty() ? output->bounds() : Box(asked).within(output->bounds());
    if (window.is_empty()) return ofx::OK;
    check_declared(time_of(in));
    const Numbers scale = in.doubles("OfxImageEffectPropRenderScale", 2);
    Request request(node_, "render", time_of(in));
    request.fields.set("render_scale", scale.empty() ? Numbers{1, 1} : scale);
    request.fields.set("draft", in.integer("OfxImageEffectPropRenderQualityDraft"));
    request.render(*output, window);
    note_outcome("");
    return ofx::OK;
  } catch (const Aborted&) {
    return ofx::OK;  // The host discards the image.
  } catch (const std::exception& error) {
    if (host.effects->abort(node_.effect)) return ofx::OK;
    if (!window.is_empty()) output->draw_failure(window);
    note_outcome(error.what());
    return host.hides_failures() && !window.is_empty() ? ofx::OK : ofx::FAILED;
  }
}

// A failure is told once, because a message for every frame floods Nuke's console.
void Instance::note_outcome(const std::string& failure) {
  {
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    if (std::exchange(told_, without_digits(failure)) == without_digits(failure) || failure.empty()) return;
  }
  // Resolve logs standard output and drops standard error, and its dialogs would stall a render.
  std::FILE* log = host.hides_failures() ? stdout : stderr;
  std::fprintf(log, "V3: %s\n", failure.c_str());
  std::fflush(log);
  host.tell(node_.effect, host.hides_failures() ? "OfxMessageLog" : "OfxMessageError", failure);
}
