"""Reads a capture's records as they are, for tests of what the recorder saw rather than the report.

The types and fields are those of capture/records.h, from which they are read.
"""

import re
from collections import defaultdict
from types import SimpleNamespace

import harness

SOURCE = (harness.ROOT / "capture" / "records.h").read_text()
SCHEMAS = {
    int(number): (name, re.findall(r"\w+", fields), re.findall(r"string_view (\w+);", body))
    for name, body, number, fields in re.findall(
        r"struct (\w+)Record \{(.*?)TFLEAK_RECORD\((\d+),(.*?)\)", SOURCE, re.DOTALL
    )
}


def enumerators(name):
    body = re.search(rf"enum class {name} .*?\{{(.*?)\}};", SOURCE, re.DOTALL)[1]
    return re.findall(r"^\s*k(\w+),", body, re.MULTILINE)


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self):
        value = shift = 0
        while self:
            [byte] = self.take(1)
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                break
        return value


class Records:
    """`records["Loop"]` lists the LoopRecords of the folder's largest capture file."""

    def __init__(self, folder):
        self.by_name = defaultdict(list)
        file = Bytes(max((path.read_bytes() for path in folder.glob("*.tfleak")), key=len))
        file.take(12)
        while file:
            chunk = Bytes(file.take(int.from_bytes(file.take(8)[:4], "little")))
            while chunk:
                name, fields, texts = SCHEMAS.get(chunk.number(), ("Unknown", [], []))
                body = Bytes(chunk.take(chunk.number()))
                values = {
                    f: body.take(body.number()) if f in texts else body.number() for f in fields
                }
                if name == "Mark":
                    values["point"] = self["Point"][-1]
                self.by_name[name].append(SimpleNamespace(**values))

    def __getitem__(self, name):
        return self.by_name[name]

    def text(self, number):
        return self["String"][number - 1].text.decode() if number else ""

    def loops(self):
        """Each loop's last state, with its kind by name and its file and line."""
        loops = {loop.id: SimpleNamespace(**vars(loop)) for loop in self["Loop"]}
        for loop in loops.values():
            frame = loop.stack and self["Frame"][self["Node"][loop.stack - 1].frame - 1]
            loop.file, loop.line = (self.text(frame.file), frame.position) if frame else ("", 0)
            loop.kind = enumerators("LoopKind")[loop.kind]
        return list(loops.values())
