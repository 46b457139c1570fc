class PpmKernel:
    memory: memoryview
    def __init__(
        self,
        memory: memoryview,
        order: int,
        exclusion: bool,
        update_exclusion: bool,
        adaptive: bool,
    ) -> None: ...
    @property
    def size(self) -> int: ...
    def learn(self, text: bytes, spam: bool) -> None: ...
    def predict(self, text: bytes, chances: memoryview[float]) -> None: ...
