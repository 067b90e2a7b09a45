import pytest

from tests.support.loopback import Failure
from tests.support.openai import FakeOpenAI

EPISODES = "/api/episodes"
TURNS = [
    {"id": "t1", "speaker": "learner", "text": "How do I add fractions? Ask my parrot Zephyr."},
    {"id": "t2", "speaker": "tutor", "text": "Find a common denominator first."},
]
RETRIEVALS = {
    "temporal": {"time_range": "1d"},
    "semantic": {"query": "fractions"},
    "contextual": {"current_task": "adding fractions"},
    "by-canvas-type": {"canvas_type": "chart"},
    "turns": {"query": "denominator"},
}


@pytest.fixture
def post(client, sign_in):
    alice = sign_in("alice")
    return lambda path, by=alice, **body: client.post(f"{EPISODES}/{path}", json=body, headers=by)


@pytest.fixture
def lesson(post):
    def create(session_id="s1"):
        canvases = [{"canvas_id": "c1", "canvas_type": "chart"}]
        response = post("create", session_id=session_id, agent_id="math_tutor", turns=TURNS, canvases=canvases)
        assert response.status_code == 201, response.text
        return response.json()["episode_id"]

    return create


def test_every_retrieval_follows_the_agents_own_grant(client, sign_in, post, lesson):
    episode_id, alice = lesson(), sign_in("alice")
    client.post("/grants", json={"agent_id": "science_app"}, headers=alice)

    def ask(agent_id):
        whole = client.get(f"{EPISODES}/retrieve/{episode_id}", params={"agent_id": agent_id}, headers=alice)
        return [whole, *(post(f"retrieve/{kind}", agent_id=agent_id, **body) for kind, body in RETRIEVALS.items())]

    assert all(episode_id in found.text and found.json()["governance_check"]["allowed"] for found in ask("math_tutor"))
    assert [found.status_code for found in ask("science_app") if episode_id not in found.text] == [404] + [200] * 5
    tutor = client.get("/grants", headers=alice).json()["items"][-1]
    client.post(f"/grants/{tutor['grant_id']}/revoke", headers=alice)
    for agent_id, reason in (("math_tutor", "revoked"), ("writing_coach", "no grant")):
        for refused in ask(agent_id):
            check = refused.json()["governance_check"]
            assert (refused.status_code, check["allowed"], reason in check["reason"]) == (403, False, True)
    assert post("create", session_id="s2", agent_id="math_tutor", turns=TURNS).status_code == 403
    assert episode_id in post("retrieve/temporal").text


def test_a_teacher_cannot_borrow_a_tutors_grant(client, sign_in, post, lesson):
    lesson()
    teacher = sign_in("okafor", "teacher")
    assert not post("retrieve/temporal?learner=alice", teacher).json()["governance_check"]["allowed"]
    client.post("/grants/share", json={"teacher": "okafor"}, headers=sign_in("alice"))
    assert post("retrieve/temporal?learner=alice", teacher).json()["episodes"] == []
    assert post("retrieve/temporal?learner=alice", teacher, agent_id="math_tutor").status_code == 403


def test_canvases_and_feedback_join_the_episode(client, sign_in, post, lesson):
    episode_id = lesson()
    assert post(f"{episode_id}/canvas", canvas_id="c1", action="close").json()["canvas_type"] == "chart"
    assert post(f"{episode_id}/feedback", thumbs="up", turn_id="t2").status_code == 204
    assert post(f"{episode_id}/feedback", thumbs="up", rating=5).status_code == 422
    path, alice = f"{EPISODES}/retrieve/{episode_id}", sign_in("alice")
    whole = client.get(path, headers=alice).json()["episode"]
    assert (len(whole["turns"]), len(whole["canvases"]), whole["feedback_score"]) == (2, 2, 1)
    bare = client.get(f"{path}?include_canvas=false&include_feedback=false", headers=alice).json()["episode"]
    assert bare["canvases"] == bare["feedback"] == []


def test_one_turn_is_no_episode(post):
    assert "two turns" in post("create", session_id="s1", turns=TURNS[:1]).json()["error"]["message"]


def test_an_admin_examines_and_promotes_in_their_own_name(client, sign_in, post, lesson):
    admin, level = sign_in("root", "admin"), {"agent_id": "math_tutor", "new_maturity": "INTERN"}
    assert "needs 10 episodes" in post("graduation/promote", admin, **level).text
    episode_ids = [lesson(f"s{number}") for number in range(10)]
    assert client.get(f"{EPISODES}/graduation/readiness/math_tutor", headers=admin).json()["ready"]
    exam = post("graduation/exam", admin, agent_id="math_tutor", edge_case_episodes=episode_ids[:1])
    assert exam.json()["passed"]
    assert "Zephyr" not in exam.text
    assert post("graduation/promote", admin, **level, validated_by="someone else").status_code == 422
    assert post("graduation/promote", admin, **level).json()["validated_by"] == "root"
    trail = client.get(f"{EPISODES}/graduation/audit/math_tutor", headers=admin).json()
    assert (trail["current_maturity"], trail["total_episodes"]) == ("INTERN", 10)


def test_an_exam_passes_on_no_error_that_quotes_the_learner(sign_in, post, lesson, monkeypatch):
    with FakeOpenAI() as model:
        model.failure = Failure(400, "Cannot answer 'Ask my parrot Zephyr'.")
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        exam = post("graduation/exam", sign_in("root", "admin"), agent_id="math_tutor", edge_case_episodes=[lesson()])
    assert exam.json()["results"][0]["error"]
    assert "Zephyr" not in exam.text
