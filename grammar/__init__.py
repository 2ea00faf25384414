"""The Lark grammar of the betahat language, packaged so that `importlib.resources` finds it."""
