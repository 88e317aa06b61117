"""Times `tirlint server` from an edit to its diagnostics."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

EDITS = 21


def edit_seconds(tirlint: Path, text: str, word: str, faulty_word: str) -> float:
    """The median of edits that in turn put a fault into the text's last kernel and take it out."""
    command = tirlint, "server"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        to_server, from_server = server.stdin, server.stdout

        def exchange(**message: Any) -> Any:
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            to_server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            to_server.flush()
            size = int(from_server.readline().split()[1])
            from_server.readline()
            return json.loads(from_server.read(size))

        exchange(id=1, method="initialize", params={"capabilities": {}})
        document = {"uri": "untitled:kernel", "languageId": "python", "version": 0}
        exchange(method="textDocument/didOpen", params={"textDocument": {**document, "text": text}})
        times = []
        for version in range(1, EDITS + 1):
            edited = faulty_word.join(text.rsplit(word, 1)) if version % 2 else text
            params = {
                "textDocument": {**document, "version": version},
                "contentChanges": [{"text": edited}],
            }
            start = time.perf_counter()
            answer = exchange(method="textDocument/didChange", params=params)
            times.append(time.perf_counter() - start)
            if bool(answer["params"]["diagnostics"]) != (edited != text):
                raise SystemExit(f"tirlint server gave the wrong diagnostics: {answer}")
    return statistics.median(times)
