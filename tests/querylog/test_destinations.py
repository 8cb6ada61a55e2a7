import errno
import os

import pytest

from gslbdns.querylog import destinations
from gslbdns.querylog.destinations import LinesFile


def test_a_line_that_a_full_disk_cuts_short_spoils_no_other(tmp_path, monkeypatch):
    file, write, room = LinesFile(str(tmp_path / "log")), os.write, [3]

    def fills(descriptor, data):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[: room.pop()])

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "write", fills)
        file.write([b"first\n"])
    file.write([b"second\n"])
    file.close()
    assert (tmp_path / "log").read_text() == "fir\nsecond\n"


def test_a_file_whose_close_fails_is_closed_once_and_opened_again(tmp_path, monkeypatch):
    file, close, closed = LinesFile(str(tmp_path / "log")), os.close, []

    def fails(descriptor):
        closed.append(descriptor)
        close(descriptor)
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    file.write([b"first\n"])
    with monkeypatch.context() as patch:
        patch.setattr(os, "close", fails)
        file.close()
        file.close()
    file.write([b"second\n"])
    file.close()
    assert len(closed) == 1
    assert (tmp_path / "log").read_text() == "first\nsecond\n"


def test_the_pipe_of_the_replicas_own_log_is_refused(monkeypatch):
    reader, writer = os.pipe()
    for name in ("_STDOUT", "_STDERR"):
        monkeypatch.setattr(destinations, name, writer)
    with pytest.raises(OSError, match="the same pipe"):
        LinesFile(None).write([b"line\n"])
    os.close(reader)
    os.close(writer)
