MEASURES: dict[str, str]
