import pytest

from spamctl.engine.evaluation.corpus import Corpus, Entry, Spool


@pytest.fixture(scope="session")
def corpus_of():
    def corpus_of(pairs, **columns):
        spool = Spool()
        entries = [
            Entry(str(n), spool.add(raw), spam, **{key: of(n) for key, of in columns.items()})
            for n, (raw, spam) in enumerate(pairs)
        ]
        return Corpus(spool, entries)

    return corpus_of
