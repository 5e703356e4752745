package(default_visibility = ["//visibility:public"])

cc_library(
    name = "byte_size",
    srcs = ["byte_size.cc"],
    hdrs = ["byte_size.h"],
    copts = ["-fno-exceptions"],
)

cc_test(
    name = "byte_size_test",
    srcs = ["byte_size_test.cc"],
    deps = [
        ":byte_size",
        "@prefix//:gtest_main",
    ],
)

cc_library(
    name = "module",
    hdrs = ["module.h"],
)

cc_library(
    name = "variables",
    hdrs = ["variables.h"],
)

cc_library(
    name = "folder",
    srcs = ["folder.cc"],
    hdrs = ["folder.h"],
    deps = [
        ":module",
        "@prefix//:absl",
    ],
)
