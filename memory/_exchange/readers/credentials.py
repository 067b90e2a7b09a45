"""Walks CLR 2.0 and Open Badges 3.0 credentials, as JSON or JWTs, down to their achievements and memories."""

from base64 import urlsafe_b64decode
from datetime import datetime
from itertools import chain
from typing import Any
from urllib.parse import unquote

from ...errors import InvalidInput
from ..findings import Found, Reading, decode_version, from_versions
from ..vocabulary import NAMESPACE
from .achievements import achievement_statement
from .json_values import Node, id_of, keyword_of, listed, node_of, nodes, text_of, types_of
from .parsing import JWT, parse_object
from .people import People

_MAX_EMBEDDING = 8
_CREDENTIAL_TYPES = ("VerifiableCredential", "OpenBadgeCredential", "AchievementCredential", "ClrCredential")
_DAMAGED = "A credential is damaged: it is neither a JSON object nor a readable JWT."
_ONLY_DEFINED = "An achievement is only defined, and not awarded to anyone."


def is_credential_file(entry: object) -> bool:
    if isinstance(entry, str):
        return bool(JWT.fullmatch(entry.strip()))
    if not isinstance(entry, dict):
        return False
    known = (*_CREDENTIAL_TYPES, "VerifiablePresentation", "Achievement")
    claims = {"credentialSubject", "verifiableCredential", "vc", "vp"}
    return bool(claims & entry.keys()) or any(kind.endswith(known) for kind in types_of(entry))


def read_credentials(entries: list[Any], now: datetime) -> Reading:
    if len(entries) == 1 and _open(entries[0]) is None:
        raise InvalidInput("The file's JWT is damaged: its contents are not valid JSON. Download it again.")
    walk = _Walk(now)
    outermost: list[Any] = []
    for entry in chain.from_iterable(map(walk.unwrap, entries)):
        document = _open(entry)
        if document is None:
            walk.skipped.append(_DAMAGED)
        elif "Achievement" in types_of(document):
            walk.skipped.append(_ONLY_DEFINED)
        elif not is_credential_file(document):
            walk.skipped.append("An entry is not a credential.")
        else:
            walk.credential(document, (len(outermost),), "")
            outermost.append(entry.strip() if isinstance(entry, str) else entry)
    name = "CLR 2.0" if walk.is_record else "Open Badges 3.0"
    return walk.people.settle(Reading(name, walk.found, walk.skipped, credentials=outermost))


def _open(entry: object) -> Node | None:
    """The JSON of a credential or presentation, however it is wrapped."""
    if isinstance(entry, dict) and any(kind.startswith("EnvelopedVerifiable") for kind in types_of(entry)):
        entry = unquote(id_of(entry).partition(",")[2])
    if isinstance(entry, dict) and "proof" in entry:
        return entry  # its proof is for this object, not for token claims that someone put beside it
    if isinstance(entry, str):
        entry = _payload(entry.strip())
    if not isinstance(entry, dict):
        return None
    if isinstance(presentation := entry.get("vp"), dict):
        return presentation
    credential = dict(entry["vc"] if isinstance(entry.get("vc"), dict) else entry)
    # VC 1.1 moves these fields out to the token's claims.
    for field, claim in (("issuer", "iss"), ("issuanceDate", "nbf")):
        if claim in entry:
            credential.setdefault(field, entry[claim])
    if "sub" in entry and isinstance(subject := credential.get("credentialSubject"), dict):
        credential["credentialSubject"] = {"id": entry["sub"], **subject}
    return credential


def _payload(token: str) -> dict[str, Any] | None:
    if not JWT.fullmatch(token):
        return None
    try:
        return parse_object(urlsafe_b64decode(token.split(".")[1] + "=="))
    except ValueError:
        return None


def _is_ours(credential: Node, subject: Node) -> bool:
    """Even with its history gone: its competency may be a struggle, and must not be read as an award."""
    criteria = node_of(subject.get("achievement")).get("criteria")
    return (
        "history" in node_of(subject.get("memory"))
        or "LearnerMemoryCredential" in types_of(credential)
        or id_of(criteria).startswith(NAMESPACE)
        or any(key.startswith(NAMESPACE) for key in subject)
    )


class _Walk:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.found: list[Found] = []
        self.skipped: list[str] = []
        self.people = People()
        self.is_record = False
        self._awarded: set[str] = set()

    def unwrap(self, entry: object) -> list[Any]:
        """A presentation's proof is its holder's and vouches for nothing, so its credentials are the outermost."""
        document = _open(entry) or {}
        presents = "verifiableCredential" in document or "VerifiablePresentation" in types_of(document)
        if not presents or "credentialSubject" in document:
            return [entry]
        if not (held := listed(document.get("verifiableCredential"))):
            self.skipped.append("A presentation holds no credentials.")
        return held

    def credential(self, credential: Node, path: tuple[int, ...], holder: str) -> None:
        subjects = nodes(credential.get("credentialSubject"))
        if "EndorsementCredential" in types_of(credential):
            self.skipped.append("An endorsement is about an issuer or an achievement, not about what a learner did.")
        elif not subjects:
            self.skipped.append("A credential has no subject, so it says nothing about a learner.")
        elif len(subjects) > 1 and any("verifiableCredential" in subject for subject in subjects):
            self.skipped.append("A learner record has several subjects, and may have only one.")
        else:
            for subject in subjects:
                self._subject(credential, subject, path, self._person(credential, subject) or holder)

    def _subject(self, credential: Node, subject: Node, path: tuple[int, ...], person: str) -> None:
        if "verifiableCredential" in subject or "ClrCredential" in types_of(credential):
            self._record(subject, path, person)
        elif _is_ours(credential, subject):
            self.is_record = True
            history = listed(node_of(subject.get("memory")).get("history"))
            self.found.append(from_versions(map(decode_version, history), person=person, proof_path=path))
        elif not (achievements := nodes(subject.get("achievement"))):
            self.skipped.append("A credential describes no achievement.")
        else:
            for achievement in achievements:
                self._awarded.add(id_of(achievement))
                try:
                    statement = achievement_statement(credential, subject, achievement, self.now)
                    self.found.append(Found(statement, person=person, proof_path=path))
                except InvalidInput as error:
                    self.skipped.append(str(error))

    def _record(self, subject: Node, path: tuple[int, ...], person: str) -> None:
        self.is_record = True
        if len(path) > _MAX_EMBEDDING:
            raise InvalidInput(f"The file's records are nested more than {_MAX_EMBEDDING} deep. Export it again.")
        embedded = listed(subject.get("verifiableCredential"))
        if not embedded:
            self.skipped.append("A learner record holds no credentials.")
        for position, entry in enumerate(embedded):
            if (credential := _open(entry)) is None:
                self.skipped.append(_DAMAGED)
            else:
                self.credential(credential, (*path, position), person)
        self.skipped += [
            _ONLY_DEFINED for each in nodes(subject.get("achievement")) if id_of(each) not in self._awarded
        ]

    def _person(self, credential: Node, subject: Node) -> str:
        addresses, aliases, name = [text_of(subject.get("email"))], [], ""
        for identity in nodes(subject.get("identifier")):
            kind, value = keyword_of(identity.get("identityType")), text_of(identity.get("identityHash"))
            hashed = identity.get("hashed") in (True, "true")
            if kind == "name":
                name = name or ("" if hashed else value)
            elif kind in ("emailaddress", "email") and not hashed:
                addresses.append(value)
            elif value:
                # Two schools may each have a student 1001.
                aliases.append(f"{kind} {value} at {id_of(credential.get('issuer'))}")
        return self.people.add(id_of(subject), addresses=addresses, aliases=aliases, name=name)
