package(default_visibility = ["//visibility:public"])

cc_library(
    name = "records",
    hdrs = ["records.h"],
)

cc_library(
    name = "reader",
    srcs = ["reader.cc"],
    hdrs = ["reader.h"],
    deps = [
        ":records",
        "//capture:reader",
        "//capture:records",
        "@prefix//:absl",
    ],
)
