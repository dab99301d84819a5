"""What the page does. Each action that changes anything is the operation of a command."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from harnessd.commit.changeset import Changeset
from harnessd.commit.commit import commit
from harnessd.commit.stale import dismiss_missing
from harnessd.control import client
from harnessd.errors import HarnessError, UsageError
from harnessd.operations.jot import jot as keep_jotting
from harnessd.operations.jot import look_at_root
from harnessd.operations.place import prepare_place
from harnessd.operations.tick import prepare_tick
from harnessd.operations.undo import prepare_undo_change
from harnessd.reports.linked import may_show
from harnessd.system.desktop import open_file
from harnessd.tree.layout import is_prose_name
from harnessd.web import wording
from harnessd.web.guard import is_same
from harnessd.web.reviews import Review, lapsed
from harnessd.web.site import Site, Snapshot, explained
from harnessd.web.wording import Notice
from harnessd.workspace import RunOptions

MAX_FORM_BYTES = 4 << 20
_MAX_FIELDS = 20_000
_OPTIONS = RunOptions(by_name=True)


class Form:
    def __init__(self, body: bytes) -> None:
        try:
            self._fields = FormData([*parse_qsl(body.decode(), max_num_fields=_MAX_FIELDS, errors="strict")])
        except ValueError:
            raise UsageError("That form cannot be read.", "Load the page again.") from None

    def __getitem__(self, name: str) -> str:
        """The last value, which is that of the button that was pressed."""
        return str(self._fields.get(name, ""))

    def numbers(self, name: str) -> set[int]:
        return {_number(str(value)) for value in self._fields.getlist(name)}


def jot(site: Site, form: Form) -> Notice:
    workspace = site.workspace
    # A browser sends each line break as CRLF.
    theme, hold, remarks = keep_jotting(workspace, look_at_root(workspace), form["text"].replace("\r\n", "\n"))
    name = theme.path if theme.is_source else theme.name
    if hold is None:
        return Notice(" ".join((f"Kept in {name}.", *remarks)))
    client.nudge(workspace.places.endpoint_file)
    return Notice(
        f"Kept. {name} cannot be written just now, so the jotting is added when it is next filed.",
        "plain",
        (hold.detail,),
    )


def place(site: Site, form: Form) -> Notice:
    snapshot, target = site.snapshot(), form["target"] or f"@{form['theme'].strip().removeprefix('@')}"
    if target == "@":
        raise UsageError("Type the name of a theme first.")
    return _make(site, snapshot, prepare_place(snapshot.workspace, snapshot.tree, form["id"], target, _OPTIONS))


def undo(site: Site, form: Form) -> Notice:
    snapshot = site.snapshot()
    notice = _make(site, snapshot, prepare_undo_change(snapshot.workspace, snapshot.tree, form["id"], _OPTIONS))
    return notice._replace(text="Undone. A draft that is back in Incoming waits for you on Today.")


def tick(site: Site, form: Form) -> Notice:
    snapshot, (line, _, digest) = site.snapshot(), form["task"].partition(":")
    theme = snapshot.theme(form["theme"])
    changeset = prepare_tick(snapshot.workspace, snapshot.tree, theme, _number(line), _OPTIONS, digest=digest)
    return _make(site, snapshot, changeset)


def file_now(site: Site, form: Form) -> Notice:
    snapshot = site.snapshot()
    theme = snapshot.theme(form["theme"])
    review = site.reviews.start(snapshot.workspace, snapshot.tree, theme, retry=bool(form["retry"]))
    notice = _after(site, theme.key, review)
    return notice if notice.text else notice._replace(goes_to=snapshot.url(theme.path))


def answer_review(site: Site, form: Form) -> Notice:
    if (review := site.reviews.get(form["theme"])) is None:
        raise lapsed()
    if form["answer"] != "dismiss":
        review.answer(form["offer"], form.numbers("accept") if form["answer"] == "apply" else None)
    notice = _after(site, form["theme"], review)
    return Notice("") if form["answer"] == "dismiss" else notice


def pause(site: Site, form: Form) -> Notice:
    client.pause(site.workspace.places, None)
    return Notice("Paused. Nothing is filed unasked until you resume.", "plain")


def resume(site: Site, form: Form) -> Notice:
    state = client.resume(site.workspace.places)
    return Notice("Resumed." if state else "No daemon is running. One that starts is not paused.")


def dismiss(site: Site, form: Form) -> Notice:
    snapshot = site.snapshot()
    dismiss_missing(snapshot.workspace, snapshot.tree)
    client.nudge(snapshot.workspace.places.endpoint_file)
    return Notice("Those warnings are dismissed.")


def examine(site: Site, form: Form) -> Notice:
    site.doctor.forget()
    return Notice("")


def open_note(site: Site, form: Form) -> Notice:
    path = unquote(form["path"], errors="surrogateescape")
    # Another kind of file might be run, and not shown.
    if not (may_show(site.workspace, path) and is_prose_name(path.rpartition("/")[2])):
        raise UsageError("There is no such note in the notes folder.")
    if not open_file(file := site.workspace.path / path, site.desktop):
        raise HarnessError("No program is set to open that note.", f"It is `{file}`.")
    return Notice("Opened in your editor.", "plain")


def _make(site: Site, snapshot: Snapshot, changeset: Changeset) -> Notice:
    if changeset.changes:
        for edit in (edit for edit in changeset.edits if edit.cause == "undo"):
            # An undo waits for a pass on its note, and a review is one.
            site.reviews.put_off(edit.theme.key)
        commit(snapshot.workspace, snapshot.tree, changeset, _OPTIONS)
        client.nudge(snapshot.workspace.places.endpoint_file)
    return Notice(changeset.result, "good" if changeset.changes else "plain", changeset.remarks)


def _after(site: Site, key: str, review: Review) -> Notice:
    """Empty while the pass goes on, which the theme's page shows."""
    if (outcome := review.outcome) is None:
        return Notice("")
    site.reviews.dismiss(key)
    return wording.of_pass(outcome, was_put_off=review.was_put_off)


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise UsageError("That form cannot be read.", "Load the page again.")
    return int(text)


async def _read(request: Request) -> bytes | None:
    """None for a form past the limit."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            return None
    return bytes(body)


def routes(site: Site) -> list[Route]:
    def carry_out(action: Callable[[Site, Form], Notice], body: bytes | None) -> Response:
        try:
            if body is None:
                raise UsageError("That is too long for this page.", "Use `harnessd jot --file`.")
            if not is_same((form := Form(body))["csrf"], site.csrf):
                notice, code = Notice("This page is out of date, so nothing was done. Load it again.", "warn"), 403
            else:
                site.forget_snapshot()
                notice = action(site, form)
                code = 409 if notice.tone in ("warn", "bad") else 200
        except Exception as error:
            text, code = explained(error)
            notice = Notice(text, "bad" if code == 500 else "warn")
        site.forget_snapshot()
        # The script lifts the notice out of this page. Without one, the person sees the page itself.
        return site.render("message", None, code, title="Done" if code == 200 else "Not done", notice=notice)

    async def answer(action: Callable[[Site, Form], Notice], request: Request) -> Response:
        return await run_in_threadpool(carry_out, action, await _read(request))

    table = {
        "/jot": jot,
        "/place": place,
        "/undo": undo,
        "/tick": tick,
        "/file-now": file_now,
        "/review": answer_review,
        "/pause": pause,
        "/resume": resume,
        "/dismiss": dismiss,
        "/doctor": examine,
        "/open": open_note,
    }
    return [Route(path, partial(answer, action), methods=["POST"]) for path, action in table.items()]
