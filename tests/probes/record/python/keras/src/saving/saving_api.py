def save_model(model: object) -> object:
    return model
