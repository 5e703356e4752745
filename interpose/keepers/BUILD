load("//interpose:layer.bzl", "layer")

layer(
    name = "keepers",
    deps = [
        "//capture/searches:records",
        "//interpose/probes",
        "//interpose/recording",
        "//interpose/system",
    ],
)
