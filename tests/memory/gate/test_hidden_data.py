"""Two records differ only in what a grant cannot see. Everything that the grant gets must be the same."""

import json
import re
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from learner_memory.errors import PortableMemoryError
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService
from learner_memory.store import ScopedStore

NOW = datetime(2026, 3, 3, tzinfo=UTC)
ALICE = ("memories", "alice")
IDS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=\] )[0-9a-f]{8}|z[1-9A-HJ-NP-Za-km-z]{40,}")
SUBJECTS = {"general": "general", "math": "math", "algebra": "math", "writing": "writing"}
CATEGORIES = ["fact", "preference", "mastery"]

contents = st.sampled_from(
    [
        *("Likes chess", "Dislikes chess", "Likes chess and fractions", "Lives in Leeds", "Lives in York"),
        *("Name is Ana", "Name is Bea", "Struggles with fractions", "Is good at fractions"),
        *("Rushes chess games", "Never rushes chess games"),
    ]
)
memories = st.fixed_dictionaries(
    {
        "content": contents,
        "category": st.sampled_from(CATEGORIES),
        "subject": st.sampled_from(list(SUBJECTS)),
        "source_type": st.sampled_from(["user_declared", "assessed", "model_inferred"]),
        "purposes": st.sampled_from([(), (), ("tutoring",), ("research",)]),
    }
)
scopes = st.builds(
    Scope,
    agent_id=st.just("app"),
    allowed_subjects=st.lists(st.sampled_from(["math", "writing"]), unique=True),
    allowed_categories=st.lists(st.sampled_from(CATEGORIES), min_size=2, unique=True),
    include_inferred=st.booleans(),
    can_write=st.just(True),
)
messages = st.sampled_from(["I live in York", "I hate chess", "My name is Bea", "I struggle with fractions"])


def visible(scope, memory):
    return (
        SUBJECTS[memory["subject"]] in ("general", *scope.allowed_subjects)
        and memory["category"] in scope.allowed_categories
        and (scope.include_inferred or memory["source_type"] != "model_inferred")
        and memory["purposes"] != ("research",)
    )


def all_that_the_grant_gets(scope, stored, written, said):
    service = PortableMemoryService(clock=lambda: NOW)
    seeder = ScopedStore(service, service.grants.owner("alice"))
    for n, memory in enumerate(stored):
        seeder.put(ALICE, str(n), memory)
    grant = service.grants.issue("alice", scope)
    store = ScopedStore(service, grant)

    def attempt(action, *arguments, **options):
        try:
            return action(*arguments, **options)
        except PortableMemoryError as error:
            return repr(error)

    results = [attempt(service.add_memory, **memory, grant=grant) for memory in written]
    results += [service.observe(message, grant=grant, at=NOW) for message in said]
    profile = service.get_profile(grant=grant)
    results += [
        profile,
        [service.get_version_history(item.memory_id, grant=grant) for item in profile.memories],
        service.search_memories(grant=grant, limit=3),
        service.search_memories("chess fractions", grant=grant, limit=2),
        store.search(ALICE, query="likes chess", offset=1),
        store.list_namespaces(),
        store.recall("chess"),
        attempt(service.export_caliper, grant=grant),
        service.audit_log.query(grant=grant),
    ]
    numbers = {}
    return IDS.sub(lambda found: str(numbers.setdefault(found[0], len(numbers))), json.dumps(results, default=repr))


@given(
    scopes, st.lists(memories, min_size=4, max_size=14), st.lists(memories, max_size=4), st.lists(messages, max_size=3)
)
def test_hidden_items_never_change_what_a_grant_gets(scope, stored, written, said):
    shown = [memory for memory in stored if visible(scope, memory)]
    assert all_that_the_grant_gets(scope, stored, written, said) == all_that_the_grant_gets(scope, shown, written, said)
