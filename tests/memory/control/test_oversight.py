import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from learner_memory._base.validation import utc_now
from learner_memory.errors import AccessDenied, InvalidInput, NotFound
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService
from learner_memory.store import ScopedStore


@pytest.fixture
def ratios(service, math):
    return service.add_memory("Needs help with ratios", "mastery", "math", grant=math)


def test_the_preview_is_what_the_agent_gets(service, owner, math, writing, ratios):
    service.observe("I prefer short hints. I live in Leeds.", grant=owner)
    service.settings.update("alice", facts_enabled=False)
    for grant, withheld in ((math, 1), (writing, 2)):
        preview = service.oversight.preview(grant=owner, grant_id=grant.grant_id, query="ratios")
        assert preview.memories == service.get_profile(grant=grant).memories
        assert preview.prompt_block == ScopedStore(service, grant).recall("ratios")
        assert ("ratios" in preview.prompt_block, preview.withheld) == (grant is math, withheld)


def test_a_proposed_scope_is_previewed_without_being_granted(service, owner, ratios):
    scope = Scope(agent_id="app", allowed_subjects=["math"])
    assert service.oversight.preview(grant=owner, scope=scope).memories == [ratios]
    assert service.oversight.preview(grant=owner, scope=scope.replace(include_inferred=False)).memories == []
    assert [grant.agent_id for grant in service.grants.list("alice")] == ["math_tutor"]


def test_a_preview_says_when_a_grant_has_ended_and_is_for_the_learner_only(service, owner, math, ratios):
    with pytest.raises(AccessDenied):
        service.oversight.preview(grant=math, scope=owner.scope.replace(agent_id="app"))
    with pytest.raises(NotFound):
        service.oversight.preview(grant=owner, grant_id="none")
    with pytest.raises(InvalidInput):
        service.oversight.preview(grant=owner)
    service.grants.revoke(math.grant_id)
    preview = service.oversight.preview(grant=owner, grant_id=math.grant_id)
    assert preview.memories == []
    assert "revoked" in preview.problem


def test_recipients_are_those_who_got_something(service, owner, writing, issue, ratios):
    service.search_memories(grant=writing)
    service.export("json", grant=issue("school"))
    service.search_memories(grant=owner)
    found = [(r.agent_id, r.memory_ids, r.exports) for r in service.oversight.recipients(grant=owner)]
    assert found == [("school", [ratios.memory_id], 1), ("math_tutor", [ratios.memory_id], 0)]


def test_metrics_count_what_happened(service, owner, math, writing, ratios, clock):
    service.add_memory("Rushes through angles", "mastery", "math", grant=math)
    service.observe("My birthday is July 15th", grant=owner)
    service.observe("My birthday is July 20th", grant=owner)
    service.search_memories(grant=writing)
    for wording in ("Is fine with ratios", "Is good at ratios"):
        service.correct_memory(ratios.memory_id, wording, "No", grant=owner)
    with pytest.raises(NotFound):
        service.get_memory(ratios.memory_id, grant=writing)
    clock.skip(days=91)
    metrics = service.oversight.metrics()
    assert metrics == service.oversight.metrics(grant=owner)
    assert (metrics.withheld.count, metrics.withheld.of) == (2, 3)
    assert {name: rate.rate for name, rate in metrics.corrected_by_source.items()} == {
        "model_inferred": 0.5,
        "user_declared": 0,
    }
    assert (metrics.corrected_by_agent["math_tutor"].rate, metrics.guesses_surviving.rate) == (0.5, 0.5)
    assert (metrics.stale.rate, metrics.open_disputes, metrics.refusals) == (1, 1, {"not_found": 1})


def test_stats_count_only_what_the_grant_sees(service, owner, writing, ratios):
    service.observe("I live in Leeds", grant=owner)
    stats = service.oversight.stats(grant=writing)
    assert (stats.memories, stats.by_property, stats.entities, stats.relations) == (1, {"city": 1}, 2, 1)


def test_changes_follow_the_grant(service, owner, math, writing):
    cursors = {grant: service.oversight.changes(grant=grant).cursor for grant in (math, writing)}

    def news(grant):
        changes = service.oversight.changes(grant=grant, after=cursors[grant])
        cursors[grant] = changes.cursor
        return [item.memory_id for item in changes.memories], changes.removed_ids

    item = service.add_memory("Needs help with ratios", "mastery", "math", grant=math)
    assert (news(math), news(math), news(writing)) == (([item.memory_id], []), ([], []), ([], []))
    service.erase_memory(item.memory_id, grant=owner)
    assert (news(math), news(writing)) == (([], [item.memory_id]), ([], []))
    service.grants.revoke(math.grant_id)
    with pytest.raises(AccessDenied):
        news(math)


def test_earlier_recipients_are_told_and_nobody_else(service, owner, math, writing, ratios):
    heard = []
    service.notifications.subscribe(lambda notice: 1 / 0)
    stop = service.notifications.subscribe(lambda n: heard.append((n.event, n.agent_id, n.memory_ids)))
    service.search_memories(grant=writing)
    for _ in range(2):
        service.correct_memory(ratios.memory_id, "Is fine with ratios", "No", grant=owner)
    service.restrict_memory(ratios.memory_id, grant=owner)
    service.erase_memory(ratios.memory_id, grant=owner)
    service.grants.revoke(writing.grant_id)
    stop()
    service.grants.revoke(math.grant_id)
    about_it = [(event, "math_tutor", [ratios.memory_id]) for event in ("corrected", "withdrawn", "erased")]
    assert heard == [*about_it, ("revoked", "writing_coach", [])]


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.url = [], 503, f"http://127.0.0.1:{server.server_port}/hook"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_webhook_is_signed_and_retried_after_a_restart_even_for_an_erased_learner(receiver, clock):
    clock.now = utc_now()
    with PortableMemoryService.from_env(clock=clock) as service:
        webhook = service.notifications.register_webhook("app", receiver.url)
        service.grants.issue("alice", Scope(agent_id="app"))
        service.erase_learner("alice")
        assert [service.notifications.deliver() for _ in range(2)] == [0, 0]
        assert [(hook.waiting, hook.secret) for hook in service.notifications.webhooks()] == [(1, None)]
    receiver.status = 204
    clock.skip(minutes=2)
    with PortableMemoryService.from_env(clock=clock) as service:
        assert [service.notifications.deliver() for _ in range(2)] == [1, 0]
        service.notifications.remove_webhook(webhook.webhook_id)
        assert service.notifications.webhooks() == []
    first, second = (Webhook(webhook.secret).verify(*request) for request in receiver.requests)
    assert first == second == json.loads(receiver.requests[0][0])
    assert (first["event"], first["learner_id"]) == ("learner_erased", "alice")


@pytest.mark.parametrize("url", ["", "http://school.example/x", "https://a:b@school.example", "https://", "ftp://x", 7])
def test_a_webhook_needs_a_safe_address(url):
    with pytest.raises(InvalidInput, match="https"):
        PortableMemoryService().notifications.register_webhook("app", url)
