cc_library(
    name = "session",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//tools/cli:__pkg__"],
    deps = [
        "//capture:writer",
        "//interpose/attach:mailbox",
        "@prefix//:absl",
    ],
)

[cc_test(
    name = test[:-len(".cc")],
    srcs = [test],
    copts = ["-O0"],
    deps = [
        ":session",
        "@prefix//:gtest_main",
    ],
) for test in glob(["*_test.cc"])]
