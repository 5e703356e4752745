#include "interpose/system/cluster.h"

#include <initializer_list>

#include "capture/module.h"

namespace tfleak {
namespace {

std::string_view FirstSet(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!Variable(name).empty()) return Variable(name);
  }
  return {};
}

// The same for every worker, however its copy of the JSON is ordered and spaced.
uint32_t HashOfStrings(std::string_view json) {
  uint64_t sum = 0;
  while (!(json = After(json, "\"")).empty()) {
    sum += Fingerprint(Before(json, '"'));
    json = After(json, "\"");
  }
  return static_cast<uint32_t>(sum ^ sum >> 32);
}

}  // namespace

Cluster FindCluster() {
  Cluster cluster;
  const std::string_view config = Variable("TF_CONFIG");
  const std::string_view hosts = Before(After(After(config, "\"cluster\""), "{"), '}');
  const std::string_view mpi_job =
      FirstSet({"OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE", "PMI_KVSNAME", "PMI_JOBID"});
  if (const std::string_view job = Variable("SLURM_JOB_ID"); !job.empty()) {
    // mpirun's first node is in the batch step, and the others are in a step of its making.
    const std::string_view step = mpi_job.empty() ? Variable("SLURM_STEP_ID") : "";
    cluster.run.Set("slurm-", job, step.empty() ? "" : ".", step);
  } else if (!mpi_job.empty()) {
    cluster.run.Set("mpi-", Hex{static_cast<uint32_t>(Fingerprint(mpi_job))});
  } else if (Contains(hosts, ":")) {
    cluster.run.Set("cluster-", Hex{HashOfStrings(hosts)});
  }
  const std::string_view task = Before(After(config, "\"task\""), '}');
  const std::string_view type = Before(After(After(task, "\"type\""), "\""), '"');
  if (std::string_view index = After(task, "\"index\""); !type.empty()) {
    cluster.rank.Set(type, ":", TakeNumber(index));
  } else {
    cluster.rank.Set(FirstSet({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}));
  }
  return cluster;
}

}  // namespace tfleak
