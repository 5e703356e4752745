load("//interpose:layer.bzl", "layer")

layer(
    name = "probes",
    deps = [
        "//capture:variables",
        "//interpose/system",
    ],
)
