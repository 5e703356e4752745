cc_binary(
    name = "capture_fuzzer",
    testonly = True,
    srcs = ["capture_fuzzer.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [
        "//capture:reseal",
        "//report:analyze",
        "//report/render:folded",
        "//report/render:text",
    ],
)
