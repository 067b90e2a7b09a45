"""The Writing Coach's tools. Results are graph state, so they hold ids of memories and never their text."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any

from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import InjectedState

from graph.agents import writing
from graph.agents.circumstances import Circumstances, Known, learner_said, lesson_goes_on
from graph.agents.improvement import Claim, find_claim, store_claim
from graph.agents.writing.outlines import outline
from graph.agents.writing.patterns import HABITS
from memory.nodes import MemoryLayer
from memory.turn.transcript import canvas
from memory.turn.turn import notices
from memory.values import shorten
from memory.words import same_words

_State = Annotated[dict[str, Any], InjectedState]
_Result = tuple[dict[str, Any], dict[str, Any]]
_POINTS, _POINTS_IN_A_HURRY = 3, 2
_GOAL_AREAS = {
    "thesis": r"thesis|argument|persua|introduc",
    "structure": r"structur|paragraph|organi[sz]|conclusion|evidence",
    "sentences": r"sentence|run.on|comma",
    "mechanics": r"spell|grammar|punctuat|apostroph|capital",
}
_WRITTEN_WORK = r"essay|story|report|paper|draft|speech|writing|english|assignment"
_CHECK = "Write a new paragraph of three or four sentences, check it yourself, and send it to me."


def claims_progress(text: str) -> Claim | None:
    taught = "|".join([_WRITTEN_WORK, *_GOAL_AREAS.values()])
    return find_claim(text, lambda topic: re.search(taught, topic, re.IGNORECASE))


def writing_tools(layer: MemoryLayer) -> list[BaseTool]:
    @tool(response_format="content_and_artifact")
    def review_draft(state: _State, draft: str) -> _Result:
        """Find one strength and up to three points in the learner's draft, copied exactly. Keep their order, and say
        so when a point is a recurring one."""
        try:
            review = writing.review(draft, limit=len(HABITS))
        except writing.DraftError as error:
            return {"error": str(error)}, {}
        changed = _note_patterns(layer, state, review.points)
        learner = Circumstances.read(layer, state)
        remembered = {known.content: known for known in learner.known if known.memory_id}
        recurring = {p.pattern: k for p in review.points if (k := remembered.get(HABITS[p.pattern].wording))}
        focus, reason = _focus(learner, review.points)
        ranked = sorted(review.points, key=lambda point: (point.pattern not in recurring, point.area != focus))
        points = ranked[: _POINTS if learner.minutes is None else _POINTS_IN_A_HURRY]
        result: dict[str, Any] = asdict(review) | {
            "points": [asdict(point) for point in points],
            "more": len(ranked) > len(points),
        }
        used = [recurring[point.pattern] for point in points if point.pattern in recurring]
        for point, known in zip(result["points"], used, strict=False):  # recurring points lead
            point["recurring_memory"] = known.short_id
        if reason and reason.memory_id:
            result["ordered_for_memory"] = reason.short_id
            used.append(reason)
        notes = "\n".join(f"{point.excerpt}: {point.advice}" for point in points)
        title = f"a draft of {review.words} words"
        canvases = [canvas("marked_up_draft", title, notes, action) for action in ("submit", "present")]
        memory_ids = [known.memory_id for known in used]
        return result, {"topic": "writing", "canvases": canvases, "memory_ids": memory_ids, "changed": changed}

    @tool(response_format="content_and_artifact")
    def plan_outline(state: _State, topic: str = "", story: bool = False) -> _Result:
        """Questions for the learner to answer as their outline. Use it when they are starting out, or ask you to write
        the piece. Leave topic empty if they have none."""
        learner = Circumstances.read(layer, state)
        topic = shorten(" ".join(topic.split()), 80)
        suggested = "" if topic else next(iter(learner.interests), "")
        deadline = _deadline(learner)
        questions = outline(topic or suggested, story=story, short=bool(deadline) or learner.minutes is not None)
        title = f"an outline on {topic}" if topic else "an outline"
        result: dict[str, Any] = {"questions": questions, "suggested_topic": suggested}
        artifact: dict[str, Any] = {"topic": "writing", "canvases": [canvas("outline", title, "\n".join(questions))]}
        if deadline and deadline.memory_id:
            result["shortened_for_memory"] = deadline.short_id
            artifact["memory_ids"] = [deadline.memory_id]
        return result, artifact

    @tool(response_format="content_and_artifact")
    def show_patterns(state: _State) -> _Result:
        """The slips that recur in the learner's drafts. Read them in the learner_memory block of your instructions."""
        wordings = {habit.wording for habit in HABITS.values()}
        found = [known for known in Circumstances.read(layer, state).known if known.content in wordings]
        return {"found": [known.short_id for known in found]}, {"memory_ids": [known.memory_id for known in found]}

    @tool(response_format="content_and_artifact")
    def start_check(state: _State) -> _Result:
        """When the learner says that they are better now: notes their words and gives a short task that shows it."""
        if (claim := claims_progress(learner_said(state))) is None:
            return {"error": "The learner did not say that they are better now. Ask them for a draft."}, {}
        claim = claim._replace(topic=claim.topic or "writing")
        changed = store_claim(layer, state, Circumstances.read(layer, state), claim, "writing")
        return {"task": _CHECK}, {"topic": "writing", "changed": changed}

    return [review_draft, plan_outline, show_patterns, start_check]


def _note_patterns(layer: MemoryLayer, state: Mapping[str, Any], points: Sequence[writing.Point]) -> list[Any]:
    """Only in words that the learner has just sent, so a model's own prose is never held against them."""
    said, changed = same_words(learner_said(state)), []
    with lesson_goes_on():
        store = layer.store(state)
        for point in points:
            if (quoted := same_words(point.excerpt.rstrip("…"))) in said:
                habit = HABITS[point.pattern]
                # Named after the excerpt: a revision that still holds the same sentence is not a second sighting.
                sighting = hashlib.sha256(quoted.encode()).hexdigest()[:32]
                changed += notices(
                    store.service.mastery.note_pattern(
                        habit.wording,
                        subject=habit.subject,
                        example=point.excerpt,
                        occurrence_id=sighting,
                        grant=store.grant,
                    )
                )
    return changed


def _deadline(learner: Circumstances) -> Known | None:
    return next((goal for goal in learner.imminent if re.search(_WRITTEN_WORK, goal.content, re.IGNORECASE)), None)


def _focus(learner: Circumstances, points: Sequence[writing.Point]) -> tuple[str | None, Known | None]:
    """The area to raise first, and the memory behind that. Just before a deadline it is the quick fixes."""
    areas = {point.area for point in points}
    if (deadline := _deadline(learner)) and "mechanics" in areas:
        return "mechanics", deadline
    for goal in learner.goals:
        for area, words in _GOAL_AREAS.items():
            if area in areas and re.search(words, goal.content, re.IGNORECASE):
                return area, goal
    return None, None
