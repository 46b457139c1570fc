ENTRY_BYTES: int

class Vocabulary:
    memory: memoryview
    def __init__(self, memory: memoryview) -> None: ...
