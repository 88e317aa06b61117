"""tirlint server, through the client of pygls, which checks each message against the protocol."""

import asyncio
import functools
import json
import subprocess
import textwrap
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcMethodNotFound
from pygls.lsp.client import LanguageClient
from pygls.workspace import TextDocument

EXPLAIN = Path(__file__).parents[2] / "fixtures" / "explain"
HEAD = "from tvm.script import tir as T\n@T.prim_func\n"
SHIFT = f"""{HEAD}def shift(A: T.Buffer((128,)), B: T.Buffer((128,))):
    for i in range(128):
        B[i] = A[i + 1]
"""


def span(line, start, end):
    return lsp.Range(lsp.Position(line, start), lsp.Position(line, end))


class Editor:
    """Has one document, and keeps its own copy of the text as pygls edits it."""

    def __init__(self, folder):
        self.client = LanguageClient("test", "1")
        self.published = asyncio.Queue()
        self.uri = (folder / "a b é" / "k%.py").as_uri()
        self.name = lsp.TextDocumentIdentifier(self.uri)
        self.version = 0
        publish = self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        publish(lambda params: self.published.put_nowait(params))

    async def diagnostics(self):
        while (params := await self.published.get()).version != self.version:
            pass
        assert params.uri == self.uri
        return list(params.diagnostics)

    async def open(self, text):
        self.document = TextDocument(self.uri, text)
        item = lsp.TextDocumentItem(self.uri, "python", self.version, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return await self.diagnostics()

    def type(self, where, text):
        change = lsp.TextDocumentContentChangePartial(where, text)
        self.document.apply_change(change)
        self.version += 1
        name = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(name, [change]))

    async def edit(self, where, text):
        self.type(where, text)
        return await self.diagnostics()

    async def hover(self, text):
        line = next(i for i, line in enumerate(self.document.lines) if text in line)
        position = lsp.Position(line, self.document.lines[line].index(text))
        answer = await self.client.text_document_hover_async(lsp.HoverParams(self.name, position))
        return answer and answer.contents.value

    async def actions(self, where):
        params = lsp.CodeActionParams(self.name, where, lsp.CodeActionContext([]))
        return list(await self.client.text_document_code_action_async(params))

    async def silence(self, finding):
        action = (await self.actions(finding.range))[0]
        assert list(action.diagnostics) == [finding]
        (edit,) = action.edit.changes[self.uri]
        return await self.edit(edit.range, edit.new_text)


def with_editor(test):
    async def session(folder):
        editor = Editor(folder)
        await editor.client.start_io("tirlint", "server", "--stdio")
        try:
            params = lsp.InitializeParams(lsp.ClientCapabilities())
            assert (await editor.client.initialize_async(params)).capabilities.hover_provider
            editor.client.initialized(lsp.InitializedParams())
            await test(editor, folder)
        finally:
            await editor.client.shutdown_async(None)
            editor.client.exit(None)
            await editor.client.stop()

    def run(tmp_path):
        asyncio.run(asyncio.wait_for(session(tmp_path), 120))

    return run


@with_editor
async def test_diagnostics_follow_the_edits(editor, _):
    (finding,) = await editor.open(SHIFT)
    assert (finding.code, finding.severity) == ("out-of-bounds", lsp.DiagnosticSeverity.Error)
    assert finding.range == span(4, 15, 23)
    assert finding.message == "A[i + 1] reads element 128 of A, which has 128\nwhen i = 127"
    assert await editor.edit(span(4, 18, 22), "") == []
    (finding,) = await editor.edit(span(4, 18, 18), " - 1")
    assert "element -1" in finding.message
    await editor.edit(span(0, 0, 0), "\n\n")
    assert (await editor.edit(span(0, 0, 0), "#"))[0].range == span(6, 15, 23)
    editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(editor.name))
    assert await editor.diagnostics() == []


@with_editor
async def test_positions_count_utf16_units_whatever_ends_a_line(editor, _):
    text = "\ufeff" + SHIFT.replace("B[i] =", "'é😀'; B[i] =").replace("\n", "\r\n")
    (finding,) = await editor.open(text)
    assert finding.range == span(4, 22, 30)
    assert await editor.edit(span(4, 25, 29), "") == []


@with_editor
async def test_a_half_typed_kernel_has_no_stale_finding(editor, _):
    await editor.open(SHIFT)
    (note,) = await editor.edit(span(4, 22, 23), "")
    assert note.message == "not checked: this '[' is never closed"
    assert (note.range, note.severity) == (span(4, 16, 22), lsp.DiagnosticSeverity.Information)
    editor.type(lsp.Range(lsp.Position(0, 0), lsp.Position(9, 0)), "")
    for end in range(len(SHIFT)):
        lines = SHIFT[:end].split("\n")
        found = await editor.edit(span(len(lines) - 1, *[len(lines[-1])] * 2), SHIFT[end])
    assert [each.code for each in found] == ["out-of-bounds"]


@with_editor
async def test_a_burst_of_edits_ends_in_the_last_ones_diagnostics(editor, _):
    await editor.open(SHIFT)
    for digit in "2345678":
        editor.type(span(4, 21, 22), digit)
    (finding,) = await editor.diagnostics()
    assert finding.message.startswith("A[i + 8] reads")


@with_editor
async def test_the_second_access_of_a_race_is_related_information(editor, _):
    text = SHIFT.replace("range(128)", "T.parallel(127)").replace("B[i]", "A[i]")
    (finding,) = await editor.open(text)
    (other,) = finding.related_information
    assert (finding.code, other.location.uri) == ("parallel-race", editor.uri)
    assert {finding.range.start.character, other.location.range.start.character} == {8, 15}
    assert other.message.endswith("; both touch A[1]")


@with_editor
async def test_hover_gives_the_proved_range_of_each_index(editor, _):
    await editor.open(f"""{HEAD}def f(a: T.handle, B: T.Buffer((64, 8)), Ids: T.Buffer((4,), "int32")):
    n = T.int32()
    A = T.match_buffer(a, (n,))
    for i, j in T.grid(16, 8):
        if i * 8 + j < 50:
            B[i * 8 + j + 2, 3] = B[i * 5, j]
        if i > 20:
            B[i, i] = B[0, 0]
    for k in range(n - 1):
        A[k + 1] = A[Ids[k % 4]]
""")
    assert await editor.hover("i * 8 + j + 2") == (
        "2 <= i * 8 + j + 2 <= 51: inside dimension 0 of B, which has 64\n"
        "3 == 3: inside dimension 1 of B, which has 8\n"
    )
    assert (await editor.hover("i * 5")).startswith("0 <= i * 5 <= 30: inside")
    assert await editor.hover("B[i, i]") == "this access of B never runs\n"
    assert await editor.hover("k + 1") == "1 <= k + 1 <= n - 1: inside A, which has n\n"
    assert await editor.hover("k % 4") == "0 <= k % 4 <= 3: inside Ids, which has 4\n"
    assert await editor.hover("A[Ids") == (
        "no bound of Ids[k % 4] is proved: not proved to be inside A, which has n\n"
    )
    assert await editor.hover("T.grid") is None


@with_editor
async def test_an_action_silences_a_finding(editor, _):
    found = await editor.open(SHIFT.replace("B[i] = A[i + 1]", "B[i] = A[i + 1] + A[5 // i]  # é"))
    assert sorted(each.code for each in found) == ["division-by-zero", "out-of-bounds"]
    assert await editor.actions(span(3, 0, 0)) == []
    (left,) = await editor.silence(found[0])
    assert await editor.silence(left) == []
    assert editor.document.lines[4].endswith(
        f"# é  # tirlint: ignore[{found[0].code}, {left.code}]\n"
    )


@with_editor
async def test_no_action_puts_a_comment_after_a_backslash(editor, _):
    (finding,) = await editor.open(SHIFT.replace("1]", "1] \\\n + 1"))
    assert await editor.actions(finding.range) == []


@with_editor
async def test_a_kernel_that_needs_python_is_one_note(editor, _):
    (note,) = await editor.open("import other\n" + SHIFT.replace("i + 1", "other.index(i)"))
    assert note.severity == lsp.DiagnosticSeverity.Information
    assert note.message.startswith("unknown: ")
    assert await editor.silence(note) == []


@with_editor
async def test_a_fault_in_several_forms_of_a_kernel_is_marked_once(editor, _):
    kernel = textwrap.indent(SHIFT.replace("i + 1", "i + n"), " ")
    (finding,) = await editor.open(f"for n in range(9):\n{kernel}")
    assert finding.message.endswith("in shift[n=1]")
    text = await editor.hover("i + n")
    assert "2 <= i + 2 <= 129: not proved to be inside A, which has 128" in text
    assert "assumes it is built with n=2" in text and text.endswith("...\n")


@with_editor
async def test_the_config_of_the_files_repository_applies(editor, folder):
    (folder / "a b é" / ".git").mkdir(parents=True)
    config = folder / "a b é" / ".tirlint.ini"
    config.write_text("ignore = out-of-bounds\n")
    assert await editor.open(SHIFT) == []
    for text, count in ("", 1), ("exclude = k%.py\n", 0), ("nonsense\n", 1):
        config.write_text(text)
        editor.client.text_document_did_save(lsp.DidSaveTextDocumentParams(editor.name))
        assert len(found := await editor.diagnostics()) == count
    assert ".tirlint.ini: line 1" in found[0].message


@with_editor
async def test_it_finds_what_the_command_finds(editor, _):
    await editor.open("")
    for path in sorted(EXPLAIN.glob("*.py")):
        command = ["tirlint", "--no-db", "--format=json", path]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        expected = [(f["rule"], f["location"]["line"]) for f in report["files"][0]["findings"]]
        everything = lsp.Range(lsp.Position(0, 0), lsp.Position(len(editor.document.lines), 0))
        found = await editor.edit(everything, path.read_text())
        faults = [each for each in found if each.severity != lsp.DiagnosticSeverity.Information]
        assert [(each.code, each.range.start.line + 1) for each in faults] == expected, path


@with_editor
async def test_an_unknown_request_is_refused(editor, _):
    with pytest.raises(JsonRpcMethodNotFound):
        await editor.client.workspace_symbol_async(lsp.WorkspaceSymbolParams(""))


@with_editor
async def test_a_long_session_holds_no_more_memory_than_a_short_one(editor, _):
    def peak_kib():
        status = Path(f"/proc/{editor.client._server.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0])

    await editor.open(SHIFT + "# padding\n" * 2000)
    peaks = []
    for count in 20, 300:
        for i in range(count):
            await editor.edit(span(4, 21, 22), str(i % 2))
            await editor.hover("A[i")
        peaks.append(peak_kib())
    assert peaks[1] < peaks[0] + 1000


# What no client library sends.
def framed(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def request(method, number=1, **params):
    return {"id": number, "method": method, "params": params}


def notice(method, **params):
    return {"method": f"textDocument/{method}", "params": params}


def converse(*messages, tail=b""):
    stream = b"".join(map(framed, messages)) + tail
    done = subprocess.run(["tirlint", "server"], input=stream, capture_output=True, check=False)
    parts = done.stdout.split(b"Content-Length: ")[1:]
    return done, [json.loads(part.partition(b"\r\n\r\n")[2]) for part in parts]


START, SHUTDOWN, EXIT = request("initialize"), request("shutdown", "s"), {"method": "exit"}
NAME = {"uri": "untitled:1"}
EVERYWHERE = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
ACTIONS = request("textDocument/codeAction", textDocument=NAME, range=EVERYWHERE)
opened = functools.partial(dict, NAME, languageId="python", version=5)


def test_the_life_cycle_and_malformed_messages():
    hover = request("textDocument/hover", textDocument=NAME, position={"line": -1})
    done, replies = converse(hover, START, START, b"{", b"[]", hover, SHUTDOWN, hover, EXIT)
    codes = [reply.get("error", {}).get("code") for reply in replies]
    assert codes == [-32002, None, -32600, -32700, -32600, -32602, None, -32600]
    assert (replies[6]["id"], done.returncode) == ("s", 0)
    assert converse(START, EXIT)[0].returncode == converse(START)[0].returncode == 1
    done, _ = converse(START, tail=b"Content-Length: many\r\n\r\n")
    assert done.returncode == 2 and b"Content-Length" in done.stderr


def test_an_edit_of_an_older_version_is_dropped():
    old = notice("didChange", textDocument={**NAME, "version": 4}, contentChanges=[{"text": ""}])
    _, replies = converse(START, notice("didOpen", textDocument=opened(text=SHIFT)), old, ACTIONS)
    assert len(replies[-1]["result"]) == 1


def test_a_nul_or_half_a_surrogate_pair_loses_no_text():
    text = SHIFT.replace("B[i] =", "'\0\ud800\\u0000'; B[i] =")
    _, replies = converse(START, notice("didOpen", textDocument=opened(text=text)), ACTIONS)
    assert replies[1]["params"]["diagnostics"][0]["range"]["start"] == {"line": 4, "character": 27}


def test_a_message_past_the_limit_is_passed_over():
    opening = notice("didOpen", textDocument=opened(text=SHIFT))
    done, replies = converse(START, opening, b" " * (33 << 20), ACTIONS, opening, ACTIONS)
    assert b"more than 32 MiB" in done.stdout
    assert [bool(reply["result"]) for reply in replies if "id" in reply] == [True, False, True]
