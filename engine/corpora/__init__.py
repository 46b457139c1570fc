"""Stream messages from wherever people keep them, holding one message at a time."""

from .mail import Mail
from .sources import open_mail

__all__ = ["Mail", "open_mail"]
