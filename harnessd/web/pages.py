"""What the page shows. Nothing here changes a note."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from markupsafe import Markup
from msgspec.structs import replace
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from harnessd.config.schema import Tier
from harnessd.engines.discovery import destination_of
from harnessd.engines.routing import engine_for, route
from harnessd.errors import HarnessError, UsageError
from harnessd.note.model import MAX_NOTE_BYTES
from harnessd.note.titles import name_key
from harnessd.reports.agenda import agenda
from harnessd.reports.history import history, since_stamp
from harnessd.reports.linked import linked_path, may_show
from harnessd.reports.listing import by_status, list_themes
from harnessd.reports.note_status import assess
from harnessd.reports.status import is_ready, is_stuck, notes_with_spooled
from harnessd.reports.usage import daily_usage, usage_report
from harnessd.reports.waiting import waiting
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import document_kind, is_prose_name
from harnessd.tree.walk import read_text
from harnessd.web import markup, wording
from harnessd.web.site import Site, Snapshot, explained
from harnessd.workspace import RunOptions

_THEMES, _CHANGES, _BLOCKS, _ROWS = 50, 25, 10, 12
_CHART_DAYS = 30
_NOTES_KEPT = 8


class Query:
    """A request's parameters, and the addresses of the same page with others."""

    def __init__(self, request: Request) -> None:
        self._path = request.url.path
        # A file's name need not be UTF-8.
        self._values = QueryParams(parse_qsl(request.url.query, errors="surrogateescape"))
        self.key: str = request.path_params.get("key", "")

    def __getitem__(self, name: str) -> str:
        return self._values.get(name, "")

    def number(self, name: str, usual: int = 1) -> int:
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 8 else usual

    def but(self, **changes: object) -> str:
        values = {name: value for name, value in {**self._values, **changes}.items() if value}
        return f"{self._path}?{urlencode(values, errors='surrogateescape')}".rstrip("?")

    def paged(self, name: str, total: int, size: int) -> "Paged":
        """A page that has emptied gives way to the last one."""
        count = max(1, -(-total // size))
        return Paged(name, min(max(1, self.number(name)), count), count, total, size)


class Paged(NamedTuple):
    # Of the parameter that holds `number`.
    name: str
    number: int
    pages: int
    total: int
    size: int

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    def of(self, things: Sequence[Any]) -> Sequence[Any]:
        return things[self.start : self.start + self.size]


class NotFoundError(UsageError):
    pass


def today(site: Site, snapshot: Snapshot, query: Query) -> Response:
    workspace, tree = snapshot.workspace, snapshot.tree
    days = min(query.number("days", 7), 366)
    coming = agenda(workspace, tree, days=days)
    page = query.paged("waiting", coming.waiting, _BLOCKS)
    notes = notes_with_spooled(workspace, tree, snapshot.status)
    return site.render(
        "today",
        snapshot,
        query=query,
        agenda=coming,
        days=days,
        rows=_ROWS,
        waiting=waiting(workspace, tree, start=page.start, limit=_BLOCKS),
        waiting_page=page,
        stuck=list(filter(is_stuck, notes)),
        ready=list(filter(is_ready, notes)),
        warnings=snapshot.status["warnings"],
        reviews=site.reviews,
    )


def changes(site: Site, snapshot: Snapshot, query: Query) -> Response:
    workspace, tree, problem, page = snapshot.workspace, snapshot.tree, "", None
    try:
        page = history(
            workspace,
            tree,
            theme=tree.one(query["theme"].strip()) if query["theme"].strip() else None,
            since=since_stamp(workspace, query["since"]) if query["since"] else "",
            find=query["find"].strip(),
            fate=query["fate"],
            after=query["after"],
            limit=_CHANGES,
        )
    except UsageError as error:
        problem = str(error)
    return site.render("history", snapshot, query=query, page=page, problem=problem)


def themes(site: Site, snapshot: Snapshot, query: Query) -> Response:
    wanted = name_key(query["find"].strip())
    found = [theme for theme in by_status(snapshot.tree) if not wanted or wanted in name_key(theme.place)]
    page = query.paged("page", len(found), _THEMES)
    rows = list_themes(
        snapshot.workspace, replace(snapshot.tree, themes={theme.place: theme for theme in page.of(found)})
    )
    sources = [theme for theme in snapshot.tree.themes.values() if theme.is_source and theme.facts.blocks]
    return site.render("themes", snapshot, query=query, page=page, rows=rows, sources=sources[:_ROWS])


def theme(site: Site, snapshot: Snapshot, query: Query) -> Response:
    if (shown := snapshot.tree.by_key.get(query.key)) is None:
        raise NotFoundError("There is no such theme.", "It may have been moved out of the notes folder, or deleted.")
    workspace, review = snapshot.workspace, site.reviews.get(shown.key)
    found = assess(workspace, snapshot.tree, shown, RunOptions(by_name=True))
    note = None
    # Its status says why it cannot be read.
    with suppress(HeldError, FileNotFoundError):
        note = _rendered(snapshot, shown.path, query, may_tick=True)
    return site.render("theme", snapshot, query=query, theme=shown, note=note, status=found.status, review=review)


def engine(site: Site, snapshot: Snapshot, query: Query) -> Response:
    workspace = snapshot.workspace
    settings, groups = workspace.settings, Counter[tuple[Tier, str]]({("cloud", ""): 0})
    groups.update((theme.tier, theme.header.engine) for theme in snapshot.tree.without_sources if not theme.is_ignored)
    uses = [(wording.themes_of(count, *group), route(settings, *group)) for group, count in groups.items()]
    routers = {engine_for(settings, theme) for theme in snapshot.tree.themes.values() if theme.is_source}
    uses += [("Jottings with no theme", router) for router in sorted(routers, key=str)]
    return site.render(
        "engine",
        snapshot,
        settings=settings,
        uses=uses,
        destination_of=destination_of,
        days=daily_usage(workspace, _CHART_DAYS),
        usage=usage_report(workspace, _CHART_DAYS),
        findings=site.doctor.findings(workspace.config),
    )


def link(site: Site, snapshot: Snapshot, query: Query) -> Response:
    """A link is followed only when it is clicked, since finding its file may take a walk of the root."""
    source, target = query["from"], query["to"].strip()
    named = snapshot.tree.by_name.get(name_key(target), [])
    path = named[0].path if len(named) == 1 else linked_path(snapshot.workspace, source, target) if target else source
    if path is None:
        raise NotFoundError(
            f"“{target}” is not in the notes folder.", "Or it is where harnessd never looks, such as the inbox."
        )
    return RedirectResponse(snapshot.url(path), 303)


def file(site: Site, snapshot: Snapshot, query: Query) -> Response:
    """Text is shown with its secrets masked. An image is shown as it is, and anything else is a download."""
    if not may_show(snapshot.workspace, path := query["path"]):
        raise NotFoundError("There is no such file in the notes folder.")
    place = snapshot.workspace.path / path
    if kind := markup.IMAGE_TYPES.get(place.suffix.lower()):
        return FileResponse(place, media_type=kind)
    if document_kind(path) != "pdf" and (note := _rendered(snapshot, path, query, may_tick=False)):
        return site.render("file", snapshot, query=query, path=path, note=note, is_prose=is_prose_name(place.name))
    disposition = f"attachment; filename*=utf-8''{quote(os.fsencode(place.name))}"
    return FileResponse(place, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


def nothing(site: Site, snapshot: Snapshot, query: Query) -> Response:
    raise NotFoundError("There is no such page.")


def _rendered(snapshot: Snapshot, path: str, query: Query, *, may_tick: bool) -> tuple[Markup, Paged] | None:
    """The part that is asked for, by its number or by a line in it. None for what is not text."""
    if (text := read_text(snapshot.workspace.path / path, MAX_NOTE_BYTES)) is None:
        return None
    kept = snapshot.workspace.caches["pages"]
    known = kept.get(path)
    if known is None or known[0] != text:
        if len(kept) >= _NOTES_KEPT:
            kept.clear()
        known = kept[path] = text, markup.parts_of(text)
    parts: list[markup.Part] = known[1]
    page = query.paged("part", len(parts), 1)
    if not query["part"]:
        page = page._replace(number=max(1, sum(part.first_line <= query.number("line") for part in parts)))
    part = parts[page.start]
    if path.lower().endswith((".md", ".markdown")):
        return markup.document(part, path, may_tick=may_tick), page
    return Markup("<pre>{}</pre>").format("".join(part.shown)), page


def routes(site: Site) -> list[Route]:
    def answer(page: Callable[[Site, Snapshot, Query], Response], request: Request) -> Response:
        snapshot = None
        try:
            snapshot = site.snapshot()
            return page(site, snapshot, Query(request))
        except Exception as error:
            text, code = explained(error)
            title = "Not found" if isinstance(error, NotFoundError) else "This cannot be shown just now"
            snapshot = snapshot if isinstance(error, HarnessError) else None
            code = 404 if isinstance(error, NotFoundError) else code
            return site.render("message", snapshot, code, title=title, notice=wording.Notice(text, "plain"))

    table = {
        "/": today,
        "/history": changes,
        "/themes": themes,
        "/themes/{key}": theme,
        "/engine": engine,
        "/link": link,
        "/file": file,
        "/{rest:path}": nothing,
    }
    return [Route(path, partial(answer, page)) for path, page in table.items()]
