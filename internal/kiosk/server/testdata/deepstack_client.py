"""Drive a server on loopback with deepstack-python, the client that Home Assistant's component uses.

Usage: deepstack_client.py PORT KEY MEMBER MEMBER_AGAIN STRANGER [detect]
"""

import sys
from pathlib import Path

from deepstack.core import DeepstackException, DeepstackFace, get_recognized_faces


def main() -> None:
    port, key = int(sys.argv[1]), sys.argv[2]
    member, again, stranger = (Path(path).read_bytes() for path in sys.argv[3:6])
    client = DeepstackFace("127.0.0.1", port, key, timeout=60)

    assert client.register("José", member) == "face added"
    assert client.get_registered_faces() == ["José"]
    assert get_recognized_faces(client.recognize(again))["José"] > 67
    assert [face["userid"] for face in client.recognize(stranger)] == ["unknown"]
    assert client.register("José", again) == "face updated"
    if sys.argv[6:] == ["detect"]:
        (face,) = client.detect(member)
        assert face["confidence"] > 0.45 and face["x_min"] < face["x_max"] and face["y_min"] < face["y_max"]

    try:
        DeepstackFace("127.0.0.1", port, "wrong", timeout=60).recognize(member)
    except DeepstackException as error:
        assert "401" in str(error)
    else:
        sys.exit("a wrong key was accepted")


if __name__ == "__main__":
    main()
