cc_binary(
    name = "launcher",
    srcs = ["launcher.cc"],
)
