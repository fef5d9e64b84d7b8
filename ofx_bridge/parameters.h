// The parameters that v3_plugin/engine/parameters.py declares, as the host holds them.
#pragma once
#include <map>
#include <string>

#include "message.h"
#include "ofx.h"

void define_parameters(ofx::Effect descriptor);

// One node's parameters.
class Parameters {
 public:
  explicit Parameters(ofx::Effect effect);

  // Add every value at `time` to a request.
  void describe(Message& request, double time) const;
  // The keyable parameters that a question names, at the times that it gives.
  Message sample(const Message& question) const;

  std::string text(const std::string& name) const;
  int integer(const std::string& name, double time) const;
  // Only for the InstanceChanged action: Nuke crashes if a parameter is set in any other.
  void set(const std::string& name, const std::string& text) const;
  void set(const std::string& name, int value) const;

 private:
  ofx::Param handle(const std::string& name) const;

  std::map<std::string, ofx::Param> handles_;
};
