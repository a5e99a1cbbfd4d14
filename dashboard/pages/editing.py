"""What every page that edits part of a composition does: draft, warn, publish, merge."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Protocol, Self

from django.contrib import messages
from django.core import signing
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from dashboard.access import EDIT, View, actor_of, signed_in
from dashboard.pages.review import Review, reason_in
from dashboard.pages.shell import render_page
from levers.actors import Actor
from levers.catalogue import advice_on
from levers.core.changes import ConflictError, changes_between
from levers.core.composition import Composition
from levers.core.fields import KEYWORD_SEPARATOR
from levers.core.validation import CompositionError
from levers.drafts import draft_of, merged_if_possible, publish_draft, save_draft
from levers.models import Draft, Tenant, Version
from levers.publishing import combine, rebase
from levers.tenants import get_tenant
from telemetry.tasks import refresh_evidence


class Form(Protocol):
    """Some settings as they stand on a page, where they may not be valid."""

    @classmethod
    def of(cls, composition: Composition) -> Self: ...

    @classmethod
    def posted(cls, form: QueryDict) -> Self: ...

    def applied_to(self, composition: Composition) -> Composition: ...

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]: ...


def split_list(text: str) -> list[str]:
    return [word.strip() for word in KEYWORD_SEPARATOR.split(text) if word.strip()]


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def posted_text(form: QueryDict, name: str) -> str:
    return form.get(name, "").replace("\r\n", "\n")  # As browsers send a textarea.


def posted_rows(form: QueryDict, prefix: str, *columns: str) -> list[dict[str, str]]:
    """The rows of a table of inputs, but for those that are ticked for removal."""
    values = zip_longest(*(form.getlist(f"{prefix}_{name}") for name in columns), fillvalue="")
    removed = form.getlist(f"{prefix}_remove")
    return [
        dict(zip(columns, row, strict=True))
        for n, row in enumerate(values)
        if str(n) not in removed
    ]


def editor_view(form: type[Form], page: str, *, then: str = "") -> View:
    @require_http_methods(["GET", "HEAD", "POST"])
    def view(request: HttpRequest, tenant: Tenant) -> HttpResponse:
        editor = _Editor(request, tenant, form, page, then or page)
        return editor.submit() if request.method == "POST" else editor.show()

    return view


def _packed(draft: Draft) -> str:
    """The form carries the draft that it showed, so that its own edits can be told apart."""
    return signing.dumps(draft.document, salt=__name__, compress=True)


@dataclass
class _Editor:
    request: HttpRequest
    tenant: Tenant
    form: type[Form]
    page: str
    page_after_publishing: str

    def __post_init__(self) -> None:
        self._user, self._actor = signed_in(self.request), actor_of(self.request)
        self._drafts = self.tenant.drafts.filter(owner=self._user)

    def show(self) -> HttpResponse:
        tenant, draft = self.tenant, draft_of(self.tenant, self._user)
        if draft is None:
            live = tenant.live
            advice = advice_on(tenant.pk, live.composition)
            return self._render(self.form.of(live.composition), live, advice=advice)
        return self._render(
            self.form.of(draft.composition),
            draft.base,
            draft=draft,
            shown=_packed(draft),
            draft_changes=list(changes_between(draft.base.document, draft.document)),
            review=self._review(draft.composition, draft.base),
        )

    def _review(self, edited: Composition, base: Version) -> Review:
        merged = merged_if_possible(edited, base, self.tenant.live)
        return Review.of(self.tenant, merged, self._actor)

    def submit(self) -> HttpResponse:
        request, tenant, actor = self.request, self.tenant, self._actor
        actor.require(tenant, EDIT)
        action = request.POST.get("action")
        if action == "discard":
            self._drafts.delete()
            messages.success(request, "Your draft was discarded.")
            return redirect(self.page, tenant.slug)
        base, form = self._posted_base(), self.form.posted(request.POST)
        shown, draft = self._shown(base), draft_of(tenant, self._user, base)
        try:
            edited, onto = form.applied_to(shown), base
            if (now := (draft or base).composition) == shown and (not draft or draft.base == base):
                version = self._save(edited, base, wants_live=action == "publish")
            else:  # Another tab has changed the draft, and this page has shown none of that.
                now, onto = (now, draft.base) if draft else (tenant.live.composition, tenant.live)
                edited, clashes = combine(shown, edited, now)
                if clashes:
                    raise ConflictError(*clashes)
                version = self._save(edited, onto, wants_live=False)
        except ConflictError as error:
            return self._show_conflict(error, edited, onto)
        except CompositionError as error:
            return self._render(form, base, problems=error.problems, status=422)
        except PermissionDenied as error:
            return self._render(form, base, problems=[str(error)], status=403)
        if version is None and action == "publish":
            messages.warning(request, "This is not live yet. Read the review, then publish again.")
            return redirect(self.page, tenant.slug)
        if version is None:
            messages.success(request, "Your draft is saved. Nothing changes until you publish it.")
            return redirect(self.page, tenant.slug)
        messages.success(request, f"Version {version.number} is live.")
        refresh_evidence(get_tenant(tenant.slug))
        return redirect(self.page_after_publishing, tenant.slug)

    def _save(self, edited: Composition, base: Version, *, wants_live: bool) -> Version | None:
        form, actor = self.request.POST, self._actor
        if wants_live and (clashes := rebase(edited, base, self.tenant.live)[1]):
            raise ConflictError(*clashes)
        is_going_live = wants_live and self._review(edited, base).is_passed_by(form)
        with transaction.atomic():
            draft = save_draft(self.tenant, self._user, actor, edited, base)
            return publish_draft(draft, actor, reason_in(form)) if is_going_live else None

    def _show_conflict(
        self, error: ConflictError, edited: Composition, base: Version
    ) -> HttpResponse:
        """The form now starts from the live version, so publishing again is a knowing choice."""
        live = self.tenant.live
        try:
            merged, clashes = rebase(edited, base, live)
            # The draft may hold edits from other pages, which this form does not carry.
            draft = save_draft(self.tenant, self._user, self._actor, merged, live)
        except (CompositionError, PermissionDenied) as further:
            problems = [*error.problems, str(further)]
            return self._render(self.form.of(edited), base, problems=problems, status=409)
        news = f"Version {live.number} by {live.author} is live. " * (live != base)
        problems = [*dict.fromkeys([*error.problems, *clashes])]
        problems += [f"{news}Your edit is below. Publish again to let it win."]
        return self._render(
            self.form.of(merged), live, 409, problems=problems, shown=_packed(draft)
        )

    def _shown(self, base: Version) -> Composition:
        if not (packed := self.request.POST.get("shown")):
            return base.composition
        try:
            return Composition.parse(signing.loads(packed, salt=__name__))
        except signing.BadSignature:
            raise BadRequest("The form is damaged. Reload the page.") from None

    def _posted_base(self) -> Version:
        try:
            return self.tenant.versions.get(number=int(self.request.POST["base"]))
        except (KeyError, ValueError, Version.DoesNotExist):
            raise BadRequest("The form names no version of this tenant.") from None

    def _render(self, form: Form, base: Version, status: int = 200, **more: object) -> HttpResponse:
        tenant = self.tenant
        more.setdefault("shown", self.request.POST.get("shown", ""))
        others = tenant.drafts.exclude(owner=self._user).values_list("owner__username", flat=True)
        context = {"base": base, "other_editors": others} | form.context(tenant, self._actor) | more
        return render_page(self.request, self.page, tenant, status=status, **context)
