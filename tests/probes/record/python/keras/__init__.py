"""A fake with the modules and names of Keras that the marks rely on."""
