"""Exports, and importing them again."""

import csv
import io
import json
from pathlib import Path

import jsonschema
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from learner_memory._exchange.writers.plain_json import json_schema
from learner_memory.errors import InvalidInput, NotFound, PortableMemoryError
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService

FORMATS = ["clr", "caliper", "json"]
SCHEMA = Path(__file__).parents[3] / "docs" / "record.schema.json"

texts = st.sampled_from(["我想先看例题 🎉", 'Writes \\frac{1}{2} as "½"\n\ton two lines']) | st.text(
    min_size=1, max_size=30
)
said = st.sampled_from(
    [
        *("I live in Leeds", "I moved to York", "My name is Ana", "My name is Bea", "I like chess", "I hate chess"),
        *("I really enjoy chess", "I have dyslexia", "my quiz is tomorrow", "I have a dog named Max"),
    ]
)
pick = st.integers(0, 20)
steps = st.one_of(
    st.tuples(st.just("say"), said),
    st.tuples(
        st.just("add"),
        texts,
        st.sampled_from(["fact", "mastery", "goal"]),
        st.sampled_from(["user_declared", "assessed", "model_inferred"]),
        st.floats(0, 1),
    ),
    st.tuples(st.just("correct"), pick, texts),
    st.tuples(st.sampled_from(["restore", "reject", "confirm"]), pick),
)


def play(service, script):
    owner = service.grants.owner("alice")
    service.add_memory("Likes diagrams", "preference", purposes=["tutoring"], metadata={"n": [1.5]}, grant=owner)
    for kind, *arguments in script:
        memories = service.get_profile(grant=owner).memories
        target = memories[arguments[0] % len(memories)].memory_id if isinstance(arguments[0], int) else None
        try:
            if kind == "say":
                service.observe(arguments[0], grant=owner)
            elif kind == "add":
                service.add_memory(arguments[0], arguments[1], "math", *arguments[2:], grant=owner)
            elif kind == "correct":
                service.correct_memory(target, arguments[1], "Because I say so", grant=owner)
            elif kind == "restore":
                service.restore_version(target, 1, grant=owner)
            else:
                getattr(service, f"{kind}_memory")(target, grant=owner)
        except PortableMemoryError:
            continue  # a refused step is part of life


def histories(service, learner="alice", without=()):
    owner = service.grants.owner(learner)
    return {
        item.memory_id: [
            v.model_dump(exclude=set(without)) for v in service.get_version_history(item.memory_id, grant=owner)
        ]
        for item in service.get_profile(grant=owner).memories
    }


def contents(service, learner="alice"):
    return {item.content: item.status for item in service.get_profile(grant=service.grants.owner(learner)).memories}


@pytest.mark.parametrize("format_name", FORMATS)
@settings(max_examples=20)
@given(script=st.lists(steps, min_size=3, max_size=14))
def test_a_record_comes_back_whole_and_a_second_import_changes_nothing(format_name, script):
    source, target = PortableMemoryService(), PortableMemoryService()
    play(source, script)
    text, before = source.export(format_name, grant=source.grants.owner("alice")), histories(source)
    assert target.import_file(text, grant=target.grants.owner("alice")).added == len(before)
    trust = ("verification", "issuer")
    assert histories(target, without=trust) == histories(source, without=trust)
    for service in (target, source):
        unchanged = histories(service)
        report = service.import_file(text, grant=service.grants.owner("alice"))
        assert (report.added, report.merged, histories(service)) == (0, 0, unchanged)


@pytest.fixture
def other(clock):
    return PortableMemoryService(clock=clock)


def carry(source, target, format_name="clr", learner="alice", **options):
    text = source.export(format_name, grant=source.grants.owner("alice"))
    return target.import_file(text, grant=target.grants.owner(learner), **options)


def test_a_history_longer_than_one_commit(service, owner, other):
    item = service.add_memory("Draft 0", "fact", grant=owner)
    for n in range(1, 130):
        service.correct_memory(item.memory_id, f"Draft {n}", "Again", grant=owner)
    carry(service, other, "json")
    assert [v.content for v in other.get_version_history(item.memory_id)] == [f"Draft {n}" for n in range(130)]


def test_into_a_record_that_has_moved_on(service, owner, other):
    there = other.grants.owner("alice")
    other.observe("I like swimming. I am 13 years old.", grant=there)
    service.observe("I live in Leeds. My name is Ana. I enjoy swimming. I am 14 years old. I like chess.", grant=owner)
    other.observe("I live in York. My name is Bea.", grant=there)
    other.reject_memory(other.observe("I love chess", grant=there)[0].memory_id, grant=there)
    before = histories(other)
    preview = carry(service, other, dry_run=True)
    assert histories(other) == before
    report = carry(service, other)
    assert (report.added, report.merged, report.skipped, report.reasons) == (3, 1, 1, preview.reasons)
    assert contents(other) == {
        "Likes swimming": "active",
        "Is 13 years old": "superseded",
        "Is 14 years old": "active",
        "Lives in York": "active",
        "Lives in Leeds": "superseded",
        "Name is Bea": "active",
        "Name is Ana": "disputed",
        "Likes chess": "rejected",
    }


@pytest.mark.parametrize("format_name", FORMATS)
def test_an_old_export_brings_back_neither_a_rejection_nor_an_old_wording(service, owner, math, format_name):
    guess = service.add_memory("Rushes through problems", "mastery", "math", grant=math)
    fact = service.add_memory("Has a cat", "fact", grant=math)
    old = service.export(format_name, grant=owner)
    service.reject_memory(guess.memory_id, grant=owner)
    service.correct_memory(fact.memory_id, "Has a rat", "Typo", grant=owner)
    assert service.import_file(old, grant=owner).skipped == 2
    assert contents(service) == {"Rushes through problems": "rejected", "Has a rat": "active"}


def test_a_rejection_travels(service, owner, math, other):
    guess = service.add_memory("Rushes through problems", "mastery", "math", grant=math)
    service.reject_memory(guess.memory_id, grant=owner)
    carry(service, other)
    tutor = other.grants.default("alice", math.scope)
    with pytest.raises(PortableMemoryError, match="rejected or erased"):
        other.add_memory("Rushes through problems", "mastery", "math", grant=tutor)


def test_a_later_export_continues_the_history(service, owner, other):
    item = service.add_memory("Wants a B", "goal", source_type="user_declared", grant=owner)
    carry(service, other)
    service.correct_memory(item.memory_id, "Wants an A", "Aim higher", grant=owner)
    assert carry(service, other).merged == 1
    assert [v.content for v in other.get_version_history(item.memory_id)] == ["Wants a B", "Wants an A"]


def test_importing_for_another_learner_leaves_the_first_alone(service, owner):
    service.observe("I live in Leeds", grant=owner)
    service.observe("I moved to York", grant=owner)
    before = histories(service)
    carry(service, service, learner="bob")
    old, new = sorted(service.get_profile(grant=service.grants.owner("bob")).memories, key=lambda i: i.created_at)
    assert (new.supersedes, histories(service)) == (old.memory_id, before)
    assert new.memory_id not in before


def test_an_interrupted_import_can_be_run_again(service, owner, other):
    for n in range(80):
        service.add_memory(f"Note {n}", "fact", grant=owner)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        carry(service, other, "json", progress=interrupt)
    assert 0 < (part := len(contents(other))) < 80
    assert carry(service, other, "json").added == 80 - part
    assert contents(other) == contents(service)


def test_an_assessment_counts_only_from_a_trusted_signer(service, owner, other):
    service.add_memory("Solves equations", "mastery", "math", "assessed", grant=owner)
    trusting = PortableMemoryService(trusted_issuers=[service.issuer_id])

    def seen_without_guesses(target):
        scope = Scope(agent_id="college", allowed_subjects=["*"], include_inferred=False)
        return [item.verification for item in target.search_memories(grant=target.grants.issue("alice", scope))]

    check = carry(service, other).file
    assert (check.status, check.signers, check.trusted) == ("valid", [service.issuer_id], False)
    assert seen_without_guesses(other) == []
    assert carry(service, trusting, "caliper").file.status == "unsigned"
    assert seen_without_guesses(trusting) == []
    assert carry(service, trusting).file.trusted
    assert seen_without_guesses(trusting) == ["trusted"]
    # Passing through a trusted installation does not make it any better.
    second_hand = PortableMemoryService(trusted_issuers=[other.issuer_id])
    carry(other, second_hand)
    assert seen_without_guesses(second_hand) == []


def test_a_failed_proof_is_refused_and_stores_nothing(service, owner, other):
    service.add_memory("Scored 40", "mastery", "math", "assessed", grant=owner)
    forged = service.export("clr", grant=owner).replace("Scored 40", "Scored 99")
    assert other.verify_file(forged).status == "failed"
    with pytest.raises(InvalidInput, match="proof failed"):
        other.import_clr(json.loads(forged), grant=other.grants.owner("alice"))
    assert contents(other) == {}


def test_the_signing_key_is_kept():
    with PortableMemoryService.from_env() as first, PortableMemoryService.from_env() as second:
        assert first.issuer_id == second.issuer_id != PortableMemoryService().issuer_id


@pytest.mark.parametrize("format_name", [*FORMATS, "csv", "turtle"])
@pytest.mark.parametrize(
    ("purpose", "left_out"),
    [("everything", []), ("transfer", ["dyslexia"]), ("college_application", ["dyslexia", "Leeds"])],
)
def test_ready_made_purposes(service, owner, format_name, purpose, left_out):
    with pytest.raises(NotFound, match="nothing to export"):
        service.export(format_name, grant=owner, purpose=purpose)
    service.add_memory("Lives in Leeds", "fact", grant=owner)
    service.observe("I like chess and I have dyslexia", grant=owner)
    left_out = {*left_out, "dyslexia"} if format_name == "turtle" else set(left_out)  # it draws only what is active
    text = service.export(format_name, grant=owner, purpose=purpose)
    assert {word for word in ("chess", "Leeds", "dyslexia") if word not in text} == left_out
    with pytest.raises(InvalidInput, match="not known"):
        service.export(format_name, grant=owner, purpose="colege")


def test_a_spreadsheet_runs_no_formula(service, owner):
    for content in ("=1+1", "@SUM(A1)", "-2+3", "Likes;=cmd|calc", 'Zoë, "quoted"\n+1'):
        service.add_memory(content, "fact", grant=owner)
    rows = csv.DictReader(io.StringIO(service.export("csv", grant=owner).removeprefix("\ufeff")))
    assert [row["content"] for row in rows] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-2+3",
        "Likes;'=cmd|calc",
        'Zoë, "quoted"\n\'+1',
    ]


def test_turtle_parses_and_text_stays_text(service, owner):
    service.observe("I have a dog named Max and I live in Leeds", grant=owner)
    odd = 'a" . <x> <y> "\\z'
    service.add_memory("Odd", "fact", property="own:thing", value=odd, grant=owner)
    graph = rdflib.Graph().parse(data=service.export("turtle", grant=owner), format="turtle")
    pets = graph.query("SELECT ?n { ?l <urn:portable-learner-memory:v1:has_pet>/<https://schema.org/name> ?n }")
    assert [str(row.n) for row in pets] == ["Max"]
    assert rdflib.Literal(odd) in set(graph.objects())


def test_the_published_schema_is_current_and_fits_our_own_files(service, owner):
    schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
    assert schema == json_schema(), "run: make schema"
    play(service, [("say", "my quiz is tomorrow"), ("correct", 0, "Other")])
    jsonschema.validate(json.loads(service.export("json", grant=owner)), schema)
