"""One module for each runtime, named after it, with a class `Backend`. Only the worker process imports them."""
