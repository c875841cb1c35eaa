# SPDX-License-Identifier: GPL-2.0-or-later
"""server.py [--tls PEM] [ANSWER...]: a stand-in for Pyroscope's /ingest, with its default limits.

The first requests get the ANSWERs: a status, "echo" for a 422 that repeats the request's headers,
"hang", or "sink" to take all the rest unread. In the current folder it writes `url`; `requests`, with a line of JSON for each; and the
bodies that it took, as N.pb.gz.
"""

import collections
import gzip
import http.server
import itertools
import json
import os
import re
import ssl
import sys
import threading
import time
import urllib.parse

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "report"))
from read_export import message, varints

BURST_BYTES = 2 << 20
ANSWERS = sys.argv[1:]
NUMBERS = itertools.count()


def parse_series(text):
    name, pairs = re.fullmatch(r"([\w./-]+)\{([^{}]*)\}", text, re.ASCII).groups()
    pairs = [pair.split("=", 1) for pair in pairs.split(",")]
    labels = dict(pairs)
    assert len(labels) == len(pairs), "duplicate label names"
    assert len(labels) + 3 <= 30, "too many label names"
    for key, value in pairs:
        assert re.fullmatch(r"[a-zA-Z_]\w*", key, re.ASCII) and len(key) <= 1024, "bad label name"
        assert len(value.encode()) <= 2048, "label value too long"
    return {"service_name": name} | labels


def parse_profile(body):
    plain = gzip.decompress(body)
    assert len(plain) <= BURST_BYTES, "above the burst size"
    profile = message(plain)
    strings = [text.decode() for text in profile[6]]
    types = [f"{strings[kind[1][0]]}:{strings[kind[2][0]]}" for kind in map(message, profile[1])]
    assert types and "-" not in "".join(types), "bad sample type"
    assert len(profile[2]) <= 16000, "too many samples"
    assert -600 <= time.time() - profile[9][0] / 1e9 <= 3600, "outside the ingestion window"
    names = {f[1][0]: strings[f[2][0]] for f in map(message, profile[5])}
    frames = {
        place[1][0]: [names[message(line)[1][0]] for line in place[4]]
        for place in map(message, profile[4])
    }
    stacks, labels = collections.Counter(), set()
    for sample in map(message, profile[2]):
        places = list(varints(sample[1][0]))
        assert len(places) <= 1000, "too deep"
        assert len(sample[2]) == len(types), "sample value length mismatch"
        stacks[";".join(reversed([name for at in places for name in frames[at]]))] += sample[2][0]
        labels |= {strings[message(label)[1][0]] for label in sample[3]}
    return {
        "types": types,
        "time": profile[9][0] // 1000000,
        "duration": profile[10][0],
        "stacks": stacks,
        "sample_labels": sorted(labels),
    }


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def ingest(self, body, entry):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query, errors="strict"))
        if url.path != "/ingest":
            return 404, ""
        try:
            assert query["format"] == "pprof" and int(query["from"]) <= int(query["until"])
            entry |= {"labels": parse_series(query["name"])} | parse_profile(body)
        except (AssertionError, AttributeError, KeyError, ValueError) as problem:
            return 422, repr(problem)
        with open(f"{next(NUMBERS)}.pb.gz", "wb") as file:
            file.write(body)
        return 200, ""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        entry = {"auth": self.headers["Authorization"], "tenant": self.headers["X-Scope-OrgID"]}
        answer = "200" if ANSWERS == ["sink"] else ANSWERS.pop(0) if ANSWERS else None
        if answer == "hang":
            status, text = 0, ""
        elif answer == "echo":
            status, text = 422, f"{entry}"
        else:
            status, text = (int(answer), "as told") if answer else self.ingest(body, entry)
        with open("requests", "a", encoding="utf-8") as file:
            file.write(json.dumps(entry | {"status": status, "text": text}) + "\n")
        if not status:
            threading.Event().wait()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def main():
    server, scheme = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler), "http"
    if ANSWERS[:1] == ["--tls"]:
        context, scheme = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), "https"
        context.load_cert_chain(ANSWERS[1])
        server.socket = context.wrap_socket(server.socket, server_side=True)
        del ANSWERS[:2]
    open("requests", "w", encoding="utf-8").close()
    with open("url.new", "w", encoding="utf-8") as file:
        print(f"{scheme}://127.0.0.1:{server.server_port}", file=file)
    os.rename("url.new", "url")
    server.serve_forever()


main()
