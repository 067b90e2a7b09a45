"""An outside agent gets consent and loses it, and the record moves to a second installation."""

import asyncio
import os
import secrets
import sys
from typing import TYPE_CHECKING, Any

from api.cli.common import run
from api.cli.display import memory_table, table
from api.cli.server import require_server_extra
from demos.stage import Stage
from graph.agents.math_tutor import MATH_TUTOR
from graph.agents.writing_coach import WRITING_COACH
from learner_memory import PortableMemoryService

if TYPE_CHECKING:
    import httpx

_ASKED = (
    "subject:math subject:writing category:goal category:preference category:mastery category:fact "
    "general guesses write"
)
_TICKED: dict[str, Any] = {
    "subject": "math",
    "kind": ["goal", "preference", "mastery"],
    "may": ["general", "guesses", "write"],
}


def main() -> None:
    require_server_extra()
    os.environ.pop("MEMORY_PROVIDERS", None)  # a made-up learner must not reach a real outside store
    import httpx

    from api.http.settings import ServerSettings
    from api.main import create_app
    from demos.browsing import serving, submit

    stage = Stage("One record, any tutor")
    app = create_app(stage.service, ServerSettings.from_env({}))
    with serving(app) as server, httpx.Client(base_url=server, trust_env=False, timeout=60) as browser:
        submit(browser, "/app/register", username="alice", password=secrets.token_urlsafe())
        stage.scene("Alice's record")
        stage.talk(MATH_TUTOR, "alice", ["I live in Leeds. I like diagrams. I struggle with fractions."], shown=False)
        stage.talk(WRITING_COACH, "alice", ["I want to get better at essays"], shown=False)
        stage.out.print(memory_table(stage.service.search_memories(grant=stage.service.grants.owner("alice"))))
        asyncio.run(_outside_agent(stage, browser, server))
        file = submit(browser, "/app/export", "/app/export?purpose=transfer&format=clr").raise_for_status().content

    stage.scene("Alice takes her record to another school")
    with PortableMemoryService(embedder=None, trusted_issuers=[stage.service.issuer_id]) as second:
        report = second.import_file(file, grant=second.grants.owner("a.jones"))
        stage.out.print(f"A {report.file.format} file, with a {report.file.status} signature: {report.added} added.")
        stage.service = second
        stage.talk(MATH_TUTOR, "a.jones", ["What do you know about me?"])


async def _outside_agent(stage: Stage, browser: "httpx.Client", server: str) -> None:
    from demos.browsing import submit
    from demos.outside_agent import NoConsent, connect

    answers = iter(["allow", "deny"])

    async def ask_alice(address: str) -> str:
        if (answer := next(answers)) == "allow":
            stage.out.print(f"It asks for: {_ASKED}\nOn the consent page, Alice unticks writing and facts.")
        else:
            stage.out.print("Its next call is refused. It asks again, and Alice says no.")
        return submit(browser, address, answer=answer, **_TICKED).headers["location"]

    stage.scene("Quiz Pal, an outside agent on the official MCP client, asks for consent")
    try:
        async with connect(server, "Quiz Pal", _ASKED, "http://127.0.0.1/callback", ask_alice) as agent:

            async def show_what_it_reads() -> None:
                found = (await agent.call_tool("search_memory", {})).structured_content["memories"]
                stage.out.print(table(("Quiz Pal reads", "Source"), ((m["content"], m["source"]) for m in found)))

            await show_what_it_reads()
            stage.scene("It remembers something, which is labelled as its report")
            said = {"content": "Wants to learn algebra", "learner_quote": "I want to learn algebra"}
            await agent.call_tool("remember", {**said, "category": "goal", "subject": "algebra"})
            await show_what_it_reads()
            stage.scene("Alice stops sharing in mid-conversation")
            submit(browser, "/app/sharing", "/app/sharing/revoke", id=stage.service.grants.list("alice")[-1].grant_id)
            await show_what_it_reads()
    except* NoConsent:
        stage.out.print("Quiz Pal is cut off.")


if __name__ == "__main__":
    sys.exit(run(main))
