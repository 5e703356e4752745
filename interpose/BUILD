cc_binary(
    name = "libtfleak.so",
    features = ["-supports_start_end_lib"],  # Only gold has it.
    linkopts = [
        "-fuse-ld=bfd",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-z,now",
        "-Wl,-z,nodelete",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "exports.lds",
        "//interpose/attach",
        "//interpose/hooks",
    ],
)
