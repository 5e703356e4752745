load("//interpose:layer.bzl", "layer")

layer(
    name = "system",
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = [
        "//capture:module",
        "//capture:strings",
        "//capture:writer",
        "@prefix//:libunwind_headers",
    ],
)
