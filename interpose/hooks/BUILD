load("//interpose:layer.bzl", "layer")

layer(
    name = "hooks",
    copts = ["-fno-builtin"],
    deps = [
        "//interpose/keepers",
        "//interpose/probes",
        "//interpose/recording",
        "//interpose/system",
    ],
    # Nothing in the library refers to the functions that it exports.
    alwayslink = True,
)
