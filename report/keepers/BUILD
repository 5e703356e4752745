cc_library(
    name = "keepers",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//report:__subpackages__"],
    deps = [
        "//capture:reader",
        "//capture:records",
        "//capture/searches:reader",
        "//report:keeper",
        "//symbolize:names",
        "@prefix//:absl",
    ],
)

cc_test(
    name = "keepers_test",
    srcs = ["keepers_test.cc"],
    deps = [
        ":keepers",
        "//capture:reseal",
        "//capture/searches:test_search",
        "@prefix//:gtest_main",
    ],
)
