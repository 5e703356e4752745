package(default_visibility = [
    "//report:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "experiment",
    hdrs = ["experiment.h"],
    deps = ["//report:model"],
)
