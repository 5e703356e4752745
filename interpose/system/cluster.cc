#include "interpose/system/cluster.h"

#include <unistd.h>

#include <initializer_list>

#include "capture/module.h"
#include "interpose/system/json_scanner.h"
#include "interpose/system/process_tree.h"

namespace tfleak {
namespace {

std::string_view FirstSet(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!Variable(name).empty()) return Variable(name);
  }
  return {};
}

// What TF_CONFIG says. All is empty unless it is well-formed JSON.
struct TensorFlowConfig {
  uint32_t cluster = 0;  // The same for every worker, however its copy is ordered and spaced.
  std::string_view task_type;
  std::string_view task_index;
};

TensorFlowConfig ReadTensorFlowConfig() {
  TensorFlowConfig config;
  uint64_t sum = 0;
  bool has_address = false;
  const auto visit = [&](const JsonValue& value) {
    if (value.keys[0] == "cluster") {
      sum += Fingerprint(value.keys[1]) * 31 ^ Fingerprint(value.text);
      has_address |= value.depth > 1;
    } else if (value.depth == 2 && value.keys[0] == "task") {
      if (value.keys[1] == "type") config.task_type = value.text;
      if (value.keys[1] == "index") config.task_index = value.text;
    }
  };
  JsonScanner json(Variable("TF_CONFIG"));
  while (const std::optional<JsonValue> value = json.Next()) visit(*value);
  if (has_address) config.cluster = static_cast<uint32_t>(sum ^ sum >> 32) | 1;
  return json.complete() ? config : TensorFlowConfig{};
}

// MPICH's mpiexec tells its ranks no name for the job. But on every host they descend from a proxy
// whose command line holds mpiexec's own address, and that serves as one.
std::string_view HydraAddress(char* buffer, size_t size) {
  using std::string_view_literals::operator""sv;
  constexpr int kMostAncestors = 8;
  if (Variable("PMI_FD").empty() && Variable("PMI_PORT").empty()) return {};
  uint64_t pid = getppid();
  for (int i = 0; i < kMostAncestors && pid > 1; ++i) {
    Text<48> path;
    const std::string_view command =
        ReadFile(path.Set("/proc/", pid, "/cmdline").c_str(), buffer, size);
    if (Contains(Before(command, '\0'), "hydra_pmi_proxy"))
      return Before(After(command, "--control-port\0"sv), '\0');
    pid = StatusOf(static_cast<pid_t>(pid)).parent;
  }
  return {};
}

}  // namespace

Cluster FindCluster() {
  Cluster cluster;
  const TensorFlowConfig config = ReadTensorFlowConfig();
  char buffer[1024];
  std::string_view mpi_job =
      FirstSet({"OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE", "PMI_KVSNAME", "PMI_JOBID"});
  if (mpi_job.empty()) mpi_job = HydraAddress(buffer, sizeof buffer);
  if (const std::string_view job = Variable("SLURM_JOB_ID"); !job.empty()) {
    // mpirun's first node is in the batch step, and the others are in a step of its making.
    const std::string_view step = mpi_job.empty() ? Variable("SLURM_STEP_ID") : "";
    cluster.run.Set("slurm-", job, step.empty() ? "" : ".", step);
  } else if (!mpi_job.empty()) {
    cluster.run.Set("mpi-", Hex{static_cast<uint32_t>(Fingerprint(mpi_job))});
  } else if (config.cluster != 0) {
    cluster.run.Set("cluster-", Hex{config.cluster});
  }
  if (std::string_view index = config.task_index; !config.task_type.empty()) {
    cluster.rank.Set(config.task_type, ":", TakeNumber(index));
  } else {
    cluster.rank.Set(
        FirstSet({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"}));
  }
  return cluster;
}

}  // namespace tfleak
