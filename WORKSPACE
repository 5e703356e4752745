workspace(name = "tfleak")

load("//tools/bazel:prefix.bzl", "native_prefix")

# Headers and libraries come from $TFLEAK_PREFIX (default /usr). Bazel downloads nothing.
native_prefix(name = "prefix")

# Bazel's built-in workspace would fetch these three.
local_repository(
    name = "rules_cc",
    path = "tools/bazel/stand_ins/rules_cc",
)

local_repository(
    name = "rules_java",
    path = "tools/bazel/stand_ins/rules_java",
)

local_repository(
    name = "remote_coverage_tools",
    path = "tools/bazel/stand_ins/coverage",
)
