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

cc_library(
    name = "test_search",
    testonly = True,
    hdrs = ["test_search.h"],
    deps = [
        ":reader",
        "//capture:writer",
    ],
)

cc_test(
    name = "reader_test",
    srcs = ["reader_test.cc"],
    deps = [
        ":test_search",
        "@prefix//:gtest_main",
    ],
)
