"""Fuzzes the language with atheris: `python tests/fuzz/fuzz.py FOLDER -max_total_time=600`.

FOLDER keeps the corpus between runs. Each distinct fault is printed once, and the run carries on.
"""

import os
import random
import re
import sys
import traceback
from pathlib import Path

import atheris

sys.path[0] = str(Path(__file__).parents[1])

with atheris.instrument_imports(include=["betahat"]):
    from fuzz import corpus, targets

NAMES = list(targets.TARGETS)
LINES = [line for name in ("spec", "family", "file") for text in corpus.SEEDS[name] for line in text.split("\n")]
seen: set[tuple[object, ...]] = set()


def run_one(data: bytes) -> None:
    """The first byte picks the target."""
    if not data:
        return
    target, text = NAMES[data[0] % len(NAMES)], data[1:].decode(errors="replace")
    try:
        targets.run(target, text)
    except Exception as error:
        place = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-" not in frame.filename][-1]
        if (key := (type(error), place.filename, place.lineno)) not in seen:
            seen.add(key)
            print(f"FAULT {target} {text!r}: {error!r} at {place.filename}:{place.lineno}", flush=True)


def mutate(data: bytes, most: int, seed: int) -> bytes:
    """Mostly swap a word for another of its kind, since changed bytes seldom get past the parser."""
    chance = random.Random(seed)
    words = re.findall(r"[\w.]+\(?|.", data[1:].decode(errors="replace"), re.S)
    if not words or chance.random() < 0.3:
        return atheris.Mutate(data, most)
    if chance.random() < 0.2:
        return (data[:1] + _with_borrowed_line("".join(words), chance).encode())[:most]
    at = chance.randrange(len(words))
    alike = [token for token in corpus.TOKENS if _kind(token) == _kind(words[at])]
    value = chance.choice([token for token in corpus.TOKENS if token.isalnum()])
    function = chance.choice([token for token in corpus.TOKENS if token.endswith("(")])
    choices = [chance.choice(alike or corpus.TOKENS)] * 3 + ["", chance.choice(corpus.TOKENS) + words[at]]
    words[at] = chance.choice([*choices, f"{function}{words[at]})", f"({words[at]}{chance.choice('+-*/^:')}{value})"])
    return (data[:1] + "".join(words).encode())[:most]


def _with_borrowed_line(text: str, chance: random.Random) -> str:
    """A seed's line in place of the one with its name, so that each method meets each formula, option and question."""
    line = chance.choice(LINES)
    lines = {_name(own): own for own in [*text.split("\n"), line]}
    return "\n".join(lines.values())


def _name(line: str) -> str:
    return found[0] if (found := re.match(r"[\w ]+:|let \w+", line)) else ""


def _kind(word: str) -> tuple[bool, bool]:
    return word[0].isalnum(), word[-1] == "("


def main(folder: Path, *flags: str) -> None:
    (seeds := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for name, texts in corpus.SEEDS.items():
        for i, text in enumerate(texts):
            (seeds / f"{name}-{i}").write_bytes(bytes([NAMES.index(name)]) + text.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in corpus.TOKENS)
    (folder / "tokens").write_text("".join(f'"{token}"\n' for token in escaped))
    settings = [f"-dict={folder / 'tokens'}", f"-artifact_prefix={folder}{os.sep}", "-max_len=240", "-timeout=60"]
    atheris.Setup([sys.argv[0], str(seeds), *settings, *flags], run_one, custom_mutator=mutate)
    with atheris.instrument_imports(include=["betahat"]):  # a family is imported when it is first used
        atheris.Fuzz()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
