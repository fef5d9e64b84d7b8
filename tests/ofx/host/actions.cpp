// The actions for one frame, in the order and with the omissions of each host.
#include <cmath>
#include <cstring>

#include "objects.h"

Session session;

void Session::note(const std::string& event) {
  const std::lock_guard lock(mutex);
  events.push_back(event);
}

Picture::Picture(Rect given_bounds, Rect given_region)
    : bounds(given_bounds),
      region(given_region),
      row_floats(4 * (bounds.width() + (session.mode == Mode::Nuke ? 3 : 0))),
      pixels(static_cast<std::size_t>(row_floats) * bounds.height(), NAN) {
  if (session.mode == Mode::Resolve) row_floats = -row_floats;
}

float* Picture::at(int x, int y) {
  const std::ptrdiff_t row = row_floats < 0 ? y - bounds.y2 + 1 : y - bounds.y1;
  return pixels.data() + row * row_floats + 4 * (x - bounds.x1);
}

int act(Node& node, const char* action, Bag* in, Bag* out) {
  node.action = action;
  const int status = session.plugin->mainEntry(action, node.handle(), in ? in->handle() : nullptr,
                                               out ? out->handle() : nullptr);
  if (node.images_out) session.note(std::string("violation\tan image leaked in ") + action);
  if (status != ofx::OK && status != ofx::REPLY_DEFAULT && node.action != "OfxImageEffectActionRender")
    session.note(std::string("violation\ta failure of ") + action);
  return status;
}

namespace {

Bag arguments_at(double time) {
  Bag in;
  in.set("OfxPropTime", time);
  in.set("OfxImageEffectPropRenderScale", session.render_scale, session.render_scale);
  return in;
}

Rect in_pixels(const ofx::RectD& region) {
  const double across = session.render_scale / session.aspect, up = session.render_scale;
  const auto low = [](double edge) { return static_cast<int>(std::floor(edge + 1e-9)); };
  return {low(region.x1 * across), low(region.y1 * up), -low(-region.x2 * across), -low(-region.y2 * up)};
}

ofx::RectD rectangle(const Bag& bag, const char* name) {
  return {bag.get<double>(name, 0), bag.get<double>(name, 1), bag.get<double>(name, 2), bag.get<double>(name, 3)};
}

void check_interest(Node& node, Bag& in, double time) {
  Bag out;
  if (act(node, "OfxImageEffectActionGetRegionsOfInterest", &in, &out) != ofx::OK) return;
  const ofx::RectD wanted = rectangle(out, "OfxImageClipPropRoI_Source");
  Clip& source = node.clips.at("Source");
  for (time = source.needed[0]; time <= source.needed.back(); ++time) {
    bool found;
    const ofx::RectD all = region_of(source, time, found);
    if (found && (wanted.x1 > all.x1 || wanted.y1 > all.y1 || wanted.x2 < all.x2 || wanted.y2 < all.y2))
      session.note("violation\ta region of interest that crops the source");
  }
}

}  // namespace

// Like a Read node, a clip has its end frames' regions beyond its ends.
ofx::RectD region_of(Clip& clip, double time, bool& found) {
  found = clip.upstream || !clip.frames.empty();
  if (clip.upstream) return output_region(*clip.upstream, time);
  if (!found) return {};
  const auto next = clip.frames.lower_bound(static_cast<int>(time));
  const Rect& region = (next == clip.frames.end() ? std::prev(next) : next)->second->region;
  const double across = session.aspect / session.render_scale, up = 1 / session.render_scale;
  return {region.x1 * across, region.y1 * up, region.x2 * across, region.y2 * up};
}

ofx::RectD output_region(Node& node, double time) {
  Bag in = arguments_at(time), out;
  if (session.mode == Mode::Nuke || (session.mode == Mode::Fusion && node.allow_resize))
    if (act(node, "OfxImageEffectActionGetRegionOfDefinition", &in, &out) == ofx::OK)
      return rectangle(out, "OfxImageEffectPropRegionOfDefinition");
  bool found;
  return region_of(node.clips.at("Source"), time, found);
}

std::shared_ptr<Picture> render(Node& node, double time, int& status) {
  Bag in = arguments_at(time), needed, identity;
  const Rect bounds = in_pixels(output_region(node, time));
  act(node, "OfxImageEffectActionGetFramesNeeded", &in, &needed);
  for (auto& [name, clip] : node.clips) {
    const std::string property = "OfxImageClipPropFrameRange_" + name;
    clip.needed = {time, time};
    if (!needed.values.count(property)) continue;
    clip.needed.clear();
    for (const auto& end : needed.values.at(property)) {
      clip.needed.push_back(std::get<double>(end));
      session.note("needed\t" + name + "\t" + std::to_string(clip.needed.back()));
    }
  }
  if (session.mode != Mode::Resolve) check_interest(node, in, time);

  in.set("OfxImageEffectPropRenderWindow", bounds.x1, bounds.y1, bounds.x2, bounds.y2);
  if (session.draft) in.set("OfxImageEffectPropRenderQualityDraft", 1);
  if ((status = act(node, "OfxImageEffectActionIsIdentity", &in, &identity)) == ofx::OK) {
    Clip& clip = node.clips.at(identity.get<std::string>("OfxPropName"));
    const int frame = static_cast<int>(identity.get<double>("OfxPropTime"));
    session.note("identity\t" + std::to_string(frame));
    if (clip.upstream) return render(*clip.upstream, frame, status);
    return clip.frames.count(frame) ? clip.frames.at(frame) : nullptr;
  }
  const Rect* had = node.output ? &node.output->bounds : nullptr;
  if (!had || std::memcmp(had, &bounds, sizeof bounds) != 0) node.output = std::make_shared<Picture>(bounds, bounds);
  node.fetches = 0;
  status = act(node, "OfxImageEffectActionRender", &in);
  if (node.aborted) session.note("aborted");
  node.aborted = false;
  return node.output;
}
