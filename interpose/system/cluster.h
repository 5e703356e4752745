// Which job of a cluster this process belongs to, and its place in it. Does not allocate.

#ifndef TFLEAK_INTERPOSE_SYSTEM_CLUSTER_H_
#define TFLEAK_INTERPOSE_SYSTEM_CLUSTER_H_

#include "interpose/system/system.h"

namespace tfleak {

// Both are empty outside a cluster.
struct Cluster {
  Text<96> run;   // "slurm-4711.0", "mpi-1a2b3c4d", "cluster-1a2b3c4d".
  Text<48> rank;  // "worker:1", "3".
};

// From the variables of Slurm, MPI and TF_CONFIG.
Cluster FindCluster();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_CLUSTER_H_
