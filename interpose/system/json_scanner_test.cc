#include "interpose/system/json_scanner.h"

#include <random>
#include <string>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr std::string_view kExample = R"({"a": {"b": [1, "x\"]"], "c": null}, "d" : -2.5})";

std::string Listed(std::string_view json) {
  std::string list;
  JsonScanner scanner(json);
  while (const std::optional<JsonValue> value = scanner.Next()) {
    list.append(value->keys[0]).append(".").append(value->keys[1]);
    list.append("=").append(value->text).append(" ");
  }
  return scanner.complete() ? list : "error";
}

TEST(JsonScanner, GivesEachValueWithItsKeys) {
  EXPECT_EQ(Listed(kExample), R"(a.b=1 a.b=x\"] a.c=null d.=-2.5 )");
}

TEST(JsonScanner, RefusesEveryTruncationAndWrongBrackets) {
  for (size_t size = 1; size < kExample.size(); ++size)
    EXPECT_EQ(Listed(kExample.substr(0, size)), "error") << size;
  for (const char* json : {"[}", "]", R"(["a": 1])", "{:}"}) EXPECT_EQ(Listed(json), "error");
  EXPECT_EQ(Listed(std::string(99, '[') + std::string(99, ']')), "error");
}

TEST(JsonScanner, StaysInsideDamagedText) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable.
  for (int round = 0; round < 50000; ++round) {
    std::string json(kExample);
    for (int i = 0; i < 4; ++i) json[random() % json.size()] = kExample[random() % kExample.size()];
    JsonScanner scanner(json);
    for (size_t count = 0; const std::optional<JsonValue> value = scanner.Next(); ++count) {
      ASSERT_LT(count, json.size()) << json;
      ASSERT_GE(value->text.data(), json.data()) << json;
      ASSERT_LE(value->text.data() + value->text.size(), json.data() + json.size()) << json;
    }
  }
}

}  // namespace
}  // namespace tfleak
