#include "symbolize/name_use.h"

#include <algorithm>
#include <random>
#include <string>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr char kLoop[] = R"("""Loads images."""
images, labels = [], []
for path in paths:
    images.append(read(path))
    print(sum(images))  # So far.

)";

NameUse UseAfterLoop(const std::string& code) { return FindNameUse(kLoop + code, "images", 3); }

TEST(NameUse, CountingOrPeekingIsNoUse) {
  for (const char* code :
       {"print(len(images), 'images')", "print(images[0].shape)  # images", "more_images = 3",
        "images[key] = 3", "print(len(self.images))", "del images"}) {
    EXPECT_EQ(UseAfterLoop(code).line, 0) << code;
  }
}

TEST(NameUse, ReadingTheWholeIsAUse) {
  for (const char* code :
       {"for image in images:", "train(images)", "x = images[i]", "return images"}) {
    EXPECT_EQ(UseAfterLoop(code).line, 7) << code;
    EXPECT_EQ(UseAfterLoop(code).definition, 2) << code;
    EXPECT_FALSE(UseAfterLoop(code).joins) << code;
  }
  EXPECT_TRUE(UseAfterLoop("show(images)\r\nall = np.concatenate(self.images)").joins);
}

TEST(NameUse, AnyTextIsScannedToItsEnd) {
  constexpr char kLetters[] = "x\"'\\#[]=(. \n";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (int run = 0; run < 20000; ++run) {
    std::string source;
    while (random() % 24 != 0) source += kLetters[random() % (sizeof kLetters - 1)];
    EXPECT_LE(FindNameUse(source, "x", 2).line, 1 + std::count(source.begin(), source.end(), '\n'));
  }
}

}  // namespace
}  // namespace tfleak
