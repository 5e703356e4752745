package(default_visibility = [
    "//report:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "terminal",
    srcs = ["terminal.cc"],
    hdrs = ["terminal.h"],
    deps = ["@prefix//:absl"],
)

cc_library(
    name = "phrases",
    srcs = ["phrases.cc"],
    hdrs = ["phrases.h"],
    deps = [
        "//report:model",
        "//report:units",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "text",
    srcs = [
        "text.cc",
        "text_diagnosis.cc",
        "text_diagnosis.h",
        "text_plot.cc",
        "text_plot.h",
        "text_stack.cc",
        "text_stack.h",
        "text_tables.cc",
        "text_tables.h",
    ],
    hdrs = ["text.h"],
    deps = [
        ":phrases",
        ":terminal",
        "//report:model",
        "//report:units",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    # The optimiser would spend most of a minute on the JSON library's templates.
    copts = ["-O1"],
    deps = [
        ":phrases",
        "//report:model",
        "@prefix//:json",
    ],
)
