#include "capture/reader.h"

#include <random>

#include "capture/encoder.h"
#include "capture/reseal.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tfleak {
namespace {

using testing::HasSubstr;

Capture Fixture() { return ReadCapture("capture/testdata/version_1.tfleak").value(); }

template <typename... Records>
std::string FileOf(Records... records) {
  Encoder encoder;
  encoder.AddPreamble();
  encoder.Add(HeaderRecord{});
  (encoder.Add(records), ...);
  return std::string(encoder.Take());
}

// What reader.h promises of any capture.
bool RefersOnlyToWhatExists(const Capture& in) {
  bool ok = true;
  for (size_t i = 1; i < in.nodes.size(); ++i) {
    ok &= in.nodes[i].caller < i && in.nodes[i].frame < in.frames.size();
  }
  for (const FrameRecord& frame : in.frames) {
    ok &= frame.module < in.modules.size() && frame.file < in.strings.size();
  }
  for (const ContextRecord& context : in.contexts) {
    ok &= std::max(context.python, context.native) < in.nodes.size() &&
          context.stage < in.stages.size() && context.op < in.strings.size();
  }
  for (const Capture::Change& change : in.changes) {
    ok &= change.context < in.contexts.size() && change.birth <= change.point &&
          change.point < in.points.size();
  }
  for (const Capture::Mark& mark : in.marks) {
    ok &= mark.loop - 1 < in.loops.size() && mark.point < in.points.size();
  }
  return ok;
}

TEST(Reader, OpensACaptureOfVersion1) {
  const Capture capture = Fixture();
  EXPECT_EQ(capture.damage, "");
  EXPECT_EQ(capture.header.host, "example");
  EXPECT_EQ(capture.loops.at(0).passes, 100U);
  EXPECT_EQ(capture.end.kind, EndKind::kExit);
  EXPECT_THAT(capture.strings, testing::Contains("leak"));
}

TEST(Reader, ACutFileGivesItsBeginning) {
  const Capture whole = Fixture();
  size_t points = 0;
  for (size_t size = 0; size < whole.bytes->size(); size += 13) {
    const absl::StatusOr<Capture> cut = ParseCapture(whole.bytes->substr(0, size));
    ASSERT_TRUE(cut.ok() || points == 0) << size;
    if (!cut.ok()) continue;
    ASSERT_GE(cut->points.size(), points) << size;
    points = cut->points.size();
    ASSERT_TRUE(RefersOnlyToWhatExists(*cut)) << size;
    ASSERT_EQ(cut->end.kind, EndKind::kNone) << size;
  }
  EXPECT_GT(points, whole.points.size() / 2);
}

TEST(Reader, NoticesEveryChangedByteAndStaysInRangeEvenBehindAGoodChecksum) {
  const std::string whole = *Fixture().bytes;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::minstd_rand random(seed);
    std::string file = whole;
    file[random() % file.size()] ^= static_cast<char>(1 + random() % 255);
    const absl::StatusOr<Capture> damaged = ParseCapture(file);
    ASSERT_TRUE(!damaged.ok() || !damaged->damage.empty()) << seed;
    const absl::StatusOr<Capture> resealed = ParseCapture(Resealed(file));
    ASSERT_TRUE(!resealed.ok() || RefersOnlyToWhatExists(*resealed)) << seed;
  }
}

TEST(Reader, RefusesANewerVersionByName) {
  std::string file = FileOf();
  file[kMagic.size()] = 9;
  EXPECT_THAT(std::string(ParseCapture(file).status().message()), HasSubstr("format version 9"));
}

template <uint8_t kAs>
struct FutureRecord {
  static constexpr uint8_t kType = kAs;
  template <typename Visitor>
  void Fields(Visitor& visit) {
    visit(1, 5, std::string_view("new"));
  }
};

TEST(Reader, SkipsUnknownRecordsAndFields) {
  const Capture capture =
      ParseCapture(FileOf(FutureRecord<99>{}, FutureRecord<EndRecord::kType>{})).value();
  EXPECT_EQ(capture.damage, "");
  EXPECT_EQ(capture.end.value, 5U);
}

TEST(Reader, AMarkOfAnUnknownLoopIsDamage) {
  EXPECT_THAT(ParseCapture(FileOf(PointRecord{1}, MarkRecord{7, 1}))->damage, HasSubstr("damaged"));
}

TEST(Reader, StopsAtTheLimitOfDepth) {
  Encoder encoder;
  for (uint32_t i = 0; i < 2 * kMaxStackDepth; ++i) encoder.Add(NodeRecord{1, 0});
  const Capture capture = ParseCapture(FileOf() + std::string(encoder.Take())).value();
  EXPECT_EQ(capture.nodes.size(), kMaxStackDepth + 1);
  EXPECT_THAT(capture.damage, HasSubstr("damaged"));
}

}  // namespace
}  // namespace tfleak
