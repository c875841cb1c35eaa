#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""slow_server.py BUILD_ID FILE: a debuginfod that sends half, then waits for the file `go_on`.

It writes its port on the loopback interface to the file `port`.
"""
import http.server
import pathlib
import sys
import time

build_id, content = sys.argv[1], pathlib.Path(sys.argv[2]).read_bytes()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != f"/buildid/{build_id}/debuginfo":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:len(content) // 2])
        while not pathlib.Path("go_on").exists():
            time.sleep(0.05)
        self.wfile.write(content[len(content) // 2:])


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
pathlib.Path("port").write_text(str(server.server_port))
server.serve_forever()
