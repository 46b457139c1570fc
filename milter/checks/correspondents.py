"""A bounded bonus for mail that answers its recipient, or comes from someone that they wrote to."""

from ...engine.training.contacts import correspondent_key, plain
from ..decision import Hit
from ..senders import authors
from .base import Answers, Auths, Check, CheckInput, Conclusions

REPLY = Hit("REPLY_TO_OWN_MAIL", -2.0)
CORRESPONDENT = Hit("KNOWN_CORRESPONDENT", -2.0)
MOST_RECIPIENTS = 20
FAILURES = "fail", "softfail", "quarantine", "reject"


class Correspondents(Check[None]):
    """It must hold for every recipient, or one contact would carry a message to all the others."""

    def conclude(self, given: CheckInput, answers: Answers[None], earlier: Auths) -> Conclusions:
        contacts, envelope = given.contacts, given.envelope
        if not (contacts and 0 < envelope.recipient_count <= MOST_RECIPIENTS):
            return
        is_proven = any(auth.method == "from" for auth in earlier)
        # Anyone who has seen a message could forge an answer, which the domain may have exposed.
        is_forged = not is_proven and any(auth.result in FAILURES for auth in earlier)
        message, top = given.message, given.message.parts[0]
        may_answer = not is_forged and (top.field(b"in-reply-to") or top.field(b"references"))
        if not (may_answer or is_proven) or len(claimed := message.derived(authors)) != 1:
            return
        author, users = plain(claimed[0]), [*map(plain, envelope.recipients)]
        if may_answer and all(contacts.is_answer(user, message, author) for user in users):
            yield REPLY
        if is_proven and all(correspondent_key(user, author) in contacts for user in users):
            yield CORRESPONDENT
