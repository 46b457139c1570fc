"""Who handed a message to the site: the SMTP client or, behind trusted relays, the first hop that
is not one. Every Received field below that hop is the sender's own word."""

import re
from collections.abc import Iterable

from msgspec import Struct

from ..engine.message.received import Hop, parse_hop, receivers
from .networks import Address, Networks, parse_address

WITH = re.compile(rb" with(?= )", re.IGNORECASE)


class Origin(Struct, frozen=True):
    hop: Hop
    address: Address | None
    receiver: str  # the site's host that took the message from it

    @property
    def is_outside(self) -> bool:
        """Whether the public DNS could know anything of it."""
        return self.address is not None and not self.hop.is_private


def first_untrusted(client: Origin, received: Iterable[bytes], trusted: Networks) -> Origin:
    """`received` are the values of the Received fields, from the top."""
    origin = client
    for field in received:
        if origin.address not in trusted:
            break
        value = b" ".join(field[:2048].split())
        # The field may quote the client (a certificate's name, a recipient), who must not be able
        # to pass the hop off as a local one by saying "with LMTP".
        if hop := parse_hop(WITH.sub(b"", value)):
            hosts = receivers(value)
            receiver = hosts[0].decode().lower() if len(hosts) == 1 else ""
            origin = Origin(hop, parse_address(hop.address.decode()), receiver)
    return origin
