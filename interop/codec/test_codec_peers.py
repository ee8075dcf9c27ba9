"""Each codec decodes what the C implementation encodes, and the reverse."""

import base64
import json
import os
import subprocess

import pytest
from codec_peers import peers, sample

SIZES = [1, 7, 130, 1000, 4099, 70_001, 300_000]
ROUNDS = int(os.environ.get("NDSLAB_CODEC_ROUNDS", "1"))
PEERS = list(peers())


@pytest.mark.parametrize("index", range(len(PEERS)), ids=[peer.codec for peer in PEERS])
def test_both_ways(driver, index):
    peer = PEERS[index]
    samples = (sample(1000 * index + i, size) for i, size in enumerate(SIZES * ROUNDS))
    lines = [json.dumps(case) for case in map(peer.case, samples) if case]
    assert lines
    result = subprocess.run([driver], input="\n".join(lines), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    for line, answer in zip(lines, result.stdout.splitlines(), strict=True):
        data, ours = base64.b64decode(json.loads(line)["Data"]), json.loads(answer)
        if peer.codec != "Szip":  # which only decodes
            assert peer.decode(base64.b64decode(ours), len(data)) == data
