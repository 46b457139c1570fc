from ...message import Message
from ._vocabulary import Vocabulary

SOURCES: tuple[str, ...]
DATE_WORDS: list[str]

def find_words(message: Message, vocabulary: Vocabulary | None = None) -> bytes: ...
