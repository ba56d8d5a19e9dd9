import json

from jettop.outputs.json_text import indented


def test_control_characters_are_escaped_and_read_back():
    text = "".join(map(chr, range(0x20))) + "\\" + "".join(map(chr, range(0x7F, 0xA0))) + "°模型"
    written = indented({text: text}).decode()
    assert written.replace("\n", "").isprintable()
    assert "°模型" in written
    assert json.loads(written) == {text: text}
