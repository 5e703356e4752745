// That the real pprof reads the profile is tested in tests/formats_test.py.

#include "report/render/pprof.h"

#include <zlib.h>

#include <fstream>
#include <protozero/pbf_reader.hpp>
#include <set>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "report/render/example_report.h"

namespace tfleak {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

constexpr int kSample = 2;
constexpr int kSampleValues = 2;
constexpr int kLocation = 4;
constexpr int kStringTable = 6;

std::string Gunzip(const std::string& packed) {
  const std::string path = ::testing::TempDir() + "profile.pb.gz";
  std::ofstream(path) << packed;
  gzFile file = gzopen(path.c_str(), "rb");
  std::string plain(1 << 16, '\0');
  plain.resize(gzread(file, plain.data(), plain.size()));
  EXPECT_FALSE(gzdirect(file));
  gzclose(file);
  return plain;
}

std::vector<std::string> Fields(const std::string& message, int number) {
  std::vector<std::string> values;
  for (protozero::pbf_reader reader(message); reader.next(number);) {
    values.push_back(reader.get_string());
  }
  return values;
}

TEST(Pprof, ASampleHoldsTheGrowthInAllAndPerIteration) {
  const std::vector<std::string> samples = Fields(Gunzip(RenderPprof(LeakingReport())), kSample);
  ASSERT_EQ(samples.size(), 1U);
  protozero::pbf_reader sample(samples[0]);
  ASSERT_TRUE(sample.next(kSampleValues));
  const auto values = sample.get_packed_int64();
  EXPECT_THAT(std::vector<int64_t>(values.begin(), values.end()), ElementsAre(78800000, 197000));
}

TEST(Pprof, ProcessesShareStringsAndLocations) {
  Report report = LeakingReport();
  report.processes.push_back(report.processes.front());
  const std::string profile = Gunzip(RenderPprof(report));
  EXPECT_EQ(Fields(profile, kSample).size(), 2U);
  EXPECT_EQ(Fields(profile, kLocation).size(), 9U);
  const std::vector<std::string> strings = Fields(profile, kStringTable);
  EXPECT_EQ(strings.at(0), "");
  EXPECT_EQ(std::set<std::string>(strings.begin(), strings.end()).size(), strings.size());
  EXPECT_THAT(strings, IsSupersetOf({"kernel", "ResizeBilinear", "[stage] Map", "holder", "Cache",
                                     "<module> (train.py)"}));
}

TEST(Pprof, HostileNamesAreSafeForPprofToPrint) {
  EXPECT_THAT(Fields(Gunzip(RenderPprof(LeakingReport("\x1b\xff"))), kStringTable),
              Contains("Cache\\x1b\\xff"));
}

}  // namespace
}  // namespace tfleak
