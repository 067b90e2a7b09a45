from langchain_core.messages import AIMessage, HumanMessage

from learner_memory.providers import Capability
from learner_memory.scopes import Scope

AGENT = Scope(agent_id="tutor", allowed_subjects=["math"], can_write=True)


class Recorder:
    """A provider that notes each call. `before[hook]` runs first, and may raise or block."""

    def __init__(self, name="notes", answer="Enjoys puzzles", **before):
        self.name, self.answer, self.before, self.calls = name, answer, before, []

    def _note(self, hook, *arguments):
        self.before.get(hook, bool)()
        self.calls.append((hook, *arguments))

    def got(self, hook):
        return [arguments for name, *arguments in self.calls if name == hook]

    def is_available(self):
        return True

    def initialize(self):
        self._note("initialize")

    def shutdown(self):
        self._note("shutdown")

    def capabilities(self):
        return set(Capability)

    def enrich_turn(self, session, query):
        self._note("enrich_turn", session, query)
        return self.answer

    def on_memory_write(self, session, write):
        self._note("on_memory_write", session, write)

    def on_turn_complete(self, session, messages):
        self._note("on_turn_complete", session, messages)

    def on_compress(self, session, messages):
        self._note("on_compress", session, messages)


def allow(service, name, learner="sam", **changes):
    terms = {"allowed_subjects": ["*"], "episodes_of": ["tutor"], **changes}
    return service.grants.issue(learner, Scope(agent_id=f"provider:{name}", **terms))


def say(registry, text, learner="sam"):
    """One turn of an agent that is not a graph."""
    turn = [HumanMessage(text, id=text[:100]), AIMessage("Noted.", id=f"re {text[:100]}")]
    registry.on_turn_complete(learner, turn, session_id="s1")
    assert registry.flush(60)
    return turn
