#include "interpose/system/cluster.h"

#include <cstdlib>
#include <map>
#include <string>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

using RunAndRank = std::pair<std::string, std::string>;

RunAndRank With(const std::map<const char*, const char*>& variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  const Cluster cluster = FindCluster();
  for (const auto& variable : variables) unsetenv(variable.first);
  return {cluster.run.c_str(), cluster.rank.c_str()};
}

TEST(FindCluster, NamesSlurmsJobStepAndTask) {
  EXPECT_EQ(With({{"SLURM_JOB_ID", "4711"}, {"SLURM_STEP_ID", "2"}, {"SLURM_PROCID", "3"}}),
            RunAndRank("slurm-4711.2", "3"));
}

TEST(FindCluster, PrefersMpisRankInsideSlurmAndIgnoresItsSteps) {
  EXPECT_EQ(With({{"SLURM_JOB_ID", "4711"},
                  {"SLURM_STEP_ID", "0"},
                  {"SLURM_PROCID", "0"},
                  {"PMIX_NAMESPACE", "99"},
                  {"OMPI_COMM_WORLD_RANK", "5"}}),
            RunAndRank("slurm-4711", "5"));
}

TEST(FindCluster, GivesTheWorkersOfOneClusterOneRunHoweverTheJsonIsWritten) {
  const RunAndRank chief = With({{"TF_CONFIG", R"({"cluster": {"chief": ["a:1"], "worker": ["b:1"]},
                                                   "task": {"type": "chief", "index": 0}})"}});
  const RunAndRank worker = With({{"TF_CONFIG", R"({"task":{"index":12,"type":"worker"},
                                                "cluster":{"worker":["b:1"],"chief":["a:1"]}})"}});
  EXPECT_EQ(chief.second, "chief:0");
  EXPECT_EQ(worker, RunAndRank(chief.first, "worker:12"));
  EXPECT_NE(With({{"TF_CONFIG", R"({"cluster": {"worker": ["c:1"]}})"}}).first, chief.first);
}

TEST(FindCluster, IsNotMisledByKeysElsewhereOrBracesInStrings) {
  const RunAndRank plain = With({{"TF_CONFIG", R"({"cluster": {"worker": ["a:1"]},
                                                   "task": {"type": "worker", "index": 3}})"}});
  EXPECT_EQ(With({{"TF_CONFIG", R"({"job": {"task": {"type": "x"}, "cluster": "}\""},
      "cluster": {"worker": {"0": "a:1"}}, "task": {"trial": {}, "index": 3, "type": "worker"}})"}}),
            plain);
}

TEST(FindCluster, FindsNoneInNonsense) {
  for (const char* config : {"", "{}", R"({"cluster": {}, "task": {}})", R"("cluster"{"task)"}) {
    EXPECT_EQ(With({{"TF_CONFIG", config}}), RunAndRank()) << config;
  }
}

}  // namespace
}  // namespace tfleak
