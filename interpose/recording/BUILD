load("//interpose:layer.bzl", "layer")

layer(
    name = "recording",
    deps = [
        "//capture:byte_size",
        "//capture:variables",
        "//capture:writer",
        "//interpose/probes",
        "//interpose/system",
    ],
)
