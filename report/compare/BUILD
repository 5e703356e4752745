package(default_visibility = [
    "//report:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "experiment",
    hdrs = ["experiment.h"],
    deps = ["//report:model"],
)

cc_library(
    name = "processes",
    srcs = ["processes.cc"],
    hdrs = ["processes.h"],
    deps = ["//report:model"],
)

cc_library(
    name = "ab",
    srcs = [
        "ab.cc",
        "conclusion.cc",
        "conclusion.h",
        "effect.cc",
        "effect.h",
        "growth.cc",
        "growth.h",
    ],
    hdrs = ["ab.h"],
    deps = [
        ":experiment",
        ":processes",
        "//report:model",
        "//report:units",
        "//report/render:phrases",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "check",
    srcs = [
        "check.cc",
        "suppressions.cc",
    ],
    hdrs = [
        "check.h",
        "suppressions.h",
    ],
    deps = [
        ":processes",
        "//report:model",
        "//report:units",
        "//report/render:phrases",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "diff",
    srcs = ["diff.cc"],
    hdrs = ["diff.h"],
    deps = [
        ":processes",
        "//capture:records",
        "//report:model",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    deps = [
        ":check",
        ":diff",
        ":experiment",
        "//report:units",
        "//report/render:phrases",
        "//report/render:terminal",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    # The optimiser would spend most of a minute on the JSON library's templates.
    copts = ["-O0"],
    deps = [
        ":check",
        ":diff",
        ":experiment",
        "//report/render:json",
    ],
)

cc_test(
    name = "compare_test",
    srcs = glob(["*_test.cc"]) + ["test_reports.h"],
    copts = ["-O0"],
    deps = [
        ":ab",
        ":check",
        ":diff",
        ":json",
        ":processes",
        ":text",
        "//report:model",
        "@prefix//:absl",
        "@prefix//:gtest_main",
    ],
)
