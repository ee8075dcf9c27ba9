"""Checks that a Windows DLL has what Python and C programs will ask of it.

Usage: python dll.py WHEEL
"""

import re
import sys
import zipfile
from pathlib import Path

import pefile

CAPI = Path(__file__).resolve().parents[2] / "capi"
# The first is all inline. The second borrows a Unix file descriptor.
NOT_IN_THE_DLL = {"ndslab_mpi.h", "ndslab_hdf5.h"}
PART_OF_WINDOWS = re.compile(r"(kernel32|msvcrt|api-ms-win-.*)\.dll", re.IGNORECASE)


def check(data):
    headers = [header.read_text() for header in CAPI.glob("ndslab*.h") if header.name not in NOT_IN_THE_DLL]
    declared = set(re.findall(r"\b(ndslab_\w+)\(", "".join(headers)))
    dll = pefile.PE(data=data, fast_load=True)
    dll.parse_data_directories([pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{n}"] for n in ("EXPORT", "IMPORT")])
    exported = {symbol.name.decode() for symbol in dll.DIRECTORY_ENTRY_EXPORT.symbols}
    assert "ndslab_open" in declared
    assert declared <= exported, f"the DLL does not export {sorted(declared - exported)}"
    for name in (entry.dll.decode() for entry in dll.DIRECTORY_ENTRY_IMPORT):
        assert PART_OF_WINDOWS.fullmatch(name), f"the DLL needs {name}, which Windows does not have"


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1]) as wheel:
        check(wheel.read("ndslab/libndslab.dll"))
