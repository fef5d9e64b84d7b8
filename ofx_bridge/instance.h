// The actions of one node. Any of them but `render` may throw: the host then takes its default, and the render that
// follows meets the same problem and shows it.
#pragma once
#include <atomic>
#include <map>
#include <mutex>

#include "request.h"

class Instance {
 public:
  explicit Instance(ofx::Effect effect) : node_(effect) {}

  int changed(Properties in);
  int time_domain(Properties out);
  int region_of_definition(Properties in, Properties out);
  int regions_of_interest(Properties in, Properties out);
  int frames_needed(Properties in, Properties out);
  int is_identity(Properties in, Properties out);
  int render(Properties in);

 private:
  Message plan(Properties in);
  void press(const std::string& button, double time);
  void save_model_version();
  std::string status(double time);
  void check_declared(double time);
  void note_outcome(const std::string& failure);

  const Node node_;
  std::atomic<bool> asked_for_regions_{false};  // From then on every plan has them, so that one serves all actions.
  std::mutex mutex_;
  std::shared_ptr<const Transcript> last_plan_;
  std::map<double, std::string> undeclared_;  // Why the host could not be told which frames these times need.
  std::string failure_;                       // Of the last render; empty if it succeeded.
  std::string told_;                          // Without its digits. Forgotten once a picture is made, or at an edit.
};
