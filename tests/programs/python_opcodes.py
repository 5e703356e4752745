"""Prints this CPython's opcodes as interpose/probes/python/layout.h encodes them."""

import dis
import opcode


def cache_words(name):
    table = getattr(opcode, "_inline_cache_entries", {})
    if isinstance(table, dict):
        return table.get(name, 0)
    return table[dis.opmap[name]] if dis.opmap.get(name, 256) < 256 else 0


def letter(name, number):
    name = getattr(dis, "deoptmap", {}).get(name, name).replace("INSTRUMENTED_", "")
    named = {"EXTENDED_ARG": "e", "PRECALL": "p", "FOR_ITER": "f", "JUMP_BACKWARD": "b"}
    named.update(LINE="?", INSTRUCTION="?", ENTER_EXECUTOR="?")
    if name in named:
        return named[name]
    if "POP_JUMP_BACKWARD" in name:
        return "b"
    return "a" if number in dis.hasjabs else ".123456789X"[cache_words(name)]


names = {number: name for name, number in getattr(dis, "_all_opmap", dis.opmap).items()}
print("".join(letter(names[number], number) if number in names else "." for number in range(256)))
