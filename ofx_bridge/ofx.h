// The part of the OpenFX C ABI that V3 uses. Every member of a suite is here, in order, because order is the ABI.
#pragma once
#include <cstddef>

namespace ofx {

using Props = struct PropsTag*;
using Effect = struct EffectTag*;
using Clip = struct ClipTag*;
using ParamSet = struct ParamSetTag*;
using Param = struct ParamTag*;
using Memory = struct MemoryTag*;
using Text = const char*;

enum Status : int {
  OK = 0,
  FAILED = 1,
  ERR_UNKNOWN = 3,
  ERR_MISSING_HOST_FEATURE = 4,
  ERR_UNSUPPORTED = 5,
  ERR_BAD_HANDLE = 9,
  ERR_BAD_INDEX = 10,
  REPLY_DEFAULT = 14,
};

struct RectD {
  double x1, y1, x2, y2;
};

struct RangeD {
  double min, max;
};

struct Host {
  Props properties;
  const void* (*fetchSuite)(Props host, Text name, int version);
};

struct Plugin {
  Text api;
  int apiVersion;
  Text identifier;
  unsigned versionMajor, versionMinor;
  void (*setHost)(Host*);
  int (*mainEntry)(Text action, const void* handle, Props in, Props out);
};

struct PropertySuite {
  int (*setPointer)(Props, Text, int, void*);
  int (*setString)(Props, Text, int, Text);
  int (*setDouble)(Props, Text, int, double);
  int (*setInt)(Props, Text, int, int);
  int (*setPointerN)(Props, Text, int, void* const*);
  int (*setStringN)(Props, Text, int, const Text*);
  int (*setDoubleN)(Props, Text, int, const double*);
  int (*setIntN)(Props, Text, int, const int*);
  int (*getPointer)(Props, Text, int, void**);
  int (*getString)(Props, Text, int, char**);
  int (*getDouble)(Props, Text, int, double*);
  int (*getInt)(Props, Text, int, int*);
  int (*getPointerN)(Props, Text, int, void**);
  int (*getStringN)(Props, Text, int, char**);
  int (*getDoubleN)(Props, Text, int, double*);
  int (*getIntN)(Props, Text, int, int*);
  int (*reset)(Props, Text);
  int (*getDimension)(Props, Text, int*);
};

struct ImageEffectSuite {
  int (*getPropertySet)(Effect, Props*);
  int (*getParamSet)(Effect, ParamSet*);
  int (*clipDefine)(Effect, Text, Props*);
  int (*clipGetHandle)(Effect, Text, Clip*, Props*);
  int (*clipGetPropertySet)(Clip, Props*);
  int (*clipGetImage)(Clip, double time, const RectD*, Props*);
  int (*clipReleaseImage)(Props);
  int (*clipGetRegionOfDefinition)(Clip, double time, RectD*);
  int (*abort)(Effect);
  int (*imageMemoryAlloc)(Effect, std::size_t, Memory*);
  int (*imageMemoryFree)(Memory);
  int (*imageMemoryLock)(Memory, void**);
  int (*imageMemoryUnlock)(Memory);
};

struct ParameterSuite {
  int (*define)(ParamSet, Text type, Text name, Props*);
  int (*getHandle)(ParamSet, Text name, Param*, Props*);
  int (*setGetPropertySet)(ParamSet, Props*);
  int (*getPropertySet)(Param, Props*);
  int (*getValue)(Param, ...);
  int (*getValueAtTime)(Param, double time, ...);
  int (*getDerivative)(Param, double time, ...);
  int (*getIntegral)(Param, double from, double to, ...);
  int (*setValue)(Param, ...);
  int (*setValueAtTime)(Param, double time, ...);
  int (*getNumKeys)(Param, unsigned*);
  int (*getKeyTime)(Param, unsigned, double*);
  int (*getKeyIndex)(Param, double time, int direction, int*);
  int (*deleteKey)(Param, double time);
  int (*deleteAllKeys)(Param);
  int (*copy)(Param to, Param from, double offset, const RangeD*);
  int (*editBegin)(ParamSet, Text);
  int (*editEnd)(ParamSet);
};

struct MessageSuite {
  int (*message)(void* effect, Text type, Text id, Text format, ...);
};

}  // namespace ofx
