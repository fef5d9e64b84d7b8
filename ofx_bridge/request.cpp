#include "request.h"

#include <algorithm>
#include <cmath>

namespace {

ofx::Clip clip_named(ofx::Effect effect, const char* name) {
  ofx::Clip clip = nullptr;
  ofx::Props unused = nullptr;
  return host.effects->clipGetHandle(effect, name, &clip, &unused) == ofx::OK ? clip : nullptr;
}

std::size_t packed_size(const Box& box) { return box.width() * box.height() * Image::PIXEL_BYTES; }

}  // namespace

Node::Node(ofx::Effect handle)
    : effect(handle),
      parameters(handle),
      is_general(properties_of(handle).text("OfxImageEffectPropContext") == "OfxImageEffectContextGeneral"),
      source(clip_named(handle, "Source")),
      output(clip_named(handle, "Output")),
      inputs{{"Source", source}} {
  for (const char* name : OPTIONAL_CLIPS)
    if (const ofx::Clip clip = is_general ? clip_named(handle, name) : nullptr) inputs[name] = clip;
}

Properties Node::source_properties() const {
  ofx::Props properties = nullptr;
  if (source) host.effects->clipGetPropertySet(source, &properties);
  return properties;
}

Request::Request(const Node& node, const char* kind, double time) : fields(kind), node_(node) {
  fields.set("host", host.name());
  fields.set("temporal", host.has_other_frames());
  fields.set("time", time);
  fields.set("clip_range", node.source_range());
  node.parameters.describe(fields, time);
}

Transcript Request::send() {
  Transcript said{fields, {}, {}};
  said.reply = conversation_.emplace().run(fields, [&](const Message& question) {
    return said.questions_and_answers.emplace_back(question, answer(question)).second;
  });
  return said;
}

bool Request::repeats(const Transcript& earlier) {
  const auto is_unchanged = [this](const auto& exchange) { return answer(exchange.first) == exchange.second; };
  return fields == earlier.request &&
         std::all_of(earlier.questions_and_answers.begin(), earlier.questions_and_answers.end(), is_unchanged);
}

void Request::render(const Image& output, const Box& window) {
  fields.set("window", window.edges());
  fields.set("output_region", node_.region_of(output).edges());
  const Message reply = conversation_.emplace().run(
      fields, [this](const Message& question) { return answer(question); },
      [this] { return host.effects->abort(node_.effect) != 0; });
  if (reply.numbers("shape") != Numbers{double(window.height()), double(window.width()), 4})
    throw malformed("its picture has the wrong size");
  output.fill(window, conversation_->shared(packed_size(window)));
}

Message Request::answer(const Message& question) {
  if (question.is("curves")) return node_.parameters.sample(question);
  if (question.is("regions")) return regions(question.numbers("frames"));
  // Hosts deliver images only while they render.
  if (question.is("image") && fields.is("render")) return fetch(question);
  if (!question.is("pixels") || !fetched_ || !*fetched_) throw malformed("it asks what cannot be answered");
  fetched_->copy_to(conversation_->shared(packed_size(fetched_->bounds())));
  fetched_.reset();
  return {};
}

Message Request::regions(const Numbers& frames) const {
  Numbers edges;
  for (double frame : frames) {
    ofx::RectD region{};
    if (!node_.source || host.effects->clipGetRegionOfDefinition(node_.source, frame, &region) != ofx::OK)
      region.x1 = NAN;
    edges.insert(edges.end(), {region.x1, region.y1, region.x2, region.y2});
  }
  const Numbers aspect = node_.source_properties().doubles("OfxImagePropPixelAspectRatio", 1);
  Message answer;
  answer.set("regions", edges);
  answer.set("aspect", !aspect.empty() && aspect[0] > 0 ? aspect[0] : 1.0);
  return answer;
}

Message Request::fetch(const Message& question) {
  const auto input = node_.inputs.find(question.text("clip"));
  const Image& image =
      fetched_.emplace(input == node_.inputs.end() ? nullptr : input->second, question.number("frame"));
  Message answer;
  if (!image) return answer;
  answer.set("name", image.content_name());
  answer.set("bounds", image.bounds().edges());
  answer.set("region", node_.region_of(image).edges());
  return answer;
}
