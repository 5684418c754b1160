def save(state: object, name: str) -> str:
    return f"{state} in {name}"
