load("//interpose:layer.bzl", "layer")

layer(
    name = "attach",
    deps = [
        "//interpose/hooks",
        "//interpose/keepers",
        "//interpose/probes",
        "//interpose/recording",
        "//interpose/system",
    ],
    # Nothing in the library refers to the agent.
    alwayslink = True,
)

cc_library(
    name = "mailbox",
    hdrs = ["mailbox.h"],
    visibility = ["//tools/attach:__pkg__"],
)
