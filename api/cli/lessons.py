"""`learner-memory lessons`."""

from argparse import Namespace

from api.cli.display import console, local_time, print_json, table
from api.cli.grants import viewpoint
from learner_memory._recall.episodes.schema import Episode
from learner_memory.errors import NotFound
from learner_memory.service import PortableMemoryService

_ALL_TIME = "36500d"
_MOST = 1_000


def lessons(service: PortableMemoryService, arguments: Namespace) -> None:
    grant = viewpoint(service, arguments)
    if arguments.search:
        found = service.episodes.retrieve_semantic(arguments.search, grant=grant)
    else:
        found = service.episodes.retrieve_temporal(_ALL_TIME, grant=grant, limit=_MOST)
    if arguments.episode:
        named = [episode.episode_id for episode in found if episode.episode_id.startswith(arguments.episode)]
        if len(named) != 1:
            raise NotFound("That id does not name one lesson. List the lessons to see their ids.")
        found = [service.episodes.retrieve_sequential(named[0], grant=grant)]
    if arguments.json:
        print_json(found)
    elif arguments.episode:
        _show(found[0])
    else:
        rows = [(e.episode_id[:8], local_time(e.ended_at), e.agent_id, e.title, e.summary) for e in found]
        console().print(table(("Id", "When", "Tutor", "Title", "Summary"), rows) if rows else "No lesson matches.")


def _show(episode: Episode) -> None:
    print(f"{episode.title}\n{episode.summary}")
    for turn in episode.turns:
        print(f"\n{local_time(turn.at)} {turn.speaker}{' (only you see this)' * turn.private}: {turn.text}")
