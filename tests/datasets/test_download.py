"""Downloads, against a server on loopback. Nothing here reaches another host."""

import csv
import hashlib
import lzma
import re
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pooch
import pytest
import rdata
from scipy.io import savemat

from swarmfs.datasets import CATALOGUE, Entry, Table, load_dataset
from swarmfs.datasets.bundled import BUNDLED
from swarmfs.datasets.download import fetch, file_name, prepare
from swarmfs.datasets.prepared import digest

GOOD = b"S1,0.10000001,2,x\nS1,3,4,b\nS2,?,0,x\nS2,5,6,x\n"
EXPECTED = Table(
    pd.DataFrame({"V1": [0.1, 3, 5], "V2": [2.0, 4, 6]}),
    pd.Series(["a", "b", "a"]),
    pd.Series(["S1", "S1", "S2"]),
)
SHA = hashlib.sha256(GOOD).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(file_name(self.path))
        self.server.busy -= 1
        if body is None or self.server.busy >= 0:
            return self.send_error(404 if body is None else 503)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.cut_at])

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cut_at, server.busy = {}, None, 0
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.cache = tmp_path / "cache"
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SWARMFS_CACHE", str(server.cache))
        monkeypatch.delenv("SWARMFS_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def catalogue(monkeypatch, host):
    def add(checksum=SHA):
        recipe = {"files": {host.url + "d/tiny%20one.data": checksum}, "classes": {"x": "a"}}
        recipe |= {"read": {"target": 3, "groups": 0}, "digits": 6, "prefix": "V"}
        facts = 3, 2, {"a": 2, "b": 1}, digest(EXPECTED)
        monkeypatch.setitem(CATALOGUE, "tiny", Entry("", "", "", "", *facts, download=recipe))
        host.files["tiny one.data"] = GOOD

    return add


def test_a_download_is_made_once(host, catalogue):
    catalogue()
    first = load_dataset("tiny")
    host.files.clear()
    for table in first, load_dataset("tiny"), load_dataset("tiny", download=False):
        assert table.X.equals(EXPECTED.X)
        assert (table.y.tolist(), table.groups.tolist()) == (["a", "b", "a"], ["S1", "S1", "S2"])
    assert [path.name for path in host.cache.iterdir()] == ["tiny.csv.xz"]


def test_a_busy_host_is_asked_again(host, catalogue):
    catalogue()
    host.busy = 2
    assert load_dataset("tiny").X.equals(EXPECTED.X)


@pytest.mark.parametrize(
    ("checksum", "body", "cut_at", "cause"),
    [
        (SHA, GOOD, 20, "Connection broken"),
        (SHA, None, None, "404"),
        (SHA, b"<html>Please log in</html>", None, "SHA256 hash"),
        ("", GOOD + b"S3,7,8,b\n", None, "shape"),
        ("", GOOD.replace(b"6,x", b"6,b"), None, "class counts"),
        ("", GOOD.replace(b"0.1", b"0.2"), None, "digest"),
    ],
)
def test_a_failed_download_leaves_no_cache(host, catalogue, checksum, body, cut_at, cause):
    catalogue(checksum)
    host.files["tiny one.data"], host.cut_at = body, cut_at
    with pytest.raises(FileNotFoundError, match=rf"(?s){cause}.*Put tiny\.csv\.xz.*SWARMFS_DATA"):
        load_dataset("tiny")
    assert list(host.cache.iterdir()) == []
    host.files["tiny one.data"], host.cut_at = GOOD, None
    assert load_dataset("tiny").X.equals(EXPECTED.X)


def test_a_published_file_in_the_data_folder_spares_the_download(catalogue, tmp_path, monkeypatch):
    catalogue()
    monkeypatch.setenv("SWARMFS_DATA", str(tmp_path))
    (tmp_path / "tiny one.data").write_bytes(b"another file of that name")
    with pytest.raises(FileNotFoundError, match="download=False"):
        load_dataset("tiny", download=False)
    (tmp_path / "tiny one.data").write_bytes(GOOD)
    assert load_dataset("tiny", download=False).X.equals(EXPECTED.X)


def test_a_set_of_unknown_values_is_checked_by_its_id_in_git(host, tmp_path, monkeypatch):
    x = pd.DataFrame({"g1": [1.23456789, 2, 3], "g2": [4.0, 5, 6]})
    rdata.write_rda(path := tmp_path / "t.RData", {"t": {"x": x, "y": np.array([1.0, 2, 1])}})
    blob = subprocess.check_output(["git", "hash-object", "--no-filters", path], text=True).strip()
    recipe = CATALOGUE["myeloma"].download | {"files": {host.url + "t.RData": f"git:{blob}"}}
    entry = replace(CATALOGUE["myeloma"], rows=3, features=2, download=recipe)
    monkeypatch.setitem(CATALOGUE, "myeloma", entry)
    host.files["t.RData"] = path.read_bytes() + b"\0"
    with pytest.raises(FileNotFoundError, match="does not have the checksum"):
        load_dataset("myeloma")
    host.files["t.RData"] = path.read_bytes()
    table = load_dataset("myeloma")
    assert (table.X["g1"].tolist(), table.y.tolist()) == ([1.23457, 2, 3], [1, 2, 1])
    assert not entry.tried
    assert "Never tried" in table.notes[0]


def test_a_recipe_may_keep_some_classes_and_every_second_row(tmp_path):
    savemat(path := tmp_path / "t.mat", {"X": np.arange(6.0)[:, None], "Y": [1, 3, 2, 2, 1, 1]})
    table = prepare({"only": ["1", "2"], "every": 2}, [path])
    assert (table.X["X1"].tolist(), table.y.tolist()) == ([0, 3, 5], ["1", "2", "1"])


def test_every_set_is_bundled_or_has_a_pinned_address():
    for name, entry in CATALOGUE.items():
        assert (name in BUNDLED) != bool(entry.download)
        for address, checksum in entry.download.get("files", {}).items():
            assert re.search("/[0-9a-f]{40}/", address) or len(checksum) == 64
            assert checksum or entry.digest


@pytest.mark.parametrize("name", [n for n, e in CATALOGUE.items() if e.download and e.tried])
def test_a_recipe_turns_the_published_files_into_the_set(host, outside_file, tmp_path, name):
    entry, paths = CATALOGUE[name], []
    for address, checksum in entry.download["files"].items():
        host.files[file_name(address)] = outside_file(file_name(address)).read_bytes()
        paths.append(fetch(host.url + address.removeprefix("https://"), checksum, tmp_path))
    table = prepare(entry.download, paths)
    entry.check(table)
    if name != "oh0.wc":  # the digest leaves out the names, which the prepared copy has
        with lzma.open(outside_file(f"{name}.csv.xz"), "rt", encoding="utf-8") as prepared:
            assert list(table.X) == next(csv.reader(prepared))[: entry.features]
