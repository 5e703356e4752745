cc_library(
    name = "job",
    srcs = [
        "job.cc",
        "signal_witness.cc",
        "signal_witness.h",
    ],
    hdrs = ["job.h"],
    deps = ["@prefix//:absl"],
)

cc_library(
    name = "recording",
    srcs = ["recording.cc"],
    hdrs = ["recording.h"],
    deps = [
        ":job",
        "//capture:byte_size",
        "//capture:variables",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "variants",
    srcs = ["variants.cc"],
    hdrs = ["variants.h"],
    deps = [
        ":job",
        ":recording",
        "//capture:variables",
        "//report/compare:ab",
        "//report/render:terminal",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "commands",
    srcs = [
        "ab.cc",
        "attach.cc",
        "check.cc",
        "console.cc",
        "diff.cc",
        "lib.cc",
        "report.cc",
        "run.cc",
        "summary.cc",
        "trial.cc",
        "trial.h",
        "watch.cc",
    ],
    hdrs = [
        "attach.h",
        "commands.h",
        "console.h",
    ],
    deps = [
        ":job",
        ":recording",
        ":variants",
        "//capture:byte_size",
        "//capture:folder",
        "//capture:variables",
        "//report:analyze",
        "//report:units",
        "//report/compare:ab",
        "//report/compare:check",
        "//report/compare:diff",
        "//report/compare:json",
        "//report/compare:processes",
        "//report/compare:text",
        "//report/render:folded",
        "//report/render:html",
        "//report/render:json",
        "//report/render:pprof",
        "//report/render:terminal",
        "//report/render:text",
        "//tools/attach:session",
        "@prefix//:absl",
    ],
)

cc_binary(
    name = "tfleak",
    srcs = [
        "main.cc",
        "version.h",
    ],
    # The optimiser would spend most of a minute on the parser's templates.
    copts = ["-O0"],
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        ":recording",
        ":variants",
        "//capture:byte_size",
        "//capture:variables",
        "@prefix//:cli11",
    ],
)

cc_test(
    name = "variants_test",
    srcs = ["variants_test.cc"],
    copts = ["-O0"],
    deps = [
        ":variants",
        "@prefix//:gtest_main",
    ],
)
