// The parts of the model that the JSON of every command shares. What is unknown is null.

#ifndef TFLEAK_REPORT_RENDER_JSON_PARTS_H_
#define TFLEAK_REPORT_RENDER_JSON_PARTS_H_

#include <optional>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "report/model.h"

namespace tfleak {

using Json = nlohmann::ordered_json;

// Printable ASCII that ends in a newline. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json, int indent = 2);

Json Text(const std::string& text);
Json Positive(int64_t number);
// Always a number. Whole bytes, except where the fraction is more than a percent.
Json Bytes(double bytes);
Json Interval(const Rate& rate);
Json Place(const std::optional<Location>& location);
Json KernelJson(const std::optional<Kernel>& kernel);
Json DatasetJson(const std::optional<DatasetStage>& dataset);
Json AnyFrame(const Frame& frame);
Json KeeperJson(const Keeper& keeper);
Json FindingJson(const Finding& finding);
Json IdJson(const ProcessId& id);
Json IterationsJson(const Iterations& iterations);

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T, typename Convert>
Json Array(const std::vector<T>& items, Convert convert) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_JSON_PARTS_H_
