import pytest

from spamctl.engine.evaluation.corpus import Corpus, CorpusMessage, ScratchFile


@pytest.fixture(scope="session")
def corpus_of():
    def corpus_of(pairs, **columns):
        scratch = ScratchFile()
        messages = [
            CorpusMessage(
                str(n), scratch.add(raw), spam, **{key: of(n) for key, of in columns.items()}
            )
            for n, (raw, spam) in enumerate(pairs)
        ]
        return Corpus(scratch, messages)

    return corpus_of
