"""Time to export and verify a signed record, against signing the same record with plain PyLD.

Our time is the whole of `export_clr`, reading the store included; PyLD's is signing alone. Compare CPU times on a
busy machine.
"""

import argparse
import hashlib
import json
import random
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pyld import jsonld

from learner_memory._exchange.proofs import ProofStatus, Signer, verify
from learner_memory._exchange.proofs.linked_data import load_context
from learner_memory._exchange.proofs.shape import without
from learner_memory._exchange.proofs.signing import proof_options
from learner_memory.service import PortableMemoryService

Document = dict[str, Any]


class Timed(NamedTuple):
    result: Any
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s ({self.cpu:5.2f} s CPU)"


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> Timed:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    return Timed(result, time.perf_counter() - wall, time.process_time() - cpu)


def export(size: int) -> Timed:
    chance = random.Random(size)
    with PortableMemoryService() as service:
        grant = service.grants.owner("learner")
        for number in range(size):
            words = " ".join("".join(chance.choices("bdfgklmnprstaeiou", k=8)) for _ in range(4))  # never merged
            service.add_memory(
                content=f"Löst $\\frac{{1}}{{2}}$ in {words}",
                category="mastery" if number % 2 else "goal",
                source_type="user_declared",
                grant=grant,
            )
        return timed(service.export_clr, grant=grant)


def cached_context(url: str, _options: object = None) -> Document:
    """The tag lets PyLD keep processed contexts, so the baseline is not slowed on purpose."""
    return load_context(url) | {"tag": "static"}


def pyld_sign(credential: Document, signer: Signer) -> Document:
    settings = {"algorithm": "URDNA2015", "format": "application/n-quads", "documentLoader": cached_context}
    unsigned, options = without(credential, "proof"), proof_options(credential, signer)
    parts = (options | {"@context": unsigned["@context"]}, unsigned)
    message = b"".join(hashlib.sha256(jsonld.normalize(part, settings).encode()).digest() for part in parts)
    return unsigned | {"proof": options | {"proofValue": signer.sign(message)}}


def pyld_sign_record(record: Document, signer: Signer) -> Document:
    subject = record["credentialSubject"]
    members = [pyld_sign(credential, signer) for credential in subject["verifiableCredential"]]
    return pyld_sign(record | {"credentialSubject": subject | {"verifiableCredential": members}}, signer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 1_000, 5_000], help="PyLD signs only the first")
    for position, size in enumerate(parser.parse_args().sizes):
        ours = export(size)
        checked = timed(verify, ours.result, datetime.now(UTC))
        statuses = [verdict.status for verdict in (checked.result, *checked.result.embedded)]
        if statuses != [ProofStatus.VALID] * (size + 1):
            sys.exit(f"Expected {size} valid credentials in a valid record. {checked.result.detail}")
        megabytes = len(json.dumps(ours.result, ensure_ascii=False).encode()) / 1e6
        print(f"{size:>5,} memories  export {ours}  verify {checked}  {megabytes:5.1f} MB")
        if position == 0:
            signer = Signer(bytes(32))
            pyld_sign(ours.result["credentialSubject"]["verifiableCredential"][0], signer)  # loads the contexts
            plain = timed(pyld_sign_record, ours.result, signer)
            share = f"{ours.wall / plain.wall:.0%} of that ({ours.cpu / plain.cpu:.0%} of its CPU)"
            print(f"{size:>5,} memories  PyLD   {plain}  ours takes {share}")


if __name__ == "__main__":
    main()
