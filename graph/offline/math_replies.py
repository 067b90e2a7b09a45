"""How the offline Math Tutor words what its tools return."""

from typing import Any

from graph.agents.maths import explain_topic, find_task
from graph.agents.planning import FULL_SET
from graph.offline.turn import ToolResult, Turn

SHOW_ME = r"\b(show|steps?|solution|solve it|(the|full) answer|give up|just tell me)\b"
_Value = dict[str, Any]


def reply(turn: Turn, result: ToolResult) -> str:
    value = result.value
    match result.call.name:
        case "next_problem":
            return _paragraphs(_why(turn, value), _problem(value))
        case "start_check":
            return _paragraphs(f"Good to hear! Show me with three problems on {value['skill']}.", _problem(value))
        case "show_progress":
            return _progress(turn, value)
        case "check_answer":
            return _paragraphs(_checked(turn, value), _not_saved(turn, value), _onward(value))
    if "working" in value:
        return str(value["working"])
    if "steps" not in value:
        if not find_task(turn.text) and _just_hinted(turn, value["hint"]):
            return 'That was my last hint for this one. Have another go, or say "show me" and I\'ll work it through.'
        lead = value["problem"] if find_task(turn.text) else "Try it with a hint first." if turn.says(SHOW_ME) else ""
        return f'{lead}\nHint: {value["hint"]}\nTell me what you get, or say "show me".'.strip()
    if not find_task(turn.text) and (topic := explain_topic(turn.text)):
        parts = [topic.explanation, f"An example: {_worked(turn, value)}"]
        onward = _onward(value) or f"Want to practise {topic.name}?"
        return _paragraphs(*(reversed(parts) if turn.wants("examples") else parts), onward)
    return _paragraphs(_worked(turn, value), _onward(value))


def _just_hinted(turn: Turn, hint: str) -> bool:
    return f"Hint: {hint}" in turn.last_reply or "my last hint" in turn.last_reply


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _problem(value: _Value) -> str:
    return f"Problem {value['number']} of {value['of']}: {value['problem']}"


def _why(turn: Turn, value: _Value) -> str:
    if value["number"] > 1:
        return ""
    lines = []
    if note := turn.note(value.get("chosen_for_memory", "")):
        lines.append(f'I\'m going by this in your record: "{note.content}".')
    if "leads_to" in value:
        lines.append(f"We'll start with {value['skill']}, because you need that for {value['leads_to']}.")
    else:
        lines.append(f"Let's practise {value['skill']}.")
    if value["of"] < FULL_SET and not turn.said_before("Time is short"):
        lines.append(f"Time is short, so just {value['of']} problems.")
    if not turn.said_before("Problem 1 of"):
        lines.append('Say "hint" or "skip" whenever you like.')
    return " ".join(lines)


def _onward(value: _Value) -> str:
    if "back_to" in value:
        return f"Now back to where we were. {_problem(value['back_to'])}"
    if "next" in value:
        return _problem(value["next"])
    return (
        'That\'s the set done. Want to practise some more? Or ask "how am I doing?"' if "set_finished" in value else ""
    )


def _worked(turn: Turn, solution: _Value) -> str:
    short = turn.wants_it_brief and not turn.says(SHOW_ME)
    steps = [solution["hint"]] if short else [f"{n}. {step}" for n, step in enumerate(solution["steps"], 1)]
    picture = [f"```\n{solution['sketch']}\n```"] if solution["sketch"] and turn.wants("pictures") else []
    return "\n".join([solution["problem"], *picture, *steps, f"Answer: {solution['answer']}"])


def _checked(turn: Turn, verdict: _Value) -> str:
    explanation = str(verdict["explanation"])
    if verdict["correct"]:
        return explanation
    if verdict.get("unfinished"):
        return explanation if "Keep going" in explanation or "Try" in explanation else f"{explanation} Have another go."
    unwanted = turn.wants("short") and not turn.wants("hints")
    repeated = verdict["hint"] in explanation or any(
        verdict["hint"] in said for said in turn.replies[:2] if "Hint:" in said
    )
    hint = [] if unwanted or repeated else [f"Hint: {verdict['hint']}"]
    return "\n".join([f"Not quite. {explanation}", *hint, 'Try again, or say "show me".'])


def _not_saved(turn: Turn, verdict: _Value) -> str:
    failed = verdict.get("recorded") is False and turn.has_memory
    return "(I couldn't add that answer to your record.)" if failed else ""


def _progress(turn: Turn, value: _Value) -> str:
    if not turn.has_memory:
        return "I can't use your record just now, so I can't say."
    notes = [note for note in map(turn.note, value["found"]) if note]
    if not notes:
        return "Not enough evidence yet: I need a few checked answers on a skill before I can say. Want to practise?"
    more = len(notes) < len(value["found"])
    rest = "These are the latest; there are more." if more else "For other skills there is not enough evidence yet."
    return "\n".join(["From your checked answers:", *(f"- {n.content}" for n in notes), f"{rest} Want to practise?"])
