// What the host sees: the two exports, the effect's description, and the entry point for every action.
#include <string_view>

#include "declared.h"
#include "instance.h"

#ifdef _WIN32
#define V3_EXPORT extern "C" __declspec(dllexport)
#else
#define V3_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace {

constexpr char GENERAL[] = "OfxImageEffectContextGeneral";

int describe(Properties effect) {
  for (const char* label : {"OfxPropLabel", "OfxPropShortLabel", "OfxPropLongLabel"}) effect.set(label, "V3RetimeZoom");
  effect.set("OfxImageEffectPluginPropGrouping", "V3");
  effect.set("OfxPropPluginDescription", "Retimes and zooms through a continuous Video Fourier Field.");
  effect.set("OfxImageEffectPropSupportedContexts", "OfxImageEffectContextFilter", 0);
  effect.set("OfxImageEffectPropSupportedContexts", GENERAL, 1);
  effect.set("OfxImageEffectPropSupportedPixelDepths", "OfxBitDepthFloat");
  effect.set("OfxImageEffectPropTemporalClipAccess", 1);
  effect.set("OfxImageEffectPropSupportsMultiResolution", 1);
  effect.set("OfxImageEffectPropSupportsTiles", 0);
  effect.set("OfxImageEffectPropMultipleClipDepths", 0);
  effect.set("OfxImageEffectPluginPropHostFrameThreading", 0);
  effect.set("OfxImageEffectPluginRenderThreadSafety", "OfxImageEffectRenderInstanceSafe");
  return ofx::OK;
}

Properties define_clip(ofx::Effect effect, const char* name) {
  ofx::Props handle = nullptr;
  host.effects->clipDefine(effect, name, &handle);
  const Properties clip(handle);
  clip.set("OfxImageEffectPropSupportedComponents", "OfxImageComponentRGBA");
  clip.set("OfxImageEffectPropSupportsTiles", 0);
  return clip;
}

int describe_in_context(ofx::Effect effect, Properties in) {
  define_clip(effect, "Source").set("OfxImageEffectPropTemporalClipAccess", 1);
  if (in.text("OfxImageEffectPropContext") == GENERAL) {
    for (const char* name : OPTIONAL_CLIPS) {
      const Properties clip = define_clip(effect, name);
      clip.set("OfxImageEffectPropTemporalClipAccess", 1);
      clip.set("OfxImageClipPropOptional", 1);
    }
  }
  define_clip(effect, "Output");
  define_parameters(effect);
  return ofx::OK;
}

Instance& instance(ofx::Effect effect) {
  void* data = properties_of(effect).pointer("OfxPropInstanceData");
  if (!data) throw Failure("The host has lost V3's node.");
  return *static_cast<Instance*>(data);
}

int act(std::string_view action, ofx::Effect effect, Properties in, Properties out) {
  if (action == "OfxActionLoad") return host.load() ? ofx::OK : ofx::ERR_MISSING_HOST_FEATURE;
  if (action == "OfxActionUnload") return stop_engine(), ofx::OK;
  if (!host.properties || !host.effects || !host.parameters) return ofx::ERR_MISSING_HOST_FEATURE;
  if (action == "OfxActionDescribe") return describe(properties_of(effect));
  if (action == "OfxImageEffectActionDescribeInContext") return describe_in_context(effect, in);
  if (action == "OfxActionCreateInstance") {
    properties_of(effect).set_pointer("OfxPropInstanceData", new Instance(effect));
    return ofx::OK;
  }
  if (action == "OfxActionDestroyInstance") {
    delete &instance(effect);
    properties_of(effect).set_pointer("OfxPropInstanceData", nullptr);
    return ofx::OK;
  }
  if (action == "OfxImageEffectActionGetClipPreferences") return out.set("OfxImageEffectFrameVarying", 1), ofx::OK;
  if (action == "OfxImageEffectActionRender") return instance(effect).render(in);
  try {
    if (action == "OfxActionPurgeCaches") return purge_engine(), ofx::OK;
    if (action == "OfxActionInstanceChanged") return instance(effect).changed(in);
    if (action == "OfxImageEffectActionGetTimeDomain") return instance(effect).time_domain(out);
    if (action == "OfxImageEffectActionGetRegionOfDefinition") return instance(effect).region_of_definition(in, out);
    if (action == "OfxImageEffectActionGetRegionsOfInterest") return instance(effect).regions_of_interest(in, out);
    if (action == "OfxImageEffectActionGetFramesNeeded") return instance(effect).frames_needed(in, out);
    if (action == "OfxImageEffectActionIsIdentity") return instance(effect).is_identity(in, out);
  } catch (const Failure&) {  // Failing here could make the host skip the render, which is where a failure shows.
  }
  return ofx::REPLY_DEFAULT;
}

int main_entry(const char* action, const void* handle, ofx::Props in, ofx::Props out) {
  try {
    return act(action, static_cast<ofx::Effect>(const_cast<void*>(handle)), in, out);
  } catch (...) {
    return ofx::FAILED;
  }
}

ofx::Plugin plugin = {
    "OfxImageEffectPluginAPI", 1, PLUGIN_ID, PLUGIN_MAJOR, PLUGIN_MINOR, [](ofx::Host* given) { host.handle = given; },
    main_entry};

}  // namespace

V3_EXPORT int OfxGetNumberOfPlugins() { return 1; }

V3_EXPORT ofx::Plugin* OfxGetPlugin(int nth) { return nth == 0 ? &plugin : nullptr; }
