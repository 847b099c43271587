"""The board's addresses. Each page passes sign-in, then GitHub's word on access, before any record is read."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Struct

from bot.clock import Clock
from bot.gate.records import ChangeRecord, PlansRecord, TrainRecord, VerdictRecord
from bot.github.app import App
from bot.github.errors import GitHubError, Refused
from bot.ledger.timeline import timeline
from bot.settings import Settings
from bot.store import kinds
from bot.store.store import Store
from bot.web.board import picture, report
from bot.web.board.access import Access, Account
from bot.web.board.attention import DAY, KINDS, calls
from bot.web.board.changes import assemble, bypass_line
from bot.web.board.chart import chart
from bot.web.board.gists import ChangeGist, VerdictGist
from bot.web.board.history import events
from bot.web.board.matrix import matrix
from bot.web.board.pages import Pages
from bot.web.board.sessions import Session, Sessions
from bot.web.board.sight import Sight
from bot.web.board.signin import SignIn

T = TypeVar("T")

LONGEST_QUERY = 200


class Visit(Struct, frozen=True):
    """A viewer who can read an installation's plans."""

    installation: int
    sight: Sight
    frame: dict[str, Any]  # what the page's header needs


class Board:
    def __init__(self, settings: Settings, app: App, store: Store, clock: Clock) -> None:
        self._settings, self._store, self._clock = settings, store, clock
        self._pages = Pages(settings, clock)
        self._sessions = Sessions(store.records, clock)
        self._sign_in = SignIn(settings, app, self._sessions, self._pages)
        self._access = Access(app, clock)

    def mount(self, application: web.Application) -> None:
        application.add_routes(
            [
                web.get("/", self._signed_in(self._home)),
                web.get("/board/{account}", self._visited(self._overview)),
                web.get("/board/{account}/changes/{change:[^/]+}", self._visited(self._change)),
                web.get("/board/{account}/report", self._visited(self._report)),
                web.get("/board{rest:(/.*)?}", self._signed_in(self._elsewhere)),
                web.get("/auth/login", self._sign_in.begin),
                web.get("/auth/callback", self._sign_in.finish, allow_head=False),
                web.post("/auth/logout", self._sign_in.sign_out),
                web.get("/static/{name}", self._pages.static),
            ]
        )
        application.on_cleanup.append(lambda _: self._access.close())

    def _signed_in(self, page: Callable[[web.Request, Session], Awaitable[web.Response]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            session = await self._sign_in.session_of(request)
            if session is None:
                return self._sign_in.invitation(request)
            try:
                return await page(request, session)
            except GitHubError as error:
                if isinstance(error, Refused) and error.status == 401:
                    await self._sessions.close(session)
                    return self._sign_in.invitation(request)
                text = f"The board shows nothing until GitHub says what you may read: {error}."
                again = ("Try again", "")
                return self._pages.message(503, "GitHub did not answer", text, again, login=session.login)

        return handle

    def _visited(self, page: Callable[[web.Request, Visit], Awaitable[web.Response]]) -> Handler:
        async def handle(request: web.Request, session: Session) -> web.Response:
            accounts = await self._access.accounts(session)
            account = accounts.get(request.match_info["account"].lower())
            if account is None:
                return self._not_found({"login": session.login})
            readable = await self._access.repositories(session, account)
            frame = {"login": session.login, "account": account.login, "home": self._address(account)}
            plans = await self._store.records.get(account.installation, kinds.PLANS, "", PlansRecord)
            if plans is None or plans.repo_id not in readable:
                name = (self._settings.plans or f"{account.login}/plans").partition(":")[0]
                return self._pages.render("no_plans.html", plans=name, **frame)
            sight = Sight.of(account.login, self._settings.web_url, readable)
            return await page(request, Visit(account.installation, sight, frame))

        return self._signed_in(handle)

    def _address(self, account: Account) -> str:
        return f"{self._pages.root}/board/{account.login}"

    def _not_found(self, frame: dict[str, Any]) -> web.Response:
        text = "It does not exist, or you cannot read it. A new change appears once its plan is on the default branch."
        link = ("All changes", frame.get("home") or f"{self._pages.root}/")
        return self._pages.message(404, "There is no such page", text, link, **frame)

    async def _elsewhere(self, request: web.Request, session: Session) -> web.Response:
        if request.path.endswith("/") and re.fullmatch(r"(/[\w-][\w.-]*)+/", request.path, re.ASCII):
            return self._pages.redirect(self._pages.root + request.path[:-1])
        return (
            await self._home(request, session)
            if request.path == "/board"
            else self._not_found({"login": session.login})
        )

    async def _home(self, request: web.Request, session: Session) -> web.Response:
        accounts = [account for _, account in sorted((await self._access.accounts(session)).items())]
        if len(accounts) == 1:
            return self._pages.redirect(self._address(accounts[0]))
        links = [(account.login, self._address(account)) for account in accounts]
        return self._pages.render("accounts.html", login=session.login, accounts=links)

    async def _all(self, visit: Visit, kind: str, shape: type[T], tag: str | None = None) -> dict[str, T]:
        found = await self._store.records.list(visit.installation, kind, shape, tag=tag)
        return {record.key: record.value for record in found}

    async def _overview(self, request: web.Request, visit: Visit) -> web.Response:
        records = await self._all(visit, kinds.CHANGE, ChangeGist)
        verdicts: dict[str, VerdictRecord] = {**await self._all(visit, kinds.VERDICT, VerdictGist)}
        # Those with no change's page to go to are told in full on this one.
        for tag in {each.explanation.change or "" for each in verdicts.values()} - records.keys():
            verdicts |= await self._all(visit, kinds.VERDICT, VerdictRecord, tag)
        trains = await self._all(visit, kinds.TRAIN, TrainRecord)
        query = request.query.get("q", "")[:LONGEST_QUERY].strip()
        kind = request.query["needs"] if request.query.get("needs") in KINDS else ""

        def make() -> web.Response:
            changes, loose = assemble(visit.sight, records, verdicts.values(), trains)
            total = len(changes)
            if query:
                changes, loose = [change for change in changes if change.matches(query)], []
            needed = calls(changes, loose, self._clock())
            urgency = {call.change: place for place, call in reversed(list(enumerate(needed)))}
            changes.sort(key=lambda change: (urgency.get(change.id, len(needed)), -change.moved_at))
            return self._pages.render(
                "overview.html",
                total=total,
                query=query,
                calls=[call for call in needed if kind in ("", call.kind)],
                kinds=Counter(call.kind for call in needed),
                kind=kind,
                under_way=[change for change in changes if not change.is_over],
                over=[change for change in changes if change.is_over],
                loose=sorted(loose, key=lambda pull: -pull.since),
                sight=visit.sight,
                **visit.frame,
            )

        return await asyncio.to_thread(make)

    async def _change(self, request: web.Request, visit: Visit) -> web.Response:
        name, installation, store = request.match_info["change"], visit.installation, self._store
        record = None
        if name.isprintable():
            record = await store.records.get(installation, kinds.CHANGE, name, ChangeRecord)
        if record is None or record.plans_repo_id not in visit.sight.ids:
            return self._not_found(visit.frame)
        verdicts = await self._all(visit, kinds.VERDICT, VerdictRecord, name)
        train = await store.records.get(installation, kinds.TRAIN, name, TrainRecord)
        recorded = await store.ledger.of_runs(installation, [name])

        def make() -> web.Response:
            [change], _ = assemble(
                visit.sight, {name: record}, verdicts.values(), {name: train} if train else {}
            )
            rows = visit.sight.rows(recorded, {name: record})
            return self._pages.render(
                "change.html",
                change=change,
                calls=calls([change], (), self._clock()),
                across=picture.across(change.steps) if change.steps else None,
                down=picture.down(change.steps) if change.steps else None,
                matrix=matrix(change, rows),
                charts=[chart(each) for each in timeline(rows)],
                events=events(rows, record.revisions),
                bypass_line=bypass_line,
                **visit.frame,
            )

        return await asyncio.to_thread(make)

    async def _report(self, request: web.Request, visit: Visit) -> web.Response:
        window, page = request.query.get("days", ""), request.query.get("page", "")
        window = window if window in report.WINDOWS else report.DEFAULT_WINDOW
        number = int(page) if re.fullmatch(r"[1-9][0-9]{0,5}", page) else 1
        since = 0 if window == "all" else self._clock() - int(window) * DAY
        records = await self._all(visit, kinds.CHANGE, ChangeGist)
        rows, partial = await self._store.database.read(report.recent_rows, visit.installation, since)

        def make() -> web.Response:
            values = report.arrange(visit.sight.rows(rows, records), number, records.keys())
            return self._pages.render(
                "report.html", window=window, windows=report.WINDOWS, partial=partial, **values, **visit.frame
            )

        return await asyncio.to_thread(make)
