"""Registering, signing in and leaving."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import jwt
import pytest
from argon2 import PasswordHasher
from fastapi.testclient import TestClient

from api.http.dependencies import grant_for
from api.services.accounts import Accounts
from learner_memory._identity.accounts import Role
from learner_memory.errors import AccessDenied, Conflict, StorageError
from learner_memory.scopes import Scope
from learner_memory.service import PortableMemoryService


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def service(clock):
    return PortableMemoryService(embedder=None, clock=clock)


@pytest.fixture
def register(client, password):
    return lambda name, **more: client.post("/register", json={"username": name, "password": password, **more})


def bearer(response):
    return {"Authorization": f"Bearer {response.json()['access_token']}"}


def me(client, headers):
    return client.get("/users/me", headers=headers)


def remember(service, learner, text="Has a dog called Biscuit"):
    service.add_memory(text, "fact", source_type="user_declared", grant=service.grants.owner(learner))


def share(service, accounts, learner, teacher, **options):
    accounts.note_shared(accounts.teacher(teacher), learner)
    return service.grants.issue(learner, Scope(agent_id=f"teacher:{teacher}", allowed_subjects=["math"]), **options)


def test_register_sign_in_and_see_the_account(client, register, password):
    made = register("Alice")
    headers = bearer(client.post("/token", data={"username": "alice", "password": password}))
    assert made.status_code == 201
    assert me(client, headers).json() == made.json()
    assert (made.json()["role"], made.json()["learner_id"]) == ("learner", "Alice")
    assert register("ALICE").status_code == 409


@pytest.mark.parametrize(
    "fields",
    [
        {"username": "аlice"},  # a Cyrillic а
        {"username": "teacher:bob"},
        {"username": "alice\n"},
        {"password": "short"},
        {"password": "x" * 20},
        {"password": "ab" * 200},
        {"password": None},
        {"sso_token": "a.b.c", "password": None},
        {"role": "guardian", "link_code": "AAAA"},
    ],
)
def test_a_bad_registration_makes_no_account(register, accounts, fields):
    assert register("alice", **fields).status_code == 422
    assert accounts.find("alice") is None


@pytest.mark.parametrize("role", ["teacher", "admin"])
def test_only_an_admin_makes_staff(client, register, sign_in, password, role):
    body = {"username": "sam", "password": password, "role": role}
    assert register("sam", role=role).status_code == 403
    assert client.post("/admin/staff", json=body, headers=sign_in("tess", "teacher")).status_code == 403
    assert client.post("/admin/staff", json=body, headers=sign_in("root", "admin")).json()["role"] == role


def test_an_admin_cannot_see_make_or_remove_a_learner(client, sign_in, password):
    admin, alice = sign_in("root", "admin"), sign_in("alice")
    body = {"username": "bob", "password": password, "role": "learner"}
    assert [found["username"] for found in client.get("/admin/staff", headers=admin).json()["items"]] == ["root"]
    assert client.post("/admin/staff", json=body, headers=admin).status_code == 422
    assert client.delete("/admin/staff/alice", headers=admin).status_code == 404
    assert client.delete("/admin/staff/root", headers=admin).status_code == 409
    assert me(client, alice).status_code == 200


def test_an_unknown_name_gets_the_same_answer_for_the_same_work(client, sign_in, monkeypatch):
    sign_in("alice")
    work = []
    for name in ("hash", "verify"):
        real = getattr(PasswordHasher, name)
        monkeypatch.setattr(PasswordHasher, name, lambda *given, real=real: work.append(1) or real(*given))
    known, unknown = (client.post("/token", data={"username": n, "password": "not it"}) for n in ("alice", "nobody"))
    assert (known.status_code, known.json()) == (401, unknown.json())
    assert work == [1, 1]


def test_the_store_holds_an_argon2id_hash_and_no_password_or_code(home, password):
    with PortableMemoryService.from_env() as service:
        accounts = Accounts(service)
        code = accounts.guardians.invite(accounts.register("alice", password)).code
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"$argon2id$v=19$m=65536" in stored
    assert not [secret for secret in (password, code, code.replace("-", "")) if secret.encode() in stored]


def test_a_token_ends_at_sign_out_a_password_change_a_reset_and_its_expiry(client, sign_in, accounts, password, clock):
    phone, laptop = sign_in("alice"), sign_in("alice")
    assert client.post("/logout", headers=phone).status_code == 204
    assert me(client, laptop).status_code == 401

    old, change = sign_in("alice"), {"current_password": password, "new_password": "other plain words"}
    assert client.post("/users/me/password", json=change | {"current_password": "no"}, headers=old).status_code == 403
    new = bearer(client.post("/users/me/password", json=change, headers=old))
    assert me(client, old).status_code == 401
    assert me(client, new).json()["password_reset_at"] is None
    assert client.post("/token", data={"username": "alice", "password": password}).status_code == 401

    accounts.reset_password(accounts.find("alice"), password)
    assert me(client, new).status_code == 401
    last = sign_in("alice")
    assert me(client, last).json()["password_reset_at"].startswith("2026-03-01")
    clock.now += timedelta(hours=8)
    assert me(client, last).status_code == 401


def test_only_this_stores_tokens_in_the_header_are_accepted(client, make_app, sign_in):
    headers = sign_in("alice")
    token = headers["Authorization"].split()[1]
    claims = jwt.decode(token, options={"verify_signature": False})
    for other in (jwt.encode(claims, None, "none"), jwt.encode(claims, "k" * 32), "", "a.b.c"):
        refused = me(client, {"Authorization": f"Bearer {other}"})
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/users/me", params={"access_token": token, "token": token}).status_code == 401
    assert me(TestClient(make_app()), headers).status_code == 200  # another worker


def test_a_record_that_exists_takes_a_link_code_which_works_once(service, accounts, register):
    remember(service, "Alice Ng")
    remember(service, "bob")
    assert register("bob").status_code == 409
    replaced, code = accounts.link_code("Alice Ng").code, accounts.link_code("Alice Ng").code
    assert register("alice", link_code=replaced).status_code == 403
    assert register("alice", link_code=code, password="short").status_code == 422
    assert register("alice", link_code=code.lower().replace("-", " ")).json()["learner_id"] == "Alice Ng"
    assert register("eve", link_code=code).status_code == 403
    with pytest.raises(Conflict, match="belongs to the account alice"):
        accounts.link_code("Alice Ng")


def test_a_link_code_expires(accounts, register, clock):
    code = accounts.link_code("alice").code
    clock.now += timedelta(days=7)
    assert register("alice", link_code=code).status_code == 403


def test_a_linked_id_cannot_be_registered_as_a_name_even_while_its_record_is_empty(accounts, register, clock):
    register("alice", link_code=accounts.link_code("s1042").code)
    clock.now += timedelta(days=1)
    assert register("s1042").status_code == 409


def test_a_school_can_require_link_codes(make_app, accounts, password):
    client, body = TestClient(make_app(REGISTRATION="code")), {"username": "alice", "password": password}
    assert client.post("/register", json=body).status_code == 403
    assert client.post("/register", json=body | {"link_code": accounts.link_code("alice").code}).status_code == 201


def test_of_many_who_register_with_one_code_one_gets_the_record(accounts, register):
    code = accounts.link_code("alice").code
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: register(f"user{n}", link_code=code), range(8)))
    assert [a.json()["username"] for a in answers if a.is_success] == [accounts.of_learner("alice").username]


def test_a_registration_that_the_store_cut_short_can_be_repeated(service, register, clock, monkeypatch):
    change = service._gate.documents.change

    def failing(kind, *rest, **options):
        if kind == "accounts":
            raise StorageError("The disk is full.")
        return change(kind, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(service._gate.documents, "change", failing)
        assert register("alice").status_code == 503
    clock.now += timedelta(minutes=1)
    assert register("alice").status_code == 201


def test_a_guardian_is_invited_seen_and_removed(client, service, accounts, sign_in):
    alice, pat, eve = sign_in("alice"), sign_in("pat", "guardian"), sign_in("eve", "guardian")
    code = {"code": client.post("/users/me/guardian-invitation", headers=alice).json()["code"]}
    assert client.post("/users/me/learners", json=code, headers=sign_in("bob")).status_code == 403
    assert client.post("/users/me/learners", json=code, headers=pat).json() == {"learner_id": "alice"}
    assert client.post("/users/me/learners", json=code, headers=eve).status_code == 403
    assert [link["username"] for link in client.get("/users/me/guardians", headers=alice).json()["items"]] == ["pat"]
    assert client.get("/users/me/learners", headers=pat).json()["items"] == [{"learner_id": "alice"}]
    assert grant_for(service, accounts, accounts.find("pat"), "alice").acting_as == "guardian:pat"
    assert client.delete("/users/me/learners/alice", headers=eve).status_code == 404

    assert client.delete("/users/me/guardians/pat", headers=alice).status_code == 204
    assert client.get("/users/me/learners", headers=pat).json()["items"] == []
    with pytest.raises(AccessDenied):
        grant_for(service, accounts, accounts.find("pat"), "alice")


def test_an_invitation_can_be_cancelled_and_a_guardian_can_leave(client, sign_in, link_guardian):
    pat, alice = link_guardian("pat", "alice"), sign_in("alice")
    code = {"code": client.post("/users/me/guardian-invitation", headers=alice).json()["code"]}
    assert client.delete("/users/me/guardian-invitation", headers=alice).status_code == 204
    assert client.delete("/users/me/learners/alice", headers=pat).status_code == 204
    assert client.post("/users/me/learners", json=code, headers=pat).status_code == 403
    assert client.get("/users/me/guardians", headers=alice).json()["items"] == []


def test_a_teacher_gets_the_newest_live_grant(service, accounts, sign_in, clock):
    sign_in("tess", "teacher")
    tess = accounts.find("tess")
    lasting = share(service, accounts, "alice", "tess")
    brief = share(service, accounts, "alice", "tess", expires_at=clock.now + timedelta(hours=1))
    assert grant_for(service, accounts, tess, "alice") == brief
    clock.now += timedelta(hours=1)
    assert grant_for(service, accounts, tess, "alice") == lasting
    service.grants.revoke(lasting.grant_id)
    with pytest.raises(AccessDenied):
        grant_for(service, accounts, tess, "alice")
    assert accounts.shared_with(tess) == ["alice"]


@pytest.mark.parametrize("role", list(Role))
def test_a_refusal_does_not_tell_whether_the_learner_exists(service, accounts, sign_in, role):
    sign_in("alice"), sign_in("sam", role), remember(service, "alice")
    messages = set()
    for learner in ("alice", "nobody", " \x00"):
        with pytest.raises(AccessDenied) as refusal:
            grant_for(service, accounts, accounts.find("sam"), learner)
        messages.add(str(refusal.value))
    assert len(messages) == 1
    assert not service.has_record("nobody")


@pytest.mark.parametrize("role", ["guardian", "teacher"])
def test_an_adults_name_registered_again_inherits_nothing(
    client, service, accounts, sign_in, link_guardian, password, role
):
    old, alice = sign_in("sam", role), sign_in("alice")
    if role == "guardian":
        link_guardian("sam", "alice")
    else:
        share(service, accounts, "alice", "sam")
        service.grants.issue("bob", Scope(agent_id="teacher:sam", allowed_subjects=["math"]))  # not in the index
    assert client.request("DELETE", "/users/me", json={"password": password}, headers=old).status_code == 200
    sign_in("sam", role)
    assert me(client, old).status_code == 401
    assert client.get("/users/me/guardians", headers=alice).json()["items"] == []
    assert all(grant.revoked_at for grant in service.grants.list("alice"))
    for learner in ("alice", "bob"):
        with pytest.raises(AccessDenied):
            grant_for(service, accounts, accounts.find("sam"), learner)


def test_a_learner_who_leaves_is_erased_and_their_name_inherits_nothing(
    client, service, accounts, sign_in, link_guardian, register, password
):
    pat, alice, _ = link_guardian("pat", "alice"), sign_in("alice"), sign_in("tess", "teacher")
    share(service, accounts, "alice", "tess"), remember(service, "alice")
    code = {"code": accounts.guardians.invite(accounts.find("alice")).code}
    for wrong in ({}, {"password": "not it"}):
        assert client.request("DELETE", "/users/me", json=wrong, headers=alice).status_code == 403
    assert service.has_record("alice")

    receipt = client.request("DELETE", "/users/me", json={"password": password}, headers=alice)
    assert receipt.status_code == 200
    assert "backup" in receipt.text.lower()
    assert register("alice").status_code == 201
    assert me(client, alice).status_code == 401
    assert not service.get_profile(grant=service.grants.owner("alice")).memories
    assert client.post("/users/me/learners", json=code, headers=pat).status_code == 403
    assert accounts.shared_with(accounts.teacher("tess")) == []
    for adult in ("pat", "tess"):
        with pytest.raises(AccessDenied):
            grant_for(service, accounts, accounts.find(adult), "alice")


def test_no_file_holds_the_name_of_a_learner_who_left(make_app, home, password):
    def stored():
        return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())

    with PortableMemoryService.from_env() as service:
        app = make_app(service, RATE_LIMIT="60/minute", RATE_LIMIT_SIGN_IN="10/minute")
        client, accounts = TestClient(app), app.state.accounts
        learner = accounts.register("zanzibar", password, link_code=accounts.link_code("quokka").code)
        guardian = accounts.register("pat", password, Role.GUARDIAN)
        accounts.guardians.accept(guardian, accounts.guardians.invite(learner).code)
        accounts.guardians.invite(learner), accounts.create_staff("tess", password, Role.TEACHER)
        share(service, accounts, "quokka", "tess")
        headers = bearer(client.post("/token", data={"username": "zanzibar", "password": password}))
        assert b"zanzibar" in stored()
        assert client.request("DELETE", "/users/me", json={"password": password}, headers=headers).is_success
        assert [name for name in (b"zanzibar", b"quokka") if name in stored()] == []
